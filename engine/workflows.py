"""Where the workflows are wired to what they share."""

from typing import Any

from .loop.rules import LEDGER, LOOP
from .runs.stream import Rules, Stream
from .store.records import BrokenRecord, Record
from .store.store import Store

RUNS: dict[str, Rules[Any]] = {"loop": LOOP}
_BY_FIRST_EVENT: dict[str, Rules[Any]] = {"LedgerOpened": LEDGER}


def rules_for(first: Record) -> Rules[Any]:
    try:
        return RUNS[first.data["policy"]["kind"]] if first.type == "RunStarted" else _BY_FIRST_EVENT[first.type]
    except (KeyError, TypeError) as error:
        problem = "the event is missing" if first.originator_version != 1 else f"nothing known starts with {first.type}"
        raise BrokenRecord(first.originator_id, 1, problem) from error


def load_run(store: Store, run: str) -> Stream[Any]:
    (kind,) = store.database.query("SELECT kind FROM runs WHERE stream = ?", run)[0]
    stream = RUNS[kind].load(store, run)
    stream.require_whole()
    return stream
