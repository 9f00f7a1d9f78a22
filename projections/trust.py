"""Trust is the lower end of the 95% Wilson interval on the share of good marks."""

from collections.abc import Sequence
from math import sqrt

WINDOW = 100
_Z = 1.96


def interval(hits: int, count: int) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    centre = hits + _Z**2 / 2
    spread = _Z * sqrt(hits * (count - hits) / count + _Z**2 / 4)
    return max((centre - spread) / (count + _Z**2), 0.0), min((centre + spread) / (count + _Z**2), 1.0)


def lower_bound(good: Sequence[bool]) -> float:
    """Return the trust that the latest marks give. They are in the order of their decisions."""
    recent = good[-WINDOW:]
    return interval(sum(recent), len(recent))[0]


def marks_to_reach(good: Sequence[bool], threshold: float) -> int | None:
    """Return how many more good marks would reach the threshold, or None if no number is enough."""
    return next((more for more in range(WINDOW + 1) if lower_bound([*good, *[True] * more]) >= threshold), None)
