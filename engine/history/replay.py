"""Deriving every conclusion again from the observations, with no call to any agent."""

from typing import Any

from ...events.base import Event, Observation
from ...projections.run import Json, RunState
from ..runs.machine import IllegalTransition
from ..runs.stream import Stream
from ..store.records import BrokenRecord
from ..store.store import Store
from .streams import folded


def replay(store: Store, run: str | None) -> Json:
    result: Json = {"runs": 0, "diverged": [], "older_rules": [], "differences": []}
    for stream_id in [run] if run else store.streams():
        try:
            stream = folded(store, stream_id)
            is_run = isinstance(stream.state, RunState)
            older = is_run and stream.state.started.rules != stream.rules.version
            difference = None if older else first_difference(stream)
        except BrokenRecord as error:
            is_run, older, difference = True, False, {"problem": str(error)}
        result["runs"] += is_run or bool(difference)
        result["older_rules"] += [stream_id] if older else []
        result["diverged"] += [stream_id] if difference else []
        result["differences"] += [{"run": stream_id, **difference}] if difference else []
    return result


def first_difference(stream: Stream[Any]) -> Json | None:
    state, stored = stream.rules.new_state(stream.id), [event for event, _ in stream.history]
    while state.version < len(stored):
        start: int = state.version
        event, at = stream.history[start]
        if not isinstance(event, Observation):
            return _difference(start + 1, event, None)
        try:
            derived = stream.rules.observe(state, event, at)
        except (IllegalTransition, LookupError, AssertionError):
            return _difference(start + 1, event, None)
        for index, again in enumerate(derived, start):
            if index >= len(stored) or stored[index] != again:
                return _difference(index + 1, stored[index] if index < len(stored) else None, again)
    return None


def _difference(version: int, stored: Event | None, derived: Event | None) -> Json:
    was, now = (type(event).__name__ if event else "nothing" for event in (stored, derived))
    problem = (
        f"{was} has other data than the rules give" if was == now else f"{was} is stored, but the rules give {now}"
    )
    return {
        "version": version,
        "problem": f"version {version}: {problem}",
        "stored": stored and {"type": was, "data": stored.model_dump(mode="json")},
        "derived": derived and {"type": now, "data": derived.model_dump(mode="json")},
    }
