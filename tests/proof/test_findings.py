"""What the proof has found, through the real command line."""

from harness import GO


def test_resuming_twice_does_not_pass_an_emptied_target(project):
    project.script(pm=GO, critical="No verdict here.")
    run = project.review(code=4)["run"]
    project.script()
    project.write({"plan.md": ""})
    for _ in range(2):
        assert project.json("resume", run, code=4)["reason"] == "nothing_to_review"
    assert not project.calls()
