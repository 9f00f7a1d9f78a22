"""The machine that a run follows, as data for a diagram."""

from ...projections.state.phases import OUTCOMES, Phase
from ..core.session import Json
from ..registry import workflow


def machine(kind: str) -> Json:
    moves: dict[tuple[str, str], list[str]] = {}
    for source, events, destination in workflow(kind).aggregate.machine.moves():
        if source != destination:
            moves.setdefault((source.value, destination.value), []).extend(events)
    in_order_of_arrival = dict.fromkeys([Phase.NEW.value, *(destination for _, destination in moves)])
    return {
        "states": [{"name": state, "outcome": state in OUTCOMES} for state in in_order_of_arrival],
        "transitions": [{"from": source, "to": to, "events": events} for (source, to), events in moves.items()],
    }
