import pytest
from relook.engine.checks.catalog import CheckError, inspect

IS_LITERAL = 'x = input()\nprint(x is "a")\n'


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f(:\n", [("C", "a.py:1")]),
        ("return 1\n", [("C", "a.py:1")]),
        ("print(missing)\n", [("H", "a.py:1")]),
        (IS_LITERAL, [("H", "a.py:2")]),
        ('print("%s %s" % (1,))\n', [("H", "a.py:1")]),
        ("import os\n", []),
        ('print("plain" % locals())\n', []),
        ("print(missing)  # noqa: F821\n", []),
        ("print(missing)  # type: ignore[name-defined]\n", []),
        ("import sys\nif sys.version_info < (3,):\n    text = unicode\n", []),
        ("globals().update(made=1)\nprint(made)\n", []),
        ("type Group = ExceptionGroup\n", []),
        ('# coding: latin-1 é\nprint("é", missing)\n'.encode("latin-1"), [("H", "a.py:2")]),
        ('print("é")\n'.encode("latin-1"), [("C", "a.py:1")]),
        (IS_LITERAL.encode("utf-16"), [("C", "a.py:1"), ("H", "a.py:2")]),
        (IS_LITERAL.replace("\n", "\r\n").encode("utf-8-sig"), [("H", "a.py:2")]),
    ],
)
def test_only_real_defects_block(blockers, code, expected):
    assert blockers({"a.py": code}) == expected


@pytest.mark.parametrize("config", [{}, {"ruff.toml": "force-exclude = true\n"}])
def test_any_named_file_is_checked(blockers, config):
    names = ["--fix.py", "@args.py", "a b/é [1]*.py", "$HOME.py", ".venv/site-packages/x.py", "ignored.py", "w.pyw"]
    files = dict.fromkeys(names, IS_LITERAL) | config | {".ignore": "ignored.py\n"}
    assert blockers(files) == [("H", f"{name}:2") for name in sorted(names)]


@pytest.mark.parametrize(
    ("config", "blocks"),
    [
        ('lint.ignore = ["F632"]', False),
        ('lint.ignore = ["F6"]', False),
        ('lint.per-file-ignores = {"a.py" = ["F632"]}', False),
        ('exclude = ["src"]', False),
        ('extend-exclude = ["src"]', False),
        ('extend = "base.toml"', False),
        ('lint.select = ["I"]', True),
        ('lint.select = ["F632"]\nlint.ignore = ["F"]', True),
        ("lint.mccabe.max-complexity = 9", True),
    ],
)
@pytest.mark.parametrize("pin", ["", 'required-version = "==0.1.0"'])
def test_the_projects_config_is_honoured(blockers, config, blocks, pin):
    files = {"pyproject.toml": f"[tool.ruff]\n{pin}\n{config}\n", "base.toml": 'lint.ignore = ["F632"]\n'}
    assert bool(blockers(files | {"src/a.py": IS_LITERAL})) == blocks


def test_an_excluded_file_does_not_count_as_examined(review, tmp_path):
    review({"ruff.toml": 'exclude = ["a.py"]\n', "a.py": ""})
    assert inspect("qualityreview-qa", tmp_path, ["a.py"]).examined["defects"] == 0


def test_a_review_writes_nothing(blockers, tmp_path, monkeypatch):
    monkeypatch.setenv("RUFF_OUTPUT_FILE", str(tmp_path / "out.json"))
    files = {"ruff.toml": "fix = true\nfix-only = true\n", "a.py": IS_LITERAL}
    assert blockers(files) == [("H", "a.py:2")]
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


@pytest.mark.parametrize("config", ["not toml", 'line-length = "wide"', 'extend = "ruff.toml"'])
def test_a_broken_config_is_an_error(review, config):
    with pytest.raises(CheckError, match="ruff settings"):
        review({"ruff.toml": config, "a.py": ""})


@pytest.mark.parametrize(("branches", "expected"), [(14, []), (15, ["M"])])
def test_complexity_over_15_is_advisory(review, branches, expected):
    reports = review({"a.py": "def f(x):\n" + "    if x: print(x)\n" * branches})
    assert [report.severity for report in reports] == expected


def test_more_files_than_one_command_line_holds(review):
    files = {f"{'n' * 200}{number}.py": "print(missing)\n" for number in range(250)}
    assert len(review(files, "planreview-critical")) == 250
