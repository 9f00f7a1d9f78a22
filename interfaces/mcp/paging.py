"""Keeping a result small enough for a host's context. Whatever is left out, the result says so."""

import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

Json = Mapping[str, Any]

# In characters. Hosts cut a longer result short, or put it in a file.
PAGE = 24_000
_TEXT = 2_000
_ENTRIES = 30


def as_text(result: object) -> str:
    text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    # A lone surrogate, from a path that is not UTF-8, becomes its JSON escape.
    return text.encode(errors="backslashreplace").decode()


def page(name: str, items: Iterable[Any], offset: int, limit: int | None = None) -> Json:
    """Return a page of items: at least one, and as many more as fit."""
    taken: list[Any] = []
    size = 0
    for item in itertools.islice(items, offset, None):
        shown = item if len(as_text(item)) <= PAGE else abridged(item)
        size += len(as_text(shown)) + 1
        if taken and (size > PAGE or len(taken) == limit):
            return {name: taken, "next_offset": offset + len(taken)}
        taken.append(shown)
    return {name: taken, "next_offset": None}


def text_page(text: str, offset: int) -> Json:
    end = offset + PAGE
    return {"text": text[offset:end], "next_offset": end if end < len(text) else None}


def abridged(value: Any, room: int = PAGE) -> Any:
    """Cut long texts and collections ever shorter until the value fits."""
    shown, text, entries = value, _TEXT, _ENTRIES
    while len(as_text(shown)) > room and entries:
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
