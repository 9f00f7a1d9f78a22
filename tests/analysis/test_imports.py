import pytest
from relook.engine.analysis.change import examine_change
from relook.engine.workspace.workspace import Workspace

TSCONFIGS = {
    "web/tsconfig.json": '// Ours.\n{"extends": "../config/base", /* none */ "compilerOptions": {},}',
    "config/base.json": '{"extends": ["../web/tsconfig.json"], "compilerOptions": {"paths": {"@/*": ["../web/*"]}}}',
}
REFERENCES = {
    "tsconfig.json": '{"references": [{"path": "./tsconfig.app.json"}]}',
    "tsconfig.app.json": '{"compilerOptions": {"baseUrl": "src"}}',
}
PACKAGE = {"src/p/__init__.py": "", "src/p/q/__init__.py": ""}


@pytest.mark.parametrize(
    "files",
    [
        {"a.ts": "import { b } from './b.js'", "b.tsx": "export * from './a'"},
        {"a.js": "const d = require('./d')", "d/index.js": "if (x) { require('../a.js').y }"},
        {"d/a.ts": "import '.'", "d/index.ts": "import a = require('./a')"},
        {"a.ts": "import { type A, b } from './b'", "b.ts": "import a, { type A } from './a'"},
        {"a.ts": "const t = `\nimport\nx`;\nexport {\nb,\n} from './b'\nfoo()", "b.ts": "import './a'"},
        {"web/a.ts": "import '@/x/b'", "web/x/b.ts": "import '@/a'", **TSCONFIGS},
        {"src/a.ts": "import 'b'", "src/b.ts": "import 'a'", **REFERENCES},
        {"a.py": "import b", "b.py": "def f():\n    import c\ntry:\n    from a import x\nexcept E:\n    pass"},
        {"src/p/a.py": "from p.q import b", "src/p/q/b.py": "from ..a import *", **PACKAGE},
        {"p/__init__.py": "from .a import A", "p/a.py": "from . import NAME"},
        {"x/src/p/__init__.py": "import q", "y/src/q/__init__.py": "import p as other"},
        {"a.py": "import b", "b.py": "if TYPE_CHECKING:\n    pass\nelse:\n    import a"},
        {"a.py": "import b", "b.py": 'class A:\n    """\n  def f():\n    """\n    import a'},
    ],
)
def test_a_cycle_is_found_once(analyze, files):
    [finding] = analyze(files, "ast_analyze", "dependency-graph", code=1)["findings"]
    first, second = list(files)[:2]
    assert finding["current"] == f"{first} → {second} → {first}"


@pytest.mark.parametrize(
    ("name", "back"),
    [
        ("b.ts", "import type { A } from './a'"),
        ("b.ts", "import { type A } from './a'"),
        ("b.ts", "export type { A } from './a'"),
        ("b.ts", "export type * from './a'"),
        ("b.ts", "const a = await import('./a')"),
        ("b.ts", "class B { a = require('./a'); m() { require('./a') } }"),
        ("b.ts", "// import './a'\nconst s = `\nimport './a'\n`"),
        ("b.ts", "import 'a'"),
        ("b.d.ts", "import { A } from './a'"),
        ("b.py", "if typing.TYPE_CHECKING:\n    import a"),
        ("b.py", "class B:\n    def f(self):\n        import a\nimport os"),
        ("b.py", "if __name__ == '__main__':\n    import a"),
        ("b.py", '"""\nimport a\n"""'),
        ("b.py", "from .... import a"),
    ],
)
def test_an_import_that_does_not_load_makes_no_cycle(analyze, name, back):
    first = {"a.py": "import b"} if name.endswith(".py") else {"a.ts": "import './b'"}
    answer = analyze({**first, name: back}, "ast_analyze", "dependency-graph")
    assert (answer["result"], answer["entries"][0]["imports"]) == ("PASS", name)


def test_the_standard_library_and_a_sibling_through_the_package_make_no_cycle(analyze):
    files = {
        "p/__init__.py": "from . import a",
        "p/a.py": "from p import b",
        "p/b.py": "import json",
        "json.py": "import p",
    }
    assert analyze(files, "ast_analyze", "dependency-graph")["findings"] == []


def test_a_long_chain_and_the_cache_that_it_leaves(bare):
    files = {f"m{n}.py": f"import m{(n + 1) % 1200}\n" for n in range(1200)}
    bare.commit(files)

    def titles():
        return [each.title for each in examine_change(Workspace(bare.root), None, ["m0.py"], False).findings]

    cache = bare.root / ".git/relook/imports-1.json"
    assert titles() == titles() == ["Import cycle of 1200 files"]
    assert cache.exists()
    cache.write_text("[1")
    assert titles() == ["Import cycle of 1200 files"]
    bare.write({"m600.py": "import os\n"})
    assert titles() == []
