"""The passes and open issues that the release of store format 1 made, at today's gate."""

from frozen.test_evolution import released  # noqa: F401
from gates import BUG, EVAL, HIGH, MENDED, PNG, SAFE, branch_from, closed, follow, prompt, reasons


def test_its_passes_and_open_issues_still_count(project, released):  # noqa: F811
    branch_from(project, {"app.py": SAFE, "gone.py": "gone = 1\n"})
    (project.root / "gone.py").unlink()
    project.write({"good.py": "good = 1\n", "logo.png": PNG})
    assert released(project, "review")["outcome"] == "passed"
    project.write({"app.py": BUG})
    project.script(qa=HIGH)
    assert released(project, "review", "app.py", "--no-fix")["outcome"] == "changes_needed"
    project.script()

    said = {"app.py": "open: QR-001", "gone.py": "passed", "good.py": "passed", "logo.png": "listed"}
    assert reasons(project) == said
    project.commit()
    assert reasons(project, "--rev", "HEAD") == said
    project.git("switch", "-qc", "elsewhere")
    project.review("--type", "phase")
    assert closed(project) == {"app.py": "open: QR-001"}
    project.write({"app.py": MENDED, "good.py": "good = 2\n"})
    assert closed(project)["good.py"] == "changed since it was reviewed"
    follow(project)
    assert EVAL in prompt(project, "qualityreview-qa")
