"""`stats advice` advises what replay supports, and nothing else."""

import pytest
from harness import GO, PLAN, ROLLBACK, found
from relook.engine import Relook

HIGH = found(("H", ROLLBACK))


@pytest.fixture
def review(project, monkeypatch):
    """In this process, since it takes twenty runs. pm or critical reports an H, which the fixer cannot fix."""
    monkeypatch.setattr("os.environ", project.env)

    def review(folder, objector=None):
        def answer(task):
            if task["role"] == "fix":
                project.write({f"{folder}/plan.md": project.read(f"{folder}/plan.md") + "No help.\n"})
                return "fixed: []"
            return HIGH if task["agent"] == objector else GO

        project.write({f"{folder}/plan.md": PLAN})
        with Relook(project.root) as engine:
            engine.answer(engine.start([f"{folder}/plan.md"], depth="light")["run"], answer)

    return review


def advice(project):
    result = project.json("stats", "advice")
    advised, tried, _ = (table["rows"] for table in result["tables"])
    return {row["setting"]: row for row in advised}, {row["setting"]: row["verdict"] for row in tried}, result["notes"]


def test_advice_follows_the_evidence(project, review):
    review("stuck", "planreview-pm")
    for number in range(18):
        review(number)
    assert advice(project) == (
        {},
        {},
        ["Too little history: advice needs 20 finished runs of one type, and there are 19."],
    )

    review("twentieth")
    advised, tried, _ = advice(project)
    assert tried["without_persona=planreview-pm"] == "misses C/H"
    # critical was asked once in each of 19 passes, and thrice in the run that stalled. That run had 6 later calls.
    assert {setting: row["calls_saved"] for setting, row in advised.items()} == {
        "without_persona=planreview-critical": 22,
        "max_iterations=1": 6,
    }
    assert advised["max_iterations=1"]["changed"]["hits"] == 1
    said = (
        "In 20 planreview runs, that would have missed no C/H, changed no outcome, and saved 22 calls of unknown cost"
    )
    assert said in project.run("stats", "advice").out

    review("caught", "planreview-critical")
    assert list(advice(project)[0]) == ["max_iterations=1"]

    [applied] = project.json("stats", "advice", "--apply")["applied"]
    assert applied["change"] == '{"review_types": {"planreview": {"max_iterations": 1}}}'
    limits = [project.json("review", "plan.md", "--dry-run", "--type", name) for name in ("plan", "tasks")]
    assert [plan["max_iterations"] == 1 for plan in limits] == [True, False]
    assert advice(project)[1]["max_iterations=1"] == "already in the config"
