"""Keeping a result small enough for a host's context. Whatever is left out, the result says so."""

import bisect
import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

Json = Mapping[str, Any]

# In bytes. With some models, codex cuts the middle out of a result above 10,000. opencode drops a line above 50 kB.
PAGE = 9_000
_TEXT = 2_000
_ENTRIES = 30


def as_text(result: object) -> str:
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    # A lone surrogate, from a path that is not UTF-8, becomes its JSON escape.
    return text.encode(errors="backslashreplace").decode()


def size_of(result: object) -> int:
    """Return the bytes that a result takes in a host, which may quote its JSON once more."""
    return len(as_text(as_text(result)).encode())


def page(name: str, items: Iterable[Any], offset: int, limit: int | None = None, room: int = PAGE) -> Json:
    """Return a page of items: at least one, and as many more as fit."""
    taken: list[Any] = []
    size = 0
    for item in itertools.islice(items, offset, None):
        shown = abridged(item, room)
        size += size_of(shown)
        if taken and (size > room or len(taken) == limit):
            return {name: taken, "next_offset": offset + len(taken)}
        taken.append(shown)
    return {name: taken, "next_offset": None}


def text_page(text: str, offset: int) -> Json:
    ends = range(offset + 1, offset + PAGE)
    end = offset + bisect.bisect_right(ends, PAGE, key=lambda end: size_of(text[offset:end]))
    return {"text": text[offset:end], "next_offset": end if end < len(text) else None}


def abridged(value: Any, room: int = PAGE) -> Any:
    """Cut long texts and collections ever shorter until the value fits."""
    shown, text, entries = value, _TEXT, _ENTRIES
    while size_of(shown) > room and entries:
        shown, text, entries = _cut(value, text, entries), max(text // 2, 200), entries // 2
    return shown


def _cut(value: Any, text: int, entries: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= text else f"{value[:text]}… ({len(value) - text} more characters)"
    if isinstance(value, list | tuple):
        items = list(cast("Iterable[Any]", value))
        rest = [f"… {len(items) - entries} more"] if len(items) > entries else []
        return [*(_cut(item, text, entries) for item in items[:entries]), *rest]
    if isinstance(value, dict):
        members = list(cast("Json", value).items())
        # A record keeps its fields. Only a map of many paths is this long.
        kept = members if len(members) <= 2 * _ENTRIES else members[:entries]
        more = {"…": f"{len(members) - len(kept)} more"} if len(kept) < len(members) else {}
        return {**{key: _cut(item, text, entries) for key, item in kept}, **more}
    return value
