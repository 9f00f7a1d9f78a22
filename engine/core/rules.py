"""The pure side of an aggregate: its machine, its state, and each released version of its rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ...events.base import Event
from ...events.evolution import RulesAdopted
from ...projections.state.run import AggregateState
from .machine import Machine
from .tasks import Work

S = TypeVar("S", bound=AggregateState)


def _nothing(_: object) -> list[Any]:
    return []


@dataclass(frozen=True)
class Rules(Generic[S]):
    """What follows from a state, and what it asks for next. Both are pure functions."""

    conclude: Callable[[S], Sequence[Event]] = _nothing
    next_tasks: Callable[[S], Sequence[Work]] = _nothing


@dataclass(frozen=True)
class AggregateType(Generic[S]):
    """`rules` gains a version when the same observations would be concluded otherwise, and never loses one."""

    machine: Machine
    new_state: Callable[[str], S]
    rules: Mapping[int, Rules[S]] = field(default_factory=lambda: {1: Rules[Any]()})

    @property
    def version(self) -> int:
        """The version of today's rules."""
        return max(self.rules)

    def conclude(self, state: S) -> Sequence[Event]:
        return self._rules_of(state).conclude(state)

    def next_tasks(self, state: S) -> Sequence[Work]:
        return self._rules_of(state).next_tasks(state)

    def _rules_of(self, state: S) -> Rules[S]:
        """A run whose rules are unknown here cannot be resumed, but it can still be marked or aborted."""
        return self.rules.get(state.rules) or self.rules[self.version]

    def fold(self, state: S, event: Event, at: str) -> None:
        phase = self.machine.step(state.phase, event)
        if type(event) is RulesAdopted:
            state.rules = event.rules
        else:
            state.apply(event, at)
        state.phase = phase
        state.version += 1

    def observe(self, state: S, observation: Event, at: str) -> list[Event]:
        """Fold an observation and all that follows from it, and return those events."""
        events: list[Event] = []
        batch: Sequence[Event] = [observation]
        while batch:
            for event in batch:
                self.fold(state, event, at)
            events += batch
            batch = self.conclude(state)
        return events
