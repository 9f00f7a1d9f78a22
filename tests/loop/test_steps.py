"""Step mode: a host answers the tasks, each step in a process of its own."""

import pytest
from harness import GO, PLAN, ROLLBACK, TOPICS, fixes, found, statuses

HIGH = found(("H", ROLLBACK, "plan.md:4"))
CLAUDE = {"cli": "claude", "model": "sonnet"}


def tasks(project, code=0):
    return {task["agent"].partition("-")[2]: task for task in project.json("next", "last", code=code)["tasks"]}


def submit(project, task, reply, run="last"):
    return project.json("submit", run, task["task"], stdin=reply)


def conclusions(project):
    kinds = ("IssueRaised", "ClaimMade", "IssueFixed", "IterationEnded", "FixRequested", "Passed")
    events = [(event["type"], event["data"]) for event in project.events(*kinds)]
    return repr(events).replace(project.json("runs")[0]["run"], "RUN")


def test_the_same_replies_give_the_same_conclusions_as_review(project):
    low, fix = found(("L", TOPICS[0]), verdict="CONDITIONAL"), fixes("PR-001")
    twin = project.clone()
    twin.script(pm={"1": HIGH}, critical={"1": low}, fixer=fix)
    twin.review()
    project.configure(default=CLAUDE)
    assert project.json("start", "plan.md", "--runtime", "claude")["outcome"] is None
    first = tasks(project)
    assert first == tasks(project)
    assert first["pm"] == {**first["pm"], "role": "review", "model": "sonnet", "prompt": twin.calls("pm", 1)[0].prompt}
    submit(project, first["critical"], low)
    assert list(tasks(project)) == ["pm"]
    submit(project, first["pm"], HIGH)
    fixer = tasks(project)["fixer"]
    project.write({"plan.md": PLAN + fix["append"]["plan.md"]})
    submit(project, fixer, fix["reply"])
    for task in tasks(project).values():
        submit(project, task, GO)
    last = project.json("next", "last")
    assert (last["outcome"], last["tasks"]) == ("passed", [])
    assert conclusions(project) == conclusions(twin)
    assert project.json("undo", "last")["undone"] == ["plan.md"]


def test_a_mixed_run_and_its_record(project):
    project.configure(overrides={"planreview-pm": CLAUDE, "planreview-value": CLAUDE})
    project.script(risk=found(("M", TOPICS[0])))
    project.run("start", "plan.md", "--runtime", "claude", "--depth", "standard", code=0)
    mine = tasks(project)
    assert (list(mine), len(project.calls())) == (["pm", "value"], 2)
    assert "has itself launched" in project.refused("submit", "last", "1.planreview-risk.1", stdin=GO)
    assert "no task" in project.refused("submit", "last", "nope", stdin=GO)
    for process in [project.start("submit", "last", task["task"], stdin=GO) for task in mine.values()]:
        assert process.wait().code == 0
    run = project.json("next", "last")
    assert (run["outcome"], statuses(run)) == ("passed", {"PR-001": "open"})
    assert [call["agent"] for call in run["calls"] if call["host"]] == ["planreview-pm", "planreview-value"]
    assert project.log()["iterations"][0]["answered_by_host"] == ["planreview-pm", "planreview-value"]


def test_submitting_twice_is_harmless_and_a_late_reply_is_refused(project):
    project.run("start", "plan.md", "--depth", "standard", code=0)
    mine = tasks(project)
    assert submit(project, mine["pm"], HIGH)["accepted"]
    recorded = len(project.events())
    assert submit(project, mine["pm"], HIGH)["accepted"]
    assert not submit(project, mine["pm"], GO)["accepted"]
    assert len(project.events()) == recorded
    submit(project, mine["risk"], found(("C", TOPICS[0])))
    assert list(tasks(project)) == ["fixer"]
    late = submit(project, mine["value"], GO)
    assert (late["accepted"], late["status"]) == (False, "cancelled")


def test_a_reply_after_two_no_gos_counts_while_the_iteration_is_open(project):
    """Field fault 36."""
    project.run("start", "plan.md", "--depth", "standard", code=0)
    mine = tasks(project)
    submit(project, mine["pm"], HIGH)
    submit(project, mine["risk"], found(("H", TOPICS[0])))
    assert submit(project, mine["value"], found(("C", TOPICS[1])))["status"] == "answered"
    run = project.json("next", "last")
    assert [issue["severity"] for issue in run["issues"]] == ["H", "H", "C"]
    assert [call["agent"] for call in run["calls"] if call["status"] == "cancelled"] == ["planreview-critical"]
    assert TOPICS[1] in run["tasks"][0]["prompt"]


def test_an_unreadable_reply_is_asked_for_again_then_fails_and_resumes(project):
    project.run("start", "plan.md", code=0)
    submit(project, tasks(project)["critical"], GO)
    assert "cannot be read" in submit(project, tasks(project)["pm"], "Fine by me.")["message"]
    submit(project, tasks(project)["pm"], "")
    assert tasks(project, code=4) == {}
    project.run("resume", "last", code=0)
    assert list(tasks(project)) == ["pm"]


@pytest.mark.parametrize("command", ["start", "review"])
def test_the_same_command_finds_the_run_and_review_takes_it_over(project, command):
    run = project.json("start", "plan.md")["run"]
    mine = tasks(project)
    submit(project, mine["pm"], GO)
    assert project.json(command, "plan.md")["run"] == run
    assert submit(project, mine["critical"], GO)["accepted"] == (command == "start")
    assert [call.agent for call in project.calls()] == ["planreview-critical"] * (command == "review")


def test_an_edit_while_the_host_reviews_fails_the_run(project):
    project.run("start", "plan.md", code=0)
    for task in tasks(project).values():
        submit(project, task, GO)
    project.write({"plan.md": PLAN + "Late.\n"})
    assert project.json("next", "last", code=4)["reason"] == "files_changed"


def test_a_hosts_fixer_has_the_worktree_to_itself(project):
    project.commit({"tasks.md": PLAN})
    hosted = project.json("start", "plan.md")["run"]
    for task in tasks(project).values():
        submit(project, task, HIGH)
    fixer = tasks(project)["fixer"]
    project.script(techlead={"1": found(("H", TOPICS[0]))}, fixer=fixes("TR-001", path="tasks.md"))
    assert hosted in project.refused("review", "tasks.md", code=4)
    submit(project, fixer, "fixed: []\n", hosted)
    assert project.json("resume", "last")["outcome"] == "passed"


def test_a_base_whose_name_ends_another_is_not_the_same_request(project):
    project.git("branch", "pre-release")
    project.commit({"a.py": "a = 1\n"})
    project.git("branch", "release")
    project.commit({"b.py": "b = 1\n"})
    runs = [project.json("start", "--base", base)["run"] for base in ("pre-release", "pre-release", "release")]
    assert runs[0] == runs[1] != runs[2]
