"""The workflows, and the other types of aggregate. Shared code finds them here, and names none itself.

Each is imported when it is first used, so that a command pays only for its own.
"""

import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any

from .core.session import Session
from .store.records import BrokenRecord, Record
from .store.store import Store
from .support.errors import RelookError

if TYPE_CHECKING:
    from .core.aggregate import Aggregate
    from .core.rules import AggregateType
    from .runner.worker import Worker, Workflow

WORKFLOWS = {
    "loop": f"{__package__}.loop.worker:WORKFLOW",
    "chunk": f"{__package__}.chunk.worker:WORKFLOW",
    "committee": f"{__package__}.committee.worker:WORKFLOW",
}
"""By kind."""

OTHERS = {
    "LedgerOpened": f"{__package__}.loop.machine:LEDGER",
    "ReviewerOpened": f"{__package__}.reviewers.machine:REVIEWER",
    "DebtIssued": f"{__package__}.debts.machine:DEBT",
    "EscapeFound": f"{__package__}.learning.machine:ESCAPE",
    "TrialStarted": f"{__package__}.learning.machine:TRIAL",
    "LogImported": f"{__package__}.core.archive:LOG",
    "BlobsForgotten": f"{__package__}.core.archive:NOTE",
    "BundleImported": f"{__package__}.core.archive:NOTE",
    "RunsSigned": f"{__package__}.core.archive:NOTE",
}
"""The aggregates that are not runs, by their first event."""

_imported = cache(pkgutil.resolve_name)


def workflow(kind: str) -> "Workflow[Any]":
    return _imported(WORKFLOWS[kind])


def aggregate_type(first: Record) -> "AggregateType[Any]":
    """Return the type of the aggregate that starts with this event."""
    try:
        if first.type == "RunStarted":
            return workflow(first.data["policy"]["kind"]).aggregate
        return _imported(OTHERS[first.type])
    except (KeyError, TypeError) as error:
        problem = "the event is missing" if first.originator_version != 1 else f"nothing known starts with {first.type}"
        raise BrokenRecord(first.originator_id, 1, problem) from error


def unfolded(store: Store, name: str) -> "tuple[Aggregate[Any], list[Record]]":
    """Return an aggregate that has taken no event yet, and its stored events."""
    from .core.aggregate import Aggregate

    records = store.read(name)
    if not records:
        raise BrokenRecord(name, 1, "the event is missing")
    return Aggregate(store, aggregate_type(records[0]), name), records


def folded(store: Store, name: str) -> "Aggregate[Any]":
    """Return an aggregate from its events alone. Raises BrokenRecord at the first bad one."""
    aggregate, records = unfolded(store, name)
    for record in records:
        aggregate.take(record)
    return aggregate


def load_run(store: Store, run: str) -> "Aggregate[Any]":
    try:
        aggregate = folded(store, run)
    except BrokenRecord as error:
        raise error.for_the_user() from error
    aggregate.require_whole()
    return aggregate


def own_run(store: Store, run: str) -> "Aggregate[Any]":
    """Load a run for a command that adds to it."""
    if store.runs.is_imported(run):
        message = f"run {run} was imported, so it can only be read. Start a review of your own."
        raise RelookError("imported_run", message)
    return load_run(store, run)


def worker_for(session: Session, run: "Aggregate[Any]") -> "Worker[Any]":
    declared = workflow(run.state.started.policy.kind)
    return declared.worker(declared, session, run)
