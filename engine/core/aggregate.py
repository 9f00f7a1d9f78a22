"""One aggregate: its events, the state folded from them, and the only way to add to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from ...events.base import Event, Observation, blobs_in
from ...events.run import CALLS
from ...projections.state.run import AggregateState, Rows, RunState
from ..store.records import BrokenRecord, Record
from ..store.store import Packed, Store
from ..support.errors import RelookError
from ..support.times import stamp
from .machine import IllegalTransition, Machine
from .tasks import Work

S = TypeVar("S", bound=AggregateState)


def _nothing(_: object) -> list[Any]:
    return []


@dataclass(frozen=True)
class AggregateType(Generic[S]):
    """The pure side of an aggregate. `version` goes up when the same observations would be concluded otherwise."""

    version: int
    machine: Machine
    new_state: Callable[[str], S]
    conclude: Callable[[S], Sequence[Event]] = _nothing
    next_tasks: Callable[[S], Sequence[Work]] = _nothing

    def load(self, store: Store, stream: str) -> "Aggregate[S]":
        loaded = Aggregate(store, self, stream)
        loaded.refresh()
        return loaded

    def fold(self, state: S, event: Event, at: str) -> None:
        phase = self.machine.step(state.phase, event)
        state.apply(event, at)
        state.phase, state.version = phase, state.version + 1

    def observe(self, state: S, observation: Event, at: str) -> list[Event]:
        """Folds an observation and all that follows from it, and returns those events."""
        events: list[Event] = []
        batch: Sequence[Event] = [observation]
        while batch:
            for event in batch:
                self.fold(state, event, at)
            events += batch
            batch = self.conclude(state)
        return events


def event_of(record: Record) -> Event:
    """Its class is known once its machine, or the catalog, has been imported."""
    try:
        return Event.by_name[record.type].model_validate(record.data)
    except (KeyError, ValidationError) as error:
        problem = f"this version of relook cannot read its {record.type} event; a newer one may"
        raise BrokenRecord(record.originator_id, record.originator_version, problem) from error


class Aggregate(Generic[S]):
    def __init__(self, store: Store, rules: AggregateType[S], stream: str) -> None:
        self.store, self.rules, self.id = store, rules, stream
        self._reset()

    def _reset(self) -> None:
        self.state = self.rules.new_state(self.id)
        self.history: list[tuple[Event, str]] = []
        self._hash = ""
        self._position = 0
        # What the read model holds of it, unless another process has written since.
        self._written: Rows | None = {}

    def take(self, record: Record) -> Event:
        """Checks and folds the next stored event."""
        record.check(self._hash, self.state.version + 1)
        event = event_of(record)
        try:
            self.rules.fold(self.state, event, record.at)
        except (IllegalTransition, LookupError, AttributeError) as error:
            problem = str(error) if isinstance(error, IllegalTransition) else f"{record.type} does not fit its history"
            raise BrokenRecord(self.id, record.originator_version, problem) from error
        self.history.append((event, record.at))
        self._hash, self._written = record.hash, None
        return event

    def refresh(self) -> None:
        try:
            for record in self.store.read(self.id, after=self.state.version):
                self.take(record)
        except BrokenRecord as error:
            raise error.for_the_user() from error

    def require_whole(self) -> None:
        """The chain cannot show that its own end was cut off, but the read model can."""
        known = self.store.database.query("SELECT version FROM streams WHERE stream = ?", self.id)
        self.refresh()
        if not self.state.version or (known and known[0][0] > self.state.version):
            raise RelookError("store_damaged", f"the last events of {self.id} are missing. Run `relook audit`.")

    def record(self, *observations: Observation) -> None:
        """Commits the observations, their conclusions, their blobs and the read model together."""
        try:
            with self.store.database.transaction():
                self.refresh()
                before = len(self.history)
                self._append(observations)
                self.write_rows(only_calls=all(isinstance(event, CALLS) for event, _ in self.history[before:]))
        except BaseException:
            self._reset()
            raise

    def _append(self, observations: Sequence[Observation]) -> None:
        at = stamp(datetime.now(UTC))
        version = self.state.version
        events = [event for observation in observations for event in self.rules.observe(self.state, observation, at)]
        records: list[Record] = []
        for number, event in enumerate(events, version + 1):
            data = event.model_dump(mode="json")
            records.append(Record.after(self._hash, self.id, number, type(event).__name__, at, data))
            self._hash = records[-1].hash
        self.store.append(records, set(blobs_in(events)))
        self.history += [(event, at) for event in events]

    def rows(self) -> Rows:
        """Calls come and go too often to be worth a row, so the read model is as of the last event of another kind."""
        from ...projections.tables import facts_of

        state, history = self.state, self.history
        if isinstance(history[-1][0], CALLS):
            state = self.rules.new_state(self.id)
            history = history[: max(at for at, (event, _) in enumerate(history, 1) if not isinstance(event, CALLS))]
            for event, at in history:
                self.rules.fold(state, event, at)
        shown = [(Packed(state.describe()),)] if isinstance(state, RunState) and state.outcome else []
        return {**state.rows(), **facts_of(state, history), "shown": shown, "streams": [self._place()]}

    def _place(self) -> tuple[int, int, str]:
        self._position = self._position or self.store.first_position(self.id)
        return self._position, self.state.version, self._hash

    def write_rows(self, held: Rows | None = None, only_calls: bool = False) -> None:
        held = self._written if held is None else held
        rows = {"streams": [self._place()]} if only_calls else self.rows()
        self.store.write_rows(self.id, rows, held)
        self._written = {**held, **rows} if held is not None else None if only_calls else rows
