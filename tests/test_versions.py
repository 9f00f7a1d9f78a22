"""`--if-version` refuses to act on what has changed, and says what has."""

from consoles import escalated_run
from harness import ROLLBACK, found


def test_a_run_and_an_issue_are_acted_on_only_as_they_were_seen(project):
    seen = escalated_run(project)
    project.script(others=found(("C", ROLLBACK)))
    project.json("resolve", "last", "--continue", 1, "--if-version", seen["version"], code=3)
    issue = project.json("issues", "PR-001")
    project.json("reply", "PR-001", "It is in the runbook", "--if-version", issue["version"])
    before = project.events()
    for command in (("resolve", "last", "--accept"), ("resume", "last"), ("mark", "last", "good")):
        assert f"issue raised: PR-001 C {ROLLBACK}" in project.refused(*command, "--if-version", seen["version"])
    assert "it is at version" in project.refused("resolve", "last", "--abort", "--if-version", "soon")
    for command in (("reply", "PR-001", "No"), ("dismiss", "PR-001", "--reason", "No")):
        assert "tester last said: It is in the runbook" in project.refused(*command, "--if-version", issue["version"])
    assert project.events() == before
    (item,) = project.json("inbox")
    assert project.json("resolve", "last", "--accept", "--if-version", item["version"])["state"] == "accepted"
