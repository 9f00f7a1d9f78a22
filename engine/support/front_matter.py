"""Markdown with YAML at its top, as people save it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from .safe_yaml import load_yaml

_FRONT = re.compile(
    r"(?:\w[^\n:]*+\n(?:=++[ \t]*+\n|(?=\n*+---[ \t]*+\n[\w-]+ *:)))?"
    r"(?:[ \t]*+(?:#[^\n]*+|(?><!--.*?-->)[ \t]*+)?\n){0,8}?"
    r"---[ \t]*+\n(?P<head>(?:.*?\n)??)(?:---|\.\.\.)[ \t]*+(?:\n|\Z)",
    re.S,
)
_FIELD = re.compile(r"^(?P<key>[\w-]+) *:.*\n(?:(?![\w-]+ *:|#).*\n)*+", re.M)


@dataclass(frozen=True)
class Page:
    """A Markdown file's front matter and body. Keys are in lower case, and every scalar is a string."""

    fields: dict[str, Any]
    body: str
    # Where the YAML stands in the text.
    span: tuple[int, int] | None


def read_page(text: str, lenient: bool = False) -> Page:
    """Parse text whose lines end in \\n. Broken YAML raises ValueError or, if `lenient`, is read field by field."""
    found = _FRONT.match(text)
    if not found or not _FIELD.search(found["head"]):
        return Page({}, text, None)
    try:
        fields = mapping("\n" * text.count("\n", 0, found.start("head")) + found["head"])
    except ValueError:
        if not lenient:
            raise
        fields = {field["key"].lower(): _value(field[0]) for field in _FIELD.finditer(found["head"])}
    return Page(fields, text[found.end() :], found.span("head"))


def mapping(text: str) -> dict[str, Any]:
    loaded = load_yaml(text, as_text=True) or dict[str, Any]()
    if not isinstance(loaded, dict):
        raise ValueError("its top level is not a mapping")
    return {key.lower(): value for key, value in cast("dict[str, Any]", loaded).items()}


def given(value: object) -> str | None:
    """Return a scalar's text, or None if it is one of YAML's words for nothing."""
    return value.strip() if isinstance(value, str) and value.strip().lower() not in ("", "null", "~", "none") else None


def without(head: str, keys: tuple[str, ...]) -> str:
    return _FIELD.sub(lambda field: "" if field["key"].lower() in keys else field[0], head)


def _value(field: str) -> object:
    with suppress(ValueError):
        return next(iter(mapping(field).values()))
    return field.partition(":")[2].strip().strip("\"'")
