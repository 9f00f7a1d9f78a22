"""A full disk, a read-only store, a server that restarts, and a clock that jumps back."""

import ctypes
import datetime
import os
import random
import resource
import sys

import pytest
from chunks import CHUNK, feedback
from faults.rig import SEED, Faulty, sized
from faults.stories import STORIES, Trial, chunk, loop
from harness import GO, TOPICS, wait_for
from postgres import sql

UNWRITABLE = ("store_unwritable", "unwritable_file")


def full_after(commits, room):
    """From that commit on, no write goes past `room` bytes into any file."""

    def fault():
        from relook.engine.runner.worker import Worker

        announce, left = Worker.announce, iter(range(commits - 1, -1, -1))

        def fill():
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))

        def counting(worker):
            announce(worker)
            if next(left, None) == 0:
                fill()

        Worker.announce = counting
        if not commits:
            fill()

    return fault


@pytest.mark.parametrize("story", sized([loop], STORIES))
def test_a_full_disk(tmp_path, story):
    chance, refusals = random.Random(SEED), 0
    for number in range(sized(1, 5)):
        trial = Trial(tmp_path / str(number), story, dict)
        for step in trial.steps:
            trial.project.write(step.edits)
            result = Faulty(trial.project, step.command, full_after(chance.randrange(4), 8000)).wait()
            if result.code != step.code:
                refusals += 1
                assert result.code in (2, 4), result.text
                assert result.json["error"]["code"] in UNWRITABLE and "free space" in result.err
                trial.whole_files()
                assert Faulty(trial.project, step.command, trial.witness).wait().code == step.code
        trial.check()
    assert refusals


def test_a_full_disk_beside_a_server(tmp_path, postgres):
    """The events are stored, and only the files cannot be written."""
    trial = Trial(tmp_path, loop, lambda: {"RELOOK_STORE": postgres.new_database()})
    trial.project.write({"review-log.yaml": (notes := "# A note.\n" * 1000)})
    result = Faulty(trial.project, trial.steps[0].command, full_after(3, 8000)).wait()
    assert (result.code, result.json["error"]["code"]) == (4, "unwritable_file")
    assert trial.project.read("review-log.yaml") == notes
    trial.project.json("resume", "last")
    trial.check()


def bound_by_permissions():
    """Root gives up its capabilities."""
    if os.geteuid() == 0:
        version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0


@pytest.mark.parametrize("folders_too", [False, True])
def test_a_read_only_file(project, folders_too):
    run, folder = project.review()["run"], project.store.parent
    paths = [project.store, *([folder, *folder.rglob("*")] if folders_too else [])]
    modes, before = {path: path.stat().st_mode for path in paths}, project.store.read_bytes()
    for path, mode in modes.items():
        path.chmod(mode & 0o555)
    refusal, listing = (
        Faulty(project, each, bound_by_permissions).wait() for each in (["review", "plan.md"], ["runs"])
    )
    for path in [*modes, *folder.glob("events.db-*")]:
        path.chmod(modes.get(path, 0o644))
    assert refusal.code == 2 and "permissions" in refusal.err
    # SQLite cannot read a write-ahead log without writing beside it.
    assert run in listing.out or (folders_too and "permissions" in listing.err)
    assert project.store.read_bytes() == before
    assert project.review()["outcome"] == "passed"


def test_a_read_only_server(project, postgres):
    url = project.env["RELOOK_STORE"] = postgres.new_database()
    run, name = project.review()["run"], url.rpartition("/")[2]
    sql(postgres.url("postgres"), f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    assert project.json("review", "plan.md", code=2)["error"]["code"] == "store_unwritable"
    assert [each["run"] for each in project.json("runs")] == [run]
    sql(postgres.url("postgres"), f"ALTER DATABASE {name} RESET ALL")
    assert project.review()["outcome"] == "passed"


@pytest.mark.parametrize("story", sized([loop], STORIES))
def test_the_server_crashes_and_restarts_in_mid_run(tmp_path, postgres, story):
    trial = Trial(tmp_path, story, lambda: {"RELOOK_STORE": postgres.new_database()})
    project, (first, *rest) = trial.project, trial.steps
    waiting = f"while [ ! -e {tmp_path}/released ]; do sleep 0.02; done; " + 'exec "$@"'
    project.configure(default={"cli": "command", "command": ["sh", "-c", waiting, "sh", *project.agent["command"]]})
    project.write(first.edits)
    process = Faulty(project, first.command, trial.witness)
    wait_for(lambda: any("TaskDispatched" in each for each in trial.acknowledged()))
    postgres.restart()
    project.release()
    result = process.wait()
    assert (result.code, result.json["error"]["code"]) == (4, "store_unreachable")
    assert "relook resume" in result.err
    project.json("resume", "last", code=first.code)
    for step in rest:
        project.write(step.edits)
        project.json(*step.command, code=step.code)
    trial.check()


def clock(hours_ago, falling=False):
    """With `falling`, each reading is an hour before the last."""
    real, readings = datetime.datetime, iter(range(10**6))

    class Jumping(real):
        @classmethod
        def now(cls, tz=None):
            return real.now(tz) - datetime.timedelta(hours=hours_ago + falling * next(readings))

    def fault():
        for name, module in sys.modules.items():
            if name.startswith("relook.") and getattr(module, "datetime", None) is real:
                module.datetime = Jumping

    return fault


@pytest.mark.parametrize("story", sized([loop], STORIES))
def test_a_clock_that_keeps_jumping_back(tmp_path, story):
    trial = Trial(tmp_path, story, dict)
    for number, step in enumerate(trial.steps):
        trial.project.write(step.edits)
        result = Faulty(trial.project, step.command, trial.witness, clock(1000 * number, falling=True)).wait()
        assert result.code == step.code, result.text
    times = [event["at"] for event in trial.check()]
    assert times[-1] < times[0]
    assert trial.project.json("sql", "SELECT * FROM runs WHERE seconds < 0")["rows"] == []


def test_last_is_the_latest_run_whatever_the_clock_says(project):
    project.script(others=GO)
    runs = [Faulty(project, ["review", "plan.md"], clock(hours)).wait().json["run"] for hours in (0, 48)]
    assert project.json("show", "last")["run"] == runs[1]
    assert [entry["run"] for entry in project.log()["iterations"]] == runs


def test_an_operators_word_voids_earlier_feedback_whatever_the_clock_says(project):
    chunk(project)
    project.script(baseline={str(number): feedback(TOPICS[number]) for number in (1, 2, 3)})

    def review(content):
        project.write({"src/invite.py": content})
        return project.json("chunk", "review", CHUNK, code=1)

    review("TTL = 1\n")
    assert Faulty(project, ["resolve", "last", "--continue", "3", "--reason", "Look again"], clock(48)).wait().code < 2
    review("TTL = 2\n")
    assert review("TTL = 1\n")["iterations"] == 3
