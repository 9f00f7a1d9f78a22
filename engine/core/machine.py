"""A state machine from a table, run by `transitions`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ...events.base import Event
from ...events.run import ApprovalRevoked, EditsUndone, RunMarked

Row = tuple[str, Sequence[type[Event]], str]
"""(source states, separated by spaces; events; destination)"""

ANY = "*"
SAME = "="
AFTERWARDS = (EditsUndone, RunMarked, ApprovalRevoked)
"""What can happen to any run in any state."""


class IllegalTransition(Exception):
    pass


class Machine:
    """One machine serves every aggregate of its kind: it is asked about states, and holds none."""

    def __init__(self, *table: Row) -> None:
        self.table = table
        self._taken: dict[tuple[str, str], str] = {}
        named = [state for sources, _, destination in table for state in (*sources.split(), destination)]
        self.states = [state for state in dict.fromkeys(named) if state not in (ANY, SAME)]

    @cached_property
    def _machine(self) -> Any:
        import transitions

        machine: Any = transitions.Machine(None, states=self.states, initial="new", auto_transitions=False)
        for sources, events, destination in self.table:
            for event in events:
                machine.add_transition(event.__name__, ANY if sources == ANY else sources.split(), destination)
        return machine

    def allows(self, state: str, event: type[Event]) -> bool:
        return bool(self._machine.get_transitions(event.__name__, source=state))

    def step(self, state: str, event: Event) -> str:
        step = (state, type(event).__name__)
        if step not in self._taken:
            if not (found := self._machine.get_transitions(step[1], source=state)):
                raise IllegalTransition(f"{step[1]} cannot happen in state {state}")
            self._taken[step] = found[0].dest
        return self._taken[step]

    def diagram(self) -> str:
        """Mermaid, without the events that leave a state as it is."""
        lines = ["stateDiagram-v2", "    [*] --> new"]
        for sources, events, destination in self.table:
            names = ", ".join(event.__name__ for event in events)
            lines += [f"    {source} --> {destination}: {names}" for source in sources.split() if destination != SAME]
        return "\n".join(lines)
