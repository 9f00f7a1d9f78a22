"""Adding to a JSON, JSONC or TOML file by insertion alone, so that its keys, comments and layout all stay.

The edited text is parsed again, and is used only if it means what it did plus the additions.
"""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from ....projections.state.run import Json
from ...support.jsonc import blanked, nested, with_value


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
        return {**members, key: _with(members[key], rest, value, key) if key in members else nested(rest, value)}
    if not isinstance(value, list):
        return data
    if not isinstance(data, list):
        raise Unmergeable(f"{place} is not a list")
    return [*cast("list[Any]", data), *(item for item in cast("list[Any]", value) if item not in data)]


def _toml_table(addition: Addition) -> str:
    pairs = "".join(f"{key} = {json.dumps(value)}\n" for key, value in addition.value.items())
    return f"[{'.'.join(addition.keys)}]\n{pairs}"


def _append_table(text: str, addition: Addition) -> str:
    return text.removesuffix("\n") + "\n\n" + _toml_table(addition)


def _parse_jsonc(text: str) -> Any:
    return json.loads(blanked(text))


def _insert_json(text: str, addition: Addition) -> str:
    return with_value(text, addition.keys, addition.value)
