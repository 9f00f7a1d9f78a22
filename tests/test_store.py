"""A store that is tampered with, damaged, locked or too new."""

import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import pytest
from harness import ROLLBACK, fixes, found
from relook.engine.store.records import Record
from relook.engine.store.store import Store


@pytest.fixture
def reviewed(damaged):
    damaged.script(pm={"1": found(("H", ROLLBACK))}, fixer=fixes("PR-001"))
    damaged.review()
    return damaged


def rewrite(project, change):
    """Edits events as someone would who knows to mend the hash chain."""
    store = Store(project.store, create=False)
    records = [Record.decoded(*stored) for _, stored in store.scan()]
    store.database.close()
    previous = ""
    for record in map(change, records):
        sealed = Record.after(
            previous, record.originator_id, record.originator_version, record.type, record.at, record.data
        )
        previous = sealed.hash
        project.sql(
            "UPDATE stored_events SET topic = ?, state = ? WHERE originator_version = ?",
            sealed.type,
            sealed.encoded(),
            sealed.originator_version,
        )


TAMPERING = {
    "IssueRaised does not match its hash": (
        "UPDATE stored_events SET state = replace(state, '\"H\"', '\"L\"') WHERE topic = 'IssueRaised'"
    ),
    "version 5: the event is missing": "DELETE FROM stored_events WHERE originator_version = 5",
    "the event is missing": "DELETE FROM stored_events WHERE topic = 'Passed'",
    "version 2: the event cannot be read": "UPDATE stored_events SET state = 'x' WHERE originator_version = 2",
    "nothing known starts with os:system": "UPDATE stored_events SET topic = 'os:system' WHERE originator_version = 1",
    "is missing or changed": f"UPDATE blobs SET data = x'{zlib.compress(b'other').hex()}'",
    "the read model (issues) differs": "UPDATE issues SET status = 'open'",
    "its events are missing": "DELETE FROM stored_events",
}


@pytest.mark.parametrize(("problem", "statement"), TAMPERING.items(), ids=TAMPERING)
def test_audit_finds_tampering(reviewed, problem, statement):
    assert reviewed.json("audit")["ok"]
    reviewed.sql(statement)
    assert problem in reviewed.json("audit", code=1)["problems"][0]
    for command in ("show", "log", "events", "runs", "replay", "rebuild"):
        assert reviewed.run(command).code in (0, 1, 2)


def test_a_damaged_run_is_not_shown_as_if_it_were_whole(reviewed):
    reviewed.sql(TAMPERING["IssueRaised does not match its hash"])
    assert "relook audit" in reviewed.refused("show", "last")
    assert "relook audit" in reviewed.refused("rebuild")
    assert len(reviewed.json("runs")) == 1


def test_rebuild_mends_the_read_model(reviewed):
    before = reviewed.json("runs")
    reviewed.sql("DROP TABLE runs")
    assert "relook rebuild" in reviewed.refused("runs")
    reviewed.run("rebuild", code=0)
    assert reviewed.json("runs") == before
    reviewed.sql("DELETE FROM runs")
    reviewed.sql("UPDATE meta SET value = 0 WHERE name = 'views'")
    assert reviewed.json("runs") == before


def test_replay_finds_a_conclusion_that_the_observations_do_not_give(reviewed):
    head = reviewed.json("audit")["head"]
    rewrite(reviewed, lambda r: r._replace(data={**r.data, "oversized": True}) if r.type == "FixRequested" else r)
    reviewed.run("rebuild", code=0)
    result = reviewed.json("replay", code=1)
    assert result["diverged"] == [reviewed.json("runs")[0]["run"]]
    assert result["differences"][0]["derived"]["data"]["oversized"] is False
    assert reviewed.json("audit")["ok"]
    assert "rewritten" in reviewed.json("audit", "--head", head, code=1)["problems"][0]


def test_an_event_with_no_transition_is_refused(reviewed):
    rewrite(reviewed, lambda r: r._replace(type="Passed", data={}) if r.type == "FixEnded" else r)
    assert "Passed cannot happen in state fixing" in reviewed.json("audit", code=1)["problems"][0]


def test_a_run_under_older_rules_is_listed_not_diverged(reviewed):
    rewrite(reviewed, lambda r: r._replace(data={**r.data, "rules": 0}) if r.type == "RunStarted" else r)
    result = reviewed.json("replay")
    assert (result["runs"], result["diverged"], len(result["older_rules"])) == (1, [], 1)


def test_a_head_still_holds_after_more_runs(reviewed):
    head = reviewed.json("audit")["head"]
    reviewed.script()
    reviewed.review()
    assert reviewed.json("audit", "--head", head)["head"] != head


def test_a_store_from_a_newer_version(reviewed):
    reviewed.sql("UPDATE meta SET value = 99 WHERE name = 'format'")
    assert all("Upgrade relook" in reviewed.refused(*command) for command in (["runs"], ["review", "plan.md"]))


def test_a_locked_store_is_read_but_not_written(reviewed):
    holder = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN IMMEDIATE'); print(); input()"
    with subprocess.Popen(
        [sys.executable, "-uc", holder, reviewed.store], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        assert len(reviewed.json("runs")) == 1
        assert "is locked" in reviewed.refused("review", "plan.md", env={"RELOOK_LOCK_TIMEOUT": "1"})
        process.communicate(b"\n")
    reviewed.verify()


@pytest.mark.parametrize("harm", [lambda data: b"not a database" * 99, lambda data: data[:5000]])
def test_a_damaged_file_is_left_as_it_is(reviewed, harm):
    reviewed.store.write_bytes(harmed := harm(reviewed.store.read_bytes()))
    assert all("is damaged" in reviewed.refused(*command) for command in (["runs"], ["review", "plan.md"], ["audit"]))
    assert reviewed.store.read_bytes() == harmed


def test_another_programs_database_is_left_as_it_is(damaged):
    path = damaged.folder / "theirs.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    before = path.read_bytes()
    assert "not a relook store" in damaged.refused("review", "plan.md", "--store", path)
    assert path.read_bytes() == before
    assert "is a folder" in damaged.refused("runs", "--store", damaged.folder)


def test_the_store_can_be_named_and_eventsourcings_variables_do_not_move_it(project):
    path = project.folder / "a b?#" / "shared.db"
    project.review(env={"RELOOK_STORE": str(path), "PERSISTENCE_MODULE": "eventsourcing.popo", "SQLITE_DBNAME": "x"})
    assert (len(project.run("--store", path, "runs", "--json").json), project.json("runs")) == (1, [])


@pytest.mark.parametrize("command", ["show", "log", "events", "replay", "resume", "undo"])
def test_an_unknown_run(reviewed, command):
    assert "`relook runs` lists them" in reviewed.refused(command, "%")
