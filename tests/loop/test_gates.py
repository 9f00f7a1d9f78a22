"""The project's own quality gates."""

import pytest
from harness import fixes, statuses


@pytest.fixture(autouse=True)
def source(project):
    project.commit({"a.py": "a = 1\n"})


def test_failed_gates_are_issues_by_their_kind(project):
    project.configure(
        quality_gates={
            "lint": "false",
            "format": ["true"],
            "types": "no-such-tool",
            "tests": ["sh", "-c", "echo 1 failed; exit 1"],
        }
    )
    result = project.run("review", "a.py", "--no-fix", code=1)
    assert "[REVIEW-PROGRESS: qualityreview [gates]: 1/4 passed]" in result.out
    issues = project.json("show", "last")["issues"]
    assert [(issue["severity"], *issue["raised_by"]) for issue in issues] == [
        ("H", "gate:lint"),
        ("C", "gate:types"),
        ("C", "gate:tests"),
    ]
    assert "1 failed" in issues[2]["description"]
    assert project.review("plan.md")["gates"] == []


def test_a_claim_about_a_gate_holds_once_the_gate_passes(project):
    project.configure(quality_gates={"tests": ["sh", "-c", "echo expected ok; [ -f ok ]"]})
    project.script(fixer={"1": fixes("QR-001", path="a.py", text="# no use\n"), "2": fixes("QR-001", path="ok")})
    run = project.review("a.py")
    assert (run["iterations"], statuses(run)) == (3, {"QR-001": "fixed"})
    assert "expected ok" in project.calls("fixer")[0].prompt


def test_a_detected_gate_is_skipped_and_named_until_it_is_allowed(project):
    project.commit({"Makefile": "test:\n\tpytest\n"})
    (project.bin / "make").write_text(f"#!/bin/sh\ntouch {project.folder}/ran\n")
    (project.bin / "make").chmod(0o755)
    assert "gate tests was skipped: `make test` is not allowed yet" in project.run("review", "a.py", code=0).out
    assert not (project.folder / "ran").exists()
    project.run("allow", code=0)
    assert "[gates]: 1/1 passed" in project.run("review", "a.py", code=0).out
    assert (project.folder / "ran").exists()
