"""Where the workflows are wired to what they share."""

import pkgutil
from typing import TYPE_CHECKING, Any

from .chunk.rules import CHUNK
from .committee.rules import COMMITTEE, DEBT
from .errors import RelookError
from .history.rules import LOG, NOTE
from .loop.rules import LEDGER, LOOP
from .reviewer.rules import REVIEWER
from .runs.stream import Rules, Stream
from .session import Session
from .store.records import BrokenRecord, Record
from .store.store import Store

if TYPE_CHECKING:
    from .runs.worker import Worker

RUNS: dict[str, Rules[Any]] = {"loop": LOOP, "chunk": CHUNK, "committee": COMMITTEE}
OTHERS: dict[str, Rules[Any]] = {
    "LedgerOpened": LEDGER,
    "ReviewerOpened": REVIEWER,
    "DebtIssued": DEBT,
    "LogImported": LOG,
    "BlobsForgotten": NOTE,
    "BundleImported": NOTE,
}
"""The aggregates that are not runs, by their first event."""


def rules_for(first: Record) -> Rules[Any]:
    try:
        return RUNS[first.data["policy"]["kind"]] if first.type == "RunStarted" else OTHERS[first.type]
    except (KeyError, TypeError) as error:
        problem = "the event is missing" if first.originator_version != 1 else f"nothing known starts with {first.type}"
        raise BrokenRecord(first.originator_id, 1, problem) from error


def load_run(store: Store, run: str) -> Stream[Any]:
    (kind,) = store.database.query("SELECT kind FROM runs WHERE stream = ?", run)[0]
    stream = RUNS.get(kind, LOG).load(store, run)
    stream.require_whole()
    return stream


def own_run(store: Store, run: str) -> Stream[Any]:
    """For a command that adds to it."""
    if store.is_imported(run):
        raise RelookError(
            "imported_run", f"run {run} was imported, so it can only be read. Start a review of your own."
        )
    return load_run(store, run)


def worker_for(session: Session, run: Stream[Any]) -> "Worker[Any]":
    kind: str = run.state.started.policy.kind
    return pkgutil.resolve_name(f"{__package__}.{kind}.worker:{kind.title()}Worker")(session, run)
