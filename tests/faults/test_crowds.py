"""Many processes at once, starting from no store."""

from collections import Counter

import pytest
from faults.rig import sized
from harness import GO, PLAN, Project, found

CROWD = sized(4, 32)


@pytest.fixture
def crowded(tmp_path, new_store):
    project = Project(tmp_path)
    project.env |= new_store()
    project.commit({f"plan{number}.md": PLAN for number in range(CROWD)})
    project.configure()
    yield project
    project.verify()
    assert list(project.root.rglob("*.relook-tmp")) == []


def at_once(project, commands, codes=(0,)):
    """Each command is (arguments, stdin)."""
    processes = [project.start(*arguments, "--json", stdin=stdin) for arguments, stdin in commands]
    results = [process.wait() for process in processes]
    assert [result.text for result in results if result.code not in codes or "relook:" in result.err] == []
    return [result.json for result in results]


def test_on_one_run(crowded):
    *_, started = at_once(crowded, [(("start", "plan0.md", "--no-fix", "--depth", "standard"), "")] * CROWD)
    steps = at_once(crowded, [(("next", started["run"]), "")] * CROWD)
    (tasks,) = {tuple(task["task"] for task in step["tasks"]) for step in steps}
    # Rivals answer each of the four tasks, while the rest ask what is next.
    replies = [found(("M", f"Rival {n} objects", "plan0.md:3"), verdict="CONDITIONAL") for n in range(sized(2, 7))]
    commands = [(("submit", started["run"], task), reply) for reply in replies for task in tasks]
    answers = at_once(crowded, commands + [(("next", started["run"]), "")] * max(CROWD - len(commands), 1))
    assert Counter(each["task"] for each in answers if each.get("accepted")) == dict.fromkeys(tasks, 1)
    assert crowded.json("next", started["run"])["outcome"] == "passed"
    counts = Counter(event["type"] for event in crowded.events(run=started["run"]))
    assert [counts[name] for name in ("TaskDispatched", "ReplyReceived", "Passed")] == [4, 4, 1]


def test_on_many_runs_that_share_a_log(crowded):
    crowded.script(pm=found(("H", "No rollback step")), others=GO)
    runs = at_once(crowded, [(("review", f"plan{n}.md", "--no-fix"), "") for n in range(CROWD)], codes=[1])
    wanted = [f"PR-{number:03}" for number in range(1, CROWD + 1)]
    assert len({run["run"] for run in runs}) == CROWD
    assert sorted(issue["id"] for run in runs for issue in run["issues"]) == wanted
    assert sorted(issue["id"] for entry in crowded.log()["iterations"] for issue in entry["issues"]) == wanted
    log = crowded.read("review-log.yaml")
    (crowded.root / "review-log.yaml").unlink()
    crowded.json("rebuild")
    assert crowded.read("review-log.yaml") == log
