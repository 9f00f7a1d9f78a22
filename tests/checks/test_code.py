import pytest

TANGLED = "function f(x) {%s\n" + "  if (x) g();\n" * 15 + "}\n"
PYTHON = "def f(x):%s\n" + "    if x: print(x)\n" * 15


@pytest.mark.parametrize("name", ["a.ts", "a.tsx", "a.js"])
def test_complexity_covers_scripts(review, name):
    [report] = review({name: "\n" + TANGLED % ""})
    assert (report.severity, report.location, report.description) == ("M", f"{name}:2", "`f` is too complex (16 > 15)")


@pytest.mark.parametrize(
    "files",
    [
        {"a.ts": TANGLED % " // eslint-disable-line complexity"},
        {"a.ts": "// eslint-disable-next-line max-depth, complexity\n" + TANGLED % ""},
        {"a.py": PYTHON % "  # noqa: C901"},
        {"a.py": PYTHON % "", "ruff.toml": 'lint.ignore = ["C901"]'},
        {"a.py": PYTHON % "", "ruff.toml": 'exclude = ["a.py"]'},
    ],
)
def test_complexity_can_be_silenced(review, files):
    assert review(files) == []


def test_a_cycle_through_a_file_that_is_not_under_review(review):
    review({"b.ts": "import './a'"})
    [report] = review({"a.ts": "\nimport './b'"})
    assert (report.severity, report.location) == ("M", "a.ts:2")
    assert "a.ts → b.ts → a.ts" in report.description
