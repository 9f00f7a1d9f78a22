"""The fields of a reply, in the many ways that models fill them in."""

import re
from typing import cast

_NOTHING = re.compile(r"\W*+(?:none|null|nil|n/a|no issues?)?(?: found)?\W*+", re.I)
PLACEHOLDER = re.compile(r"<[^<>]*>|\.\.\.|…")


def says_nothing(value: object) -> bool:
    return isinstance(value, str) and _NOTHING.fullmatch(value) is not None


def text_of(fields: dict[str, object], *keys: str) -> str:
    """The first of `keys` that has a value."""
    value = next((fields[key] for key in keys if fields.get(key)), "")
    if isinstance(value, list):
        return ", ".join(map(str, cast(list[object], value)))
    return value.strip() if isinstance(value, str) else ""


def location_of(fields: dict[str, object]) -> str:
    place = fields.get("location") or fields.get("loc")
    if isinstance(place, dict):
        fields = cast(dict[str, object], place)
    path, line = text_of(fields, "location", "loc", "file", "path"), text_of(fields, "line", "lines")
    if says_nothing(path):
        return ""
    return f"{path}:{line}" if line[:1].isdigit() and not re.search(r":\d", path) else path


def items_of(value: object) -> list[object]:
    """A list, one item in place of a list, or a word for none."""
    items = cast(list[object], value) if isinstance(value, list) else [value]
    return [item for item in items if item and not says_nothing(item)]


def word_of(value: object) -> str:
    """In capitals, without the markup around it."""
    return "_".join(re.findall(r"[^\W_]+", value.upper())) if isinstance(value, str) else ""


def is_choice(value: object) -> bool:
    """Whether it is the prompt's list of what may be chosen."""
    return isinstance(value, str) and (value.count("|") > 1 or PLACEHOLDER.fullmatch(value) is not None)


def mapping_of(value: object) -> dict[str, object]:
    return cast(dict[str, object], value) if isinstance(value, dict) else {}
