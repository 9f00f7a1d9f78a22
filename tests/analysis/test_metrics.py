from textwrap import dedent

import pytest

PYTHON = """
def plain(a=1 if X else 2): return a
def branches(a):
    if a and a.b or a.c: pass
    elif a: pass
    else: pass
def loops(a):
    for b in a: pass
    else: pass
    while a: pass
    return [b for b in a if b]
def handles(a):
    try: assert a or a.b
    except A: pass
    except B: pass
    else: pass
    finally: pass
def matches[T](a: T):
    match a:
        case None: pass
        case 1 if a: pass
        case _: pass
class Outer:
    async def method(self):
        def inner(): return 1 if self else 2
        return lambda: self or 1
"""
SCRIPT = """
function plain() {}
const defaults = (a = 1, { b = 2 }) => a ?? b;
function chains(a) { a ||= a?.b?.[0]?.(); }
function loops(a) { for (;;) {} for (const b of a) {} while (a) {} do {} while (a); try {} catch {} }
function cases(a) { switch (a) { case 1: case 2: break; default: } if (a) {} else if (a && 1) {} }
class Outer { field = a || b; method() { return this.map((x) => (x ? 1 : 2)); } }
"""


def measured(answer, key):
    return {entry["name"]: entry[key] for entry in answer["entries"]}


def test_python_complexity(analyze):
    assert measured(analyze({"a.py": PYTHON}, "ast_analyze", "cyclomatic-complexity"), "complexity") == {
        **{"plain": 1, "branches": 5, "loops": 6, "handles": 5, "matches": 3},
        **{"Outer.method": 2, "Outer.method.inner": 2},
    }


@pytest.mark.parametrize("name", ["a.js", "a.ts", "a.tsx", "a.mjs"])
def test_script_complexity(analyze, name):
    assert measured(analyze({name: SCRIPT}, "ast-analyze", "cyclomatic_complexity"), "complexity") == {
        **{"plain": 1, "defaults": 4, "chains": 5, "loops": 6, "cases": 6},
        **{"Outer.method": 1, "Outer.method.<map callback>": 2},
    }


def test_the_limit_is_15_and_a_tests_assertions_are_no_branches(analyze):
    files = {f"{name}.py": "def f(x):\n" + "    assert x\n" * n for name, n in (("a", 14), ("b", 15), ("test_c", 15))}
    answer = analyze(files, "ast_analyze", "cyclomatic-complexity")
    assert (answer["result"], [(each["path"], each["current"]) for each in answer["findings"]]) == (
        "WARN",
        [("b.py", "CC=16")],
    )


def test_what_cannot_be_read_is_skipped_with_the_reason(analyze):
    files = {"a.go": "package a", "b.ts": "\nfunction (", "c.py": b"\0\1", "d.js": "a;" * 600_000}
    answer = analyze(files, "ast_analyze", "cyclomatic-complexity", *files)
    assert answer["result"] == "SKIP"
    for each, word in zip(answer["skipped"], ("not Python", "line 2", "not text", "1 MB"), strict=True):
        assert word in each["reason"]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.tsx", 'const a = <a href="x?a=1&b=2">a & b</a>'),
        ("a.jsx", "const a = <a>Q&A</a>"),
        ("a.ts", "interface A<in out T> {}\nexport type * as b from './b'"),
        ("a.ts", "interface A {\n  <T>(a: T): T\n  // Or:\n  <T extends B>(): T\n}"),
    ],
)
def test_valid_code_that_the_grammars_reject_is_still_measured(analyze, name, code):
    [entry] = analyze({name: code + "\nfunction f(a) { a && b }"}, "ast_analyze", "cyclomatic-complexity")["entries"]
    assert (entry["line"], entry["complexity"]) == (code.count("\n") + 2, 2)


def test_other_encodings_and_deep_nesting(analyze):
    files = {
        "deep.ts": "export function f(a) { return " + "(a && " * 3000 + "require('./wide')" + ")" * 3000 + "}",
        "long.py": "def g(a):\n    return " + " or ".join(["a"] * 5000),
        "wide.js": "function é() {}".encode("utf-16"),
    }
    answer = analyze(files, "ast_analyze", "cyclomatic-complexity")
    assert measured(answer, "complexity") == {"f": 3001, "g": 5000, "é": 1}
    assert analyze({}, "ast_analyze", "dependency-graph")["entries"][0]["imports"] == "wide.js"


def test_python_lcom4(analyze):
    code = """
        class Two:
            def __init__(self): self.a, self.b = 1, 2
            def read(self): return self.a
            def write(this): this.a = 1
            def other(self): self.b += 1
        class Calls:
            def one(self): return self.a
            def two(self): return self.b + self.one()
        class Ordinary(ABC):
            def work(self): return self.a
            def helper(self): return 1
            def refuses(self): raise NotImplementedError(self.b)
            @staticmethod
            def static(other): return other.c
            @classmethod
            def make(cls): return cls.d
            @abstractmethod
            def later(self): return self.e
            @property
            def f(self): return self._f
            def __repr__(self): return self.g
        class Child(Base):
            def one(self): return self.inherited()
            def two(self): return self.also_inherited
        class Data:
            a: int
    """
    answer = analyze({"a.py": dedent(code), "test_a.py": dedent(code)}, "ast_analyze", "lcom4", code=1)
    assert measured(answer, "lcom4") == {"Two": 2, "Calls": 1, "Ordinary": 1, "Child": 1, "Data": 1}
    assert [(each["severity"], each["current"]) for each in answer["findings"]] == [
        ("HIGH", "LCOM4=2 (read, write | other)")
    ]


