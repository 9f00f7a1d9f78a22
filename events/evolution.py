"""How what an earlier release stored is read by this one.

Stored events are never rewritten, since their hashes are the evidence. Each one names the store format in which it was
written, and is upcast as it is read, one format at a time.
"""

from collections.abc import Callable
from typing import Any

from .base import Observation

Data = dict[str, Any]

UPCASTS: dict[tuple[str, int], Callable[[Data], Data]] = {}
"""By event type and format: a function that returns that event's data as the next format has it."""


def upcast(name: str, data: Data, written_in: int, present: int) -> Data:
    for format in range(written_in, present):
        if step := UPCASTS.get((name, format)):
            data = step(data)
    return data


class RulesAdopted(Observation):
    """An aggregate that outlives runs, such as a reviewer, follows this version of its rules from here on."""

    rules: int
