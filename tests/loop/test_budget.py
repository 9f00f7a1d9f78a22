"""Field fault 12: no call starts once a budget is spent."""

import json
import sys

import pytest
from harness import GO, ROLLBACK, fixes, found, statuses

HIGH = found(("H", ROLLBACK, "plan.md:4"))


@pytest.mark.parametrize(("calls", "stopped_before"), [(1, "critical"), (2, "fixer"), (3, "pm"), (4, "critical")])
def test_a_budget_of_calls_stops_the_run_wherever_it_is_and_continue_grants_it_anew(project, calls, stopped_before):
    project.script(pm={"1": HIGH}, fixer=fixes("PR-001"))
    run = project.review("plan.md", "--budget", f"calls={calls}", code=3)
    assert (run["reason"], len(project.calls())) == ("budget", calls)
    assert stopped_before in run["detail"]
    while run["outcome"] == "needs_operator":
        run = project.json("resolve", "last", "--continue", "1", code=None)
    assert (run["outcome"], run["iterations"], statuses(run), len(project.calls())) == (
        "passed",
        2,
        {"PR-001": "fixed"},
        5,
    )


def test_a_retry_is_a_call_too(project):
    project.configure(budget={"calls": 3})
    project.script(pm={"1": HIGH}, fixer={"exit": 1})
    assert project.review(code=3)["reason"] == "budget"
    assert len(project.calls("fixer")) == 1


def test_a_budget_that_is_just_enough(project):
    assert project.review("plan.md", "--budget", "calls=2")["outcome"] == "passed"


@pytest.mark.parametrize("budget", ["usd=0.5", "tokens=250"])
def test_money_and_tokens(project, budget):
    usage = {"input_tokens": 100, "output_tokens": 50}
    result = {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "result": GO,
        "total_cost_usd": 0.3,
        "usage": usage,
    }
    (project.bin / "claude").write_text(
        f"#!{sys.executable}\nimport sys\nsys.stdin.read()\nprint({json.dumps(result)!r})\n"
    )
    (project.bin / "claude").chmod(0o755)
    project.configure(default={"cli": "claude", "model": "sonnet"}, concurrency=1)
    run = project.review("plan.md", "--depth", "standard", "--budget", budget, code=3)
    assert run["usage"] == {**run["usage"], "calls": 2, "cost_usd": 0.6, "input_tokens": 200, "output_tokens": 100}
    assert "$0.60" in project.run("show", "last").out


def test_time_also_ends_the_call_that_is_running(project):
    project.script(pm={"until": "never"})
    assert project.review("plan.md", "--budget", "seconds=1", code=3)["reason"] == "budget"
    assert len(project.calls("pm")) <= 1


def test_a_budget_says_what_it_cannot_count(project):
    assert "report no cost" in project.review("plan.md", "--budget", "usd=1")["warnings"][0]


@pytest.mark.parametrize("budget", ["calls", "calls=0", "calls=1.5", "usd=nan", "euros=1"])
def test_a_bad_budget(project, budget):
    assert "budget" in project.refused("review", "plan.md", "--budget", budget)
