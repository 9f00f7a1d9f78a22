"""Reads for a person who browses: runs a page at a time, and the machine that a run follows."""

from ..core.session import Json
from ..store.store import Store

RUNNING = "running"
_OUTCOMES = ("passed", "accepted", "changes_needed", "needs_operator", "failed", "aborted", "advised", "imported")


def browse(store: Store, kind: str | None, state: str | None, before: str | None, limit: int) -> list[Json]:
    """Newest first, from after the run `before`. The state `running` stands for all that are not an outcome."""
    # The concatenation keeps SQLite on the index of positions, where it stops at the limit instead of sorting.
    tests = {
        "kind || '' = ?": kind,
        "state || '' = ?": None if state == RUNNING else state,
        "position < (SELECT position FROM streams WHERE stream = ?)": before,
    }
    given = {test: value for test, value in tests.items() if value}
    where = ["position > 0", *given, *([f"state || '' NOT IN {_OUTCOMES}"] if state == RUNNING else [])]
    return store.runs(" AND ".join(where), *given.values(), limit=limit)


def machine(kind: str) -> Json:
    from ..core.machine import SAME
    from ..registry import RUNS

    found = RUNS[kind].machine
    moves: dict[tuple[str, str], list[str]] = {}
    for sources, events, destination in found.table:
        for source in sources.split():
            if destination not in (SAME, source) and source in found.states:
                moves.setdefault((source, destination), []).extend(event.__name__ for event in events)
    in_order_of_arrival = dict.fromkeys(["new", *(destination for _, destination in moves)])
    return {
        "states": [{"name": state, "outcome": state in _OUTCOMES} for state in in_order_of_arrival],
        "transitions": [{"from": source, "to": to, "events": events} for (source, to), events in moves.items()],
    }
