"""Read a program's JSON output without trusting its shape."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast


@dataclass(frozen=True)
class Json:
    """A view of JSON in which whatever is absent, or of another type, reads as empty."""

    value: object = None

    def __getitem__(self, key: str) -> "Json":
        return Json(self.mapping.get(key))

    @property
    def mapping(self) -> dict[str, object]:
        value = self.value
        return cast("dict[str, object]", value) if isinstance(value, dict) else {}

    @property
    def members(self) -> list["Json"]:
        """The items of an array, or the values of an object."""
        value = self.value
        items = cast("list[object]", value) if isinstance(value, list) else self.mapping.values()
        return [Json(item) for item in items]

    @property
    def text(self) -> str:
        # JSON can spell a lone surrogate, which cannot be stored.
        return self.value.encode(errors="replace").decode() if isinstance(self.value, str) else ""

    @property
    def amount(self) -> float | None:
        return self.value if isinstance(self.value, int | float) and 0 <= self.value < 2**53 else None


def events_in(output: bytes) -> list[Json]:
    """Return the objects in one JSON document, or else one from each line. Other lines are ignored."""
    text = output.decode(errors="replace")
    whole = parse(text)
    if isinstance(whole.value, list):
        return whole.members
    if whole.value is not None:
        return [whole]
    return [parse(line) for line in text.split("\n") if line.startswith("{")]


def parse(text: str) -> Json:
    try:
        return Json(json.loads(text))
    except (ValueError, RecursionError):
        return Json()


def total(amounts: Iterable[Json]) -> float | None:
    known = [number for each in amounts if (number := each.amount) is not None]
    return math.fsum(known) if known else None


def tokens(amounts: Iterable[Json]) -> int | None:
    count = total(amounts)
    return None if count is None else int(count)
