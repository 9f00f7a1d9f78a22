import pytest
from relook.engine.checks.fixer import fix
from relook.events.replies import Report

CODE = '# coding: {}\nimport os\nx = input("é")\nprint(x is "a", missing)\n'
IS_LITERAL = 'x = input()\nprint(x is "a")\n'


def numbered(reports):
    return {f"QR-{number}": report for number, report in enumerate(reports)}


def anywhere(path):
    return True


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_issues_rules_and_files_change(review, tmp_path, encoding, line_end):
    before = CODE.format(encoding.removesuffix("-sig")).replace("\n", line_end).encode(encoding)
    reports = review({"-a é.py": before, "other.py": before})
    issues = numbered(report for report in reports if report.severity == "H" and report.location.startswith("-a"))

    fixed, undefined = fix(tmp_path, issues, anywhere)

    assert (fixed.status, undefined.status) == ("fixed", "cannot_fix")
    assert "noqa: F821" in undefined.note
    assert (tmp_path / "-a é.py").read_bytes() == before.replace(b" is ", b" == ")
    assert (tmp_path / "other.py").read_bytes() == before


def test_a_protected_file_is_left_alone_even_through_a_link(review, tmp_path):
    (tmp_path / "link.py").symlink_to("a.py")
    issues = numbered(review({"a.py": IS_LITERAL, "link.py": IS_LITERAL}))
    notes = fix(tmp_path, issues, lambda path: path != "a.py")
    assert [(note.status, "may not edit" in note.note) for note in notes] == [("cannot_fix", True)] * 2
    assert (tmp_path / "a.py").read_text() == IS_LITERAL


def test_unsafe_fixes_stay_off_whatever_the_config_says(review, tmp_path):
    code = "def f():\n    unused = input()\n"
    issues = numbered(review({"a.py": code, "ruff.toml": 'unsafe-fixes = true\nlint.select = ["F"]\n'}))
    assert [note.status for note in fix(tmp_path, issues, anywhere)] == ["cannot_fix"]
    assert (tmp_path / "a.py").read_text() == code


def test_a_folded_issue_is_fixed_as_a_whole(review, tmp_path):
    issues = numbered(review({"a.py": "import os\nimport re\nimport sys\nimport io\n"}))
    assert [note.status for note in fix(tmp_path, issues, anywhere)] == ["fixed"]
    assert (tmp_path / "a.py").read_text() == ""


def test_a_finding_hidden_by_a_syntax_error_is_not_fixed(review, tmp_path):
    issues = numbered(review({"a.py": "import os\nprint(missing)\n"}))
    (tmp_path / "a.py").write_text("import os\nprint(missing)\ndef f(:\n")
    assert [note.status for note in fix(tmp_path, issues, anywhere)] == ["cannot_fix"] * 2


def test_what_needs_a_person_gets_advice(review, tmp_path, noise):
    reports = review({"a.py": "def f(:\n", "b.txt": f"ghp_{noise(36)}", "plan.md": "Owner: TBD\n", "z.py": IS_LITERAL})
    (tmp_path / "z.py").unlink()
    notes = fix(tmp_path, numbered([*reports, Report(severity="H", description="No rollback")]), anywhere)
    assert {note.status for note in notes} == {"cannot_fix"}
    expected = ["syntax error", "Revoke", "no longer there", "Replace the placeholder", "configure a model"]
    assert all(words in note.note for words, note in zip(expected, notes, strict=True))
