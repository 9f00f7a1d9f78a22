"""Adding to a JSON, JSONC or TOML file by insertion alone, so that its keys, comments and layout all stay.

The edited text is parsed again, and is used only if it means what it did plus the additions. No JSONC library
writes a file back with its comments, so the places are found here.
"""

import json
import re
import textwrap
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ....projections.state.run import Json

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*")


class Unmergeable(Exception):
    """The file has to be left to the user. The message says why."""


@dataclass(frozen=True)
class Addition:
    """A value to add at a path of keys. A list gains the items that it lacks, and any other value there stays."""

    keys: tuple[str, ...]
    value: Any


def snippet(path: str, additions: Sequence[Addition]) -> str:
    """Return the additions as a file of their own."""
    if path.endswith(".toml"):
        return "\n".join(map(_toml_table, additions))
    whole: Json = {}
    for addition in additions:
        whole = _with(whole, addition.keys, addition.value)
    return json.dumps(whole, indent=2) + "\n"


def merged(path: str, text: str, additions: Sequence[Addition]) -> str:
    """Return the text with the additions. Raises ValueError if it does not parse."""
    if not text.strip():
        return text + snippet(path, additions)
    parse, insert = (tomllib.loads, _append_table) if path.endswith(".toml") else (_parse_jsonc, _insert_json)
    data = parse(text)
    for addition in additions:
        wanted = _with(data, addition.keys, addition.value)
        if wanted != data:
            text = insert(text, addition)
            try:
                data = parse(text)
            except ValueError:
                data = None
            if data != wanted:
                raise Unmergeable(f"the way it writes {addition.keys[0]} cannot be added to")
    return text


def _with(data: Any, keys: Sequence[str], value: Any, place: str = "its content") -> Any:
    if keys:
        if not isinstance(data, dict):
            raise Unmergeable(f"{place} is not an object")
        members = cast("Json", data)
        key, *rest = keys
        return {**members, key: _with(members[key], rest, value, key) if key in members else _nested(rest, value)}
    if not isinstance(value, list):
        return data
    if not isinstance(data, list):
        raise Unmergeable(f"{place} is not a list")
    return [*cast("list[Any]", data), *(item for item in cast("list[Any]", value) if item not in data)]


def _nested(keys: Sequence[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _toml_table(addition: Addition) -> str:
    pairs = "".join(f"{key} = {json.dumps(value)}\n" for key, value in addition.value.items())
    return f"[{'.'.join(addition.keys)}]\n{pairs}"


def _append_table(text: str, addition: Addition) -> str:
    return text.removesuffix("\n") + "\n\n" + _toml_table(addition)


def _blanked(text: str, *patterns: re.Pattern[str]) -> str:
    """Replace the matches outside strings with spaces, so that every offset still holds."""
    for pattern in patterns:
        text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return text


def _parse_jsonc(text: str) -> Any:
    return json.loads(_blanked(text, _COMMENT, _TRAILING_COMMA))


def _members(plain: str, start: int) -> Iterator[tuple[str, int]]:
    """Yield each key of the object at `start`, and where its value starts."""
    position = start + 1
    while found := _KEY.match(plain, position):
        yield json.loads(found[1]), found.end()
        position = json.JSONDecoder().raw_decode(plain, found.end())[1]


def _insert_json(text: str, addition: Addition) -> str:
    plain = _blanked(text, _COMMENT, _TRAILING_COMMA)
    start, keys = plain.index("{"), addition.keys
    while keys and keys[0] in (members := dict(_members(plain, start))):
        start, keys = members[keys[0]], keys[1:]
    present, end = json.JSONDecoder().raw_decode(plain, start)
    step = _indent_at(plain, plain.find('"')) or "  "
    if keys:
        entry = f"{json.dumps(keys[0])}: {json.dumps(_nested(keys[1:], addition.value), indent=step)}"
    else:
        entry = ",\n".join(json.dumps(item) for item in addition.value if item not in present)
    outer = _indent_at(plain, start)
    close = end - 1
    # The comma follows the last value, and the new entry follows any comment on that value.
    last_value = len(_blanked(text, _COMMENT)[:close].rstrip())
    last_text = len(text[:close].rstrip())
    comma = "," if present and text[last_value - 1] != "," else ""
    ending = "" if "\n" in text[last_text:close] else f"\n{outer}"
    added = f"\n{textwrap.indent(entry, outer + step)}{ending}"
    return text[:last_value] + comma + text[last_value:last_text] + added + text[last_text:]


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 :]
    return line[: len(line) - len(line.lstrip(" \t"))]
