"""Where the workflows are wired to what they share."""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from .core.aggregate import Aggregate, AggregateType
from .core.session import Session
from .store.records import BrokenRecord, Record
from .store.store import Store
from .support.errors import RelookError

if TYPE_CHECKING:
    from .runner.worker import Worker


class _Table(Mapping[str, AggregateType[Any]]):
    """Each entry is imported when it is first used, so that a command pays only for its own workflow."""

    def __init__(self, **places: str) -> None:
        self._places = places

    def __getitem__(self, name: str) -> AggregateType[Any]:
        return _resolved(self._places[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@cache
def _resolved(place: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{place}")


RUNS = _Table(loop="loop.rules:LOOP", chunk="chunk.rules:CHUNK", committee="committee.rules:COMMITTEE")
OTHERS = _Table(
    LedgerOpened="loop.rules:LEDGER",
    ReviewerOpened="reviewers.rules:REVIEWER",
    DebtIssued="debts.machine:DEBT",
    LogImported="history.machines:LOG",
    BlobsForgotten="history.machines:NOTE",
    BundleImported="history.machines:NOTE",
)
"""The aggregates that are not runs, by their first event."""


def rules_for(first: Record) -> AggregateType[Any]:
    try:
        return RUNS[first.data["policy"]["kind"]] if first.type == "RunStarted" else OTHERS[first.type]
    except (KeyError, TypeError) as error:
        problem = "the event is missing" if first.originator_version != 1 else f"nothing known starts with {first.type}"
        raise BrokenRecord(first.originator_id, 1, problem) from error


def load_run(store: Store, run: str) -> Aggregate[Any]:
    (kind,) = store.database.query("SELECT kind FROM runs WHERE stream = ?", run)[0]
    stream = (RUNS.get(kind) or OTHERS["LogImported"]).load(store, run)
    stream.require_whole()
    return stream


def own_run(store: Store, run: str) -> Aggregate[Any]:
    """For a command that adds to it."""
    if store.is_imported(run):
        raise RelookError(
            "imported_run", f"run {run} was imported, so it can only be read. Start a review of your own."
        )
    return load_run(store, run)


def worker_for(session: Session, run: Aggregate[Any]) -> "Worker[Any]":
    kind: str = run.state.started.policy.kind
    return _resolved(f"{kind}.worker:{kind.title()}Worker")(session, run)
