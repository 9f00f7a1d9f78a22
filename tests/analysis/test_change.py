import random
import string

import pytest
from relook.engine.analysis.change import module_of, rule_holds
from relook.engine.workspace.workspace import Workspace

TOKEN, OTHER = ("ghp_" + "".join(random.Random(n).choices(string.ascii_letters + string.digits, k=36)) for n in (1, 2))
GUIDE = "## Always do\n## Ask first\n## Never do\n"


def tangled(branches=15):
    return "def tangled(x):\n" + "".join(f"    if x == {n}: print(x)\n" for n in range(branches))


PYTHON = {
    "p/a.py": "from . import b\n",
    "p/b.py": f"from . import a\nKEY = '{TOKEN}'\n",
    "p/c.py": tangled(),
    "p/d.py": "class Two:\n    def one(self): return self.a\n    def two(self): return self.b\n",
}
SCRIPT = {
    "p/a.ts": "import './b';\n",
    "p/b.ts": f"import './a';\nconst key = '{TOKEN}';\n",
    "p/c.ts": "const tangled = (x) => x" + " || x" * 15,
    "p/d.tsx": "class Two { one() { return this.a; } two() { return <b>{this.b}</b>; } }",
}


def summary(examination):
    return [(each.rule, each.path, each.preexisting) for each in examination.findings]


def results(examination):
    return " ".join(check.result for check in examination.checks)


@pytest.mark.parametrize("files", [PYTHON, SCRIPT])
def test_planted_faults_are_found_and_block_only_while_new(bare, examine, files):
    new = examine(files)
    assert [(each.rule, each.severity, each.path) for each in new.findings] == list(
        zip(
            ("import-cycle", "secret", "cyclomatic-complexity", "lcom4"),
            ("CRITICAL", "CRITICAL", "MEDIUM", "MEDIUM"),
            files,
            strict=True,
        )
    )
    assert results(new) == "SKIP SKIP SKIP WARN WARN FAIL FAIL SKIP"
    assert TOKEN[4:] not in repr(new)

    bare.commit()
    edited = examine({path: "\n\n" + text for path, text in files.items()})
    moved = examine(dict.fromkeys(files) | {path.replace("p/", "q/"): text for path, text in files.items()})
    for old in (edited, moved):
        assert [(each.key, each.preexisting) for each in old.findings] == [(each.key, True) for each in new.findings]
        assert results(old) == "SKIP SKIP SKIP WARN WARN WARN WARN SKIP"


def test_what_gets_worse_or_is_copied_is_new_and_what_is_moved_is_not(bare, examine):
    bare.commit({"a.py": tangled(16), "b.py": f"KEY = '{TOKEN}'\n"})
    assert summary(examine({"a.py": tangled(15)})) == [("cyclomatic-complexity", "a.py", True)]
    assert summary(examine({"a.py": tangled(17)})) == [("cyclomatic-complexity", "a.py", False)]
    assert summary(examine({"a.py": "", "c.py": tangled(16)})) == [("cyclomatic-complexity", "c.py", True)]
    assert summary(examine({"a.py": tangled(16)})) == [("cyclomatic-complexity", "c.py", False)]
    both = examine({"c.py": None, "b.py": f"NEW = '{OTHER}'\nKEY = '{TOKEN}'\n"})
    assert [(each.line, each.preexisting) for each in both.findings] == [(1, False), (2, True)]
    assert [each.key for each in examine({"b.py": f"\nKEY = '{TOKEN}'\n"}).findings] == [both.findings[1].key]


def test_a_new_cycle_is_laid_on_the_import_that_closes_it_even_within_an_old_one(bare, examine):
    bare.commit({"a.py": "import b\n", "b.py": "import a\nimport c\n", "c.py": "", "d.py": "import a\n"})
    examination = examine({"a.py": "\nimport b\n", "c.py": "import os\nimport d\n"})
    assert [(each.current, each.line, each.preexisting) for each in examination.findings] == [
        ("c.py → d.py → a.py → b.py → c.py", 2, False),
        ("a.py → b.py → a.py", 2, True),
    ]


def test_modules_interface_changes_and_skips(bare, examine):
    bare.commit({"src/p/a.py": "def f(): pass\n", "web/x/CLAUDE.md": GUIDE, "web/x/y/b.ts": "export type B = 1"})
    files = {"src/p/a.py": "def f(): return 1\n", "web/x/y/b.ts": None, "main.go": "", "tests/test_a.py": "def t(): 1"}
    examination = examine(files)
    assert examination.modules == (".", "src/p", "tests", "web")
    assert examination.interface_changes == ("web/x/y/b.ts: B",)
    assert examination.skipped == (("main.go", "it is not Python, TypeScript or JavaScript"),)
    assert examine({}, conventions=True).modules == (".", "src/p", "tests", "web/x")
    assert module_of(Workspace(bare.root), "web/x", True) == "web/x"


def test_nothing_to_look_at_is_no_pass(examine):
    assert results(examine({"a.png": b"\0", "b.py": b"\0"}, conventions=True)) == " ".join(["SKIP"] * 8)


def test_the_conventions(bare, examine):
    deep = "/".join("abcdefghijk")
    files = {
        "m/CLAUDE.md": GUIDE + "\n" * 98,
        "m/index.ts": "export * from './inner'",
        "m/inner.ts": "",
        "m/utils/CLAUDE.md": GUIDE + "\n" * 87,
        "m/utils/own.ts": "import '../inner'",
        "n/SPEC.md": "",
        "n/use.ts": "import '../m'\nimport type { A } from '../m/inner'",
        "n/use.spec.ts": "it('a', f);\n" * 16,
        "o/CLAUDE.md": "## Always do\n```\n## Never do\n```\n",
        "Bad_name-x/a.txt": "",
        f"{deep}/a.txt": "",
        f"{deep[:-2]}/a.txt": "",
    }
    assert examine(files).findings == ()
    examination = examine({}, conventions=True)
    assert {(each.rule, each.severity, each.path) for each in examination.findings} == {
        ("claude-md-length", "HIGH", "m/CLAUDE.md"),
        ("claude-md-margin", "LOW", "m/utils/CLAUDE.md"),
        ("organ-no-claude-md", "HIGH", "m/utils/CLAUDE.md"),
        ("fractal-claude-md", "MEDIUM", "n"),
        ("entry-point", "MEDIUM", "n"),
        ("fractal-internals", "HIGH", "n/use.ts"),
        ("3+12", "HIGH", "n/use.spec.ts"),
        ("claude-md-sections", "MEDIUM", "o/CLAUDE.md"),
        ("naming", "LOW", "Bad_name-x"),
        ("max-depth", "HIGH", deep),
    }
    workspace = Workspace(bare.root)
    assert {rule_holds(workspace, each.rule, each.path) for each in examination.findings} == {False}
    bare.commit()
    again = examine({path: " " + text for path, text in files.items()}, conventions=True)
    assert [each.preexisting for each in again.findings] == [True] * 10


def test_rule_holds(bare):
    bare.write(PYTHON | {"broken.py": "def ("})
    workspace = Workspace(bare.root)
    for rule, path in zip(("import-cycle", "secret", "cyclomatic-complexity", "LCOM4 (advisory)"), PYTHON, strict=True):
        answers = [
            rule_holds(workspace, rule, each) for each in (path, "p/d.py" if rule[0] != "L" else "p/a.py", "gone.py")
        ]
        assert answers == [False, True, True]
    assert rule_holds(workspace, "observability", "p/a.py") is None
    assert rule_holds(workspace, "lcom4", "broken.py") is None
