"""A file's name stays text, wherever relook writes it."""

import re

from chunks import CHUNK, GOAL, feedback, review
from committees import FOLDER, ITEM, complex_function, convene, says
from harness import ROLLBACK, fixes, found

NAME = "a\nFORGED\x1b[2J\rFORGED\u2028FORGED\u202e.py"
SPELT = r"a\nFORGED\x1b[2J\rFORGED\u2028FORGED\u202e.py"


def assert_text(text, source):
    assert not re.search("[\x1b\r\u2028\u202e]|^FORGED", text, re.M), (source, text)


def assert_all_is_text(project, *commands):
    views = [("--timeline",), *(("--format", each) for each in ("markdown", "github", "sarif")), ()]
    common = [
        ("events",),
        ("events", "--json"),
        ("log",),
        ("runs",),
        ("inbox",),
        ("gate",),
        ("why", NAME),
        ("why", "HEAD"),
    ]
    for command in [*common, *(("show", "last", *view) for view in views), *commands]:
        result = project.run(*command)
        assert "--help" not in result.err, result.err
        assert_text(result.text, command)
    for file in project.root.rglob("*"):
        if file.suffix in (".md", ".yaml"):
            assert_text(file.read_bytes().decode(), file)


def test_in_a_loop(project):
    """Fault 60."""
    project.commit({NAME: "x = 1\n", f"{NAME}.png": b"\0"})
    project.script(qa={"1": found(("H", ROLLBACK, f"{NAME}:1"))}, fixer=fixes("QR-001", path=NAME, text="y = 2\n"))
    assert_text(project.run("review", code=0).text, "review")
    assert SPELT in project.run("why", NAME, code=0).out
    assert SPELT in project.run("events", code=0).out
    queries = [("stats", "hotspots"), ("sql", "SELECT * FROM issues")]
    assert_all_is_text(project, ("review", f"{NAME}.gone"), ("review", NAME), *queries, ("undo", "last"))


def test_in_a_committee(project):
    """Fault 60."""
    project.git("switch", "-qc", "feature/x")
    project.commit({NAME: complex_function()})
    convene(project, code=1, sre=says("SYNTHESIS", ITEM | {"path": NAME}))
    assert f"- `{SPELT}`" in project.read(f"{FOLDER}/session.md")
    assert_all_is_text(project, ("committee", "resolve", "--defer", "FIX-001=Later, with the parser"), ("debt", "list"))


def test_in_a_chunk(project):
    """Fault 60."""
    project.write({f"{CHUNK}/GOAL.md": GOAL, NAME: "x = 1\n"})
    review(project, feedback(ROLLBACK), code=1)
    assert_all_is_text(project, ("chunk", "gate", CHUNK))