def test_script_lcom4_blocks_from_five_exports(analyze):
    code = """
        export class Two extends Base {
          #a = 1;
          constructor(private b: number) { super(); this.#a = b; }
          one = () => this.#a;
          two() { return [1].map(() => this.#a); }
          three() { return [this.b, function () { return this.#a; }]; }
          get c() { return this.d; }
          static make() { return this.e; }
        }
        class One { one() { const { a } = this; } two() { return this.a; } }
        export const a = 1, b = 2, c = 3;
    """
    answer = analyze({"a.ts": code}, "ast_analyze", "lcom4")
    assert measured(answer, "groups") == {"Two": [["one", "two"], ["three"]], "One": [["one", "two"]]}
    assert answer["result"] == "WARN"
    assert analyze({"a.ts": code + "export { One };"}, "ast_analyze", "lcom4", code=1)["result"] == "FAIL"


def test_cases_are_counted_once_each(analyze):
    script = """
        // it("is a comment", () => {});
        describe("a", () => {
          beforeEach(() => {}); test.beforeEach(() => {});
          it("one", () => { /a/.test("it('no')"); });
          test.each([1, 2])("two", () => {});
          describe.each([1])("b", () => { it.skip("three", () => {}); });
        });
    """
    python = "@mark\ndef test_a():\n    def test_no(): pass\nclass TestB:\n    def test_b(self): pass\ndef c(): pass\n"
    assert analyze({"a.test.ts": script, "test_a.py": python, "b.py": python}, "test_metrics", "count")["entries"] == [
        {"path": "a.test.ts", "cases": 3, "basic": 2, "complex": 1},
        {"path": "test_a.py", "cases": 2, "basic": 1, "complex": 1},
    ]


@pytest.mark.parametrize(
    ("cases", "code", "decision"),
    [
        (15, "class A { a() { this.x; } b() { this.y; } }", "ok"),
        (16, "class A { a() { this.x; } b() { this.y" + " || 1" * 15 + "; } }", "split"),
        (16, "() => a" + " || 1" * 15, "compress"),
        (16, "() => a" + " || 1" * 14, "parameterize"),
    ],
)
def test_3_12_and_the_decision(analyze, cases, code, decision):
    files = {"a.ts": code, "a.spec.ts": "import './a.js';\n" + "it('x', f);\n" * cases}
    assert analyze(files, "test_metrics", "decide")["entries"][0]["decision"] == decision
    answer = analyze({}, "test_metrics", "check-312", code=int(cases > 15))
    assert [each["rule"] for each in answer["findings"]] == ["3+12"] * (cases > 15)


@pytest.mark.parametrize(
    ("name", "before", "after", "expected"),
    [
        ("a.ts", "export const f = x => g(x, 'a')", 'export const f = (x) =>\n  g(x, /* b */ "a",);', []),
        ("a.tsx", "const A = () => <a>b  c</a>", "const A = () => (\n<a>\n b c\n</a>\n)", []),
        ("a.py", "def f(a):\n  return a, 'b'\n", 'def f(\n    a,\n):\n    # c\n    return (a, "b")\n', []),
        (
            "a.py",
            "def f():\n    if a:\n        b()\n        c()\n",
            "def f():\n    if a:\n        b()\n    c()\n",
            ["f"],
        ),
        ("a.ts", "const a = (b + c) * d", "const a = b + c * d", ["a"]),
        ("a.py", "A = 'a\\n b'", "A = 'a\\n c'", ["A"]),
        ("a.ts", "export const f = (a) => 1", "export const f = (a) => 2", ["f"]),
        ("a.ts", "export const f = (a) => 1", "export const f = (a, b) => 1", ["f!"]),
        ("a.ts", "export interface A { a: 1 }", "export interface A { a?: 1 }", ["A!"]),
        ("a.ts", "export class A { a() {} }", "export class A { a() { b; } private b() {} }", ["A"]),
        ("a.ts", "function f(a) {}\nexport { f }", "function f() {}\nexport { f }", ["f!"]),
        ("a.ts", "function f() {}", "export function f() {}\nexport * from './b'", ["f!", "* from ./b!"]),
        ("a.js", "function f(a) {}\nmodule.exports = { f }", "function f() {}\nmodule.exports = { f }", ["f!"]),
        ("a.py", "class A:\n    def a(self): pass", "class A:\n    def a(self, b): pass", ["A!"]),
        ("a.py", "def f(): pass\ndef _g(): pass", "def _h(): pass", ["f!", "_g", "_h"]),
        ("a.py", "__all__ = []\ndef f(): pass", "__all__ = []\ndef f(a): pass", ["f"]),
    ],
)
def test_tree_diff_marks_interface_changes(bare, analyze, name, before, after, expected):
    bare.commit({name: before})
    entries = analyze({name: after}, "ast_analyze", "tree-diff", "--base", "HEAD")["entries"]
    assert [each["name"] + "!" * each["interface"] for each in entries] == expected
