"""One aggregate: its events, the state folded from them, and the only way to add to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from ...events.base import Event, Observation, blobs_in
from ...events.catalog import EVENT_TYPES
from ...projections.facts import facts_of
from ...projections.run import Aggregate, Rows
from ..errors import RelookError
from ..store.records import BrokenRecord, Record
from ..store.store import Store
from .machine import IllegalTransition, Machine
from .tasks import Work

S = TypeVar("S", bound=Aggregate)


def _nothing(_: object) -> list[Any]:
    return []


@dataclass(frozen=True)
class Rules(Generic[S]):
    """The pure side of an aggregate. `version` goes up when the same observations would be concluded otherwise."""

    version: int
    machine: Machine
    new_state: Callable[[str], S]
    conclude: Callable[[S], Sequence[Event]] = _nothing
    next_tasks: Callable[[S], Sequence[Work]] = _nothing

    def load(self, store: Store, stream: str) -> "Stream[S]":
        loaded = Stream(store, self, stream)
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
    try:
        return EVENT_TYPES[record.type].model_validate(record.data)
    except (KeyError, ValidationError) as error:
        problem = f"this version of relook cannot read its {record.type} event; a newer one may"
        raise BrokenRecord(record.originator_id, record.originator_version, problem) from error


class Stream(Generic[S]):
    def __init__(self, store: Store, rules: Rules[S], stream: str) -> None:
        self.store, self.rules, self.id = store, rules, stream
        self._reset()

    def _reset(self) -> None:
        self.state = self.rules.new_state(self.id)
        self.history: list[tuple[Event, str]] = []
        self._hash = ""
        self._written: Rows = {}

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
        self._hash, self._written = record.hash, {}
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
                self._append(observations)
                self.write_rows()
        except BaseException:
            self._reset()
            raise

    def _append(self, observations: Sequence[Observation]) -> None:
        at = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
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
        place = (self.store.first_position(self.id), self.state.version, self._hash)
        return {**self.state.rows(), **facts_of(self.state, self.history), "streams": [place]}

    def write_rows(self) -> None:
        rows = self.rows()
        self.store.write_rows(self.id, {table: new for table, new in rows.items() if new != self._written.get(table)})
        self._written = rows
