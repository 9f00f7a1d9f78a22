"""One small history of all three workflows, whose figures can be worked out on paper."""

import sys

import pytest
from chunks import CHUNK, GOAL, approve, escalate, feedback, review
from committees import ITEM, convene, says
from harness import GO, PLAN, TOPICS, Project, fixes, found

# In the place of Claude Code: the scripted agent's reply, at a known price.
PRICED = """#!{python} -IS
import json, subprocess
reply = subprocess.run({command}, stdout=subprocess.PIPE, text=True).stdout
usage = dict(input_tokens=100, output_tokens=10)
result = dict(type="result", subtype="success", is_error=False, result=reply, total_cost_usd=0.25, usage=usage)
print(json.dumps(result))
"""
HOSTILE = "=cmd('/c calc') \x1b[2J <script>x</script>"


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """pm is sonnet at $0.25 a call. Everyone else is `local`, which reports no cost. No test may add to it."""
    project = Project(tmp_path_factory.mktemp("history"))
    project.commit({**{f"{each}/plan.md": PLAN for each in "abc"}, f"{CHUNK}/GOAL.md": GOAL, "app/main.py": "X = 1\n"})
    (project.bin / "claude").write_text(PRICED.format(python=sys.executable, command=project.agent["command"]))
    (project.bin / "claude").chmod(0o755)
    project.configure(
        default={**project.agent, "model": "local"},
        overrides={"planreview-pm": {"cli": "claude", "model": "sonnet"}},
        review_depth="light",
        early_termination=False,
    )
    loops(project)
    chunks(project)
    committee(project)
    project.verify()
    return project


def loops(project):
    first, second = ("H", TOPICS[0]), ("C", TOPICS[1])
    # a: both find the H, which is fixed, and pm's M is rejected. It passes in iteration 2, wrongly.
    project.script(
        pm={"1": found(first, ("M", TOPICS[2]))},
        critical={"1": found(first)},
        fixer=fixes("PR-001", path="a/plan.md", rejected=["PR-002"]),
    )
    project.run("mark", project.review("a/plan.md")["run"], "bad", code=0)
    # b: critical garbles a reply, then finds an H and an L. The L is dismissed, and a later run sees the H mended.
    project.script(critical=["garbled", found(("H", HOSTILE), ("L", TOPICS[3]))])
    project.review("b/plan.md", "--no-fix", code=1)
    project.run("dismiss", "PR-002", "--in", "b", "--reason", "It is meant so.", code=0)
    project.write({"b/plan.md": PLAN + "Mended.\n"})
    project.script(others=GO)
    project.run("mark", project.review("b/plan.md")["run"], "good", code=0)
    # c: pm finds a's H again, then a C, and then the H comes back. The operator accepts it at the limit.
    project.script(
        pm={"1": found(first), "2": found(second), "3": found(first)},
        fixer={"1": fixes("PR-001", path="c/plan.md"), "2": fixes("PR-002", path="c/plan.md")},
    )
    project.run("resolve", project.review("c/plan.md", code=3)["run"], "--accept", code=0)
    project.commit()


def chunks(project):
    """Rightly sent back, wrongly approved, and after another edit escalated."""
    project.git("switch", "-qc", "invites")
    review(project, feedback({"concern": TOPICS[4], "location": "src/invite.py:1"}), code=1)
    run = review(project, approve())["run"]
    project.run("mark", f"{run}:1", "good", code=0)
    project.run("mark", f"{run}:2", "bad", code=0)
    review(project, escalate(), code=3)
    project.commit()


def committee(project):
    """Of two members, one asks for a fix, which is deferred."""
    project.git("switch", "-qc", "feature/x")
    project.write({"app/main.py": "X = 2\n"})
    convene(project, "--base", "invites", code=1, sre=says("SYNTHESIS", ITEM))
    project.run("committee", "resolve", "--defer", "FIX-001", "--reason", "It takes 2 days.", code=0)
