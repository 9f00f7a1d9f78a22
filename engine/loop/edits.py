"""A fixer with no tools answers with edits. relook checks them all, then applies all or none."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ..agents.drivers.output import Json
from ..agents.reading import MOST_OBJECTS, Unreadable, excerpt, require_at_most
from ..support.errors import RelookError
from ..support.text import encoding_of
from ..workspace.workspace import Workspace

EDITS_FORMAT = """## Your reply

You have no tools: relook applies your edits for you. Reply with this JSON and nothing else, with each issue in exactly
one of the first four lists, and [] for a list that is empty. An issue that needs no edit, because it is mistaken or
already resolved, belongs under rejected: "fixed" with no edit is void.

An edit replaces "old" with "new". Copy "old" from the file exactly, with its whitespace,
and make it long enough to occur only once. An empty "old" creates a new file. Edits apply in order, and if one of them
cannot be applied, none is.

```json
{
  "fixed": [{"id": "<ID>", "desc": "<what you changed>"}],
  "rejected": [{"id": "<ID>", "reason": "<the evidence against it>"}],
  "cannot_fix": [{"id": "<ID>", "reason": "<what a person has to decide or supply>"}],
  "remaining": [{"id": "<ID>", "reason": "<why it was not reached>"}],
  "edits": [{"path": "<path>", "old": "<the text as it is>", "new": "<the text as it should be>"}]
}
```"""

_THOUGHTS = re.compile(r"\s*<(think|thinking|thought|reasoning)>.*?</\1>|.*?^</think>$", re.I | re.S | re.M)
_OBJECT = re.compile(r'\{\s*+"')
_EDITS_KEY = re.compile(r"""\bedits["']?\s*:""", re.I)
# Python would write these back in the machine's own byte order.
_BIG_ENDIAN = {"utf-16": codecs.BOM_UTF16_BE, "utf-32": codecs.BOM_UTF32_BE}


class _Edit(NamedTuple):
    path: str
    old: str
    new: str


def apply_edits(workspace: Workspace, reply: str, editable: Callable[[str], bool]) -> None:
    """Raises Unreadable, and then no file has changed. `editable` gets normalised paths from the project's root."""
    before: dict[str, bytes | None] = {}
    after: dict[str, bytes] = {}
    for number, edit in enumerate(_read_edits(reply), 1):
        try:
            path = _checked_path(workspace, edit.path, editable)
            if path not in before:
                before[path] = workspace.read(path)
            after[path] = _edited(after.get(path, before[path]), edit)
        except (Unreadable, RelookError) as error:
            raise Unreadable(f"no edit was applied: in edit {number}, to {excerpt(edit.path)}, {error}") from None
    _write_all(workspace, before, after)


def _read_edits(reply: str) -> list[_Edit]:
    thoughts = _THOUGHTS.match(reply)
    text = reply[thoughts.end() :] if thoughts else reply
    lists = [each["edits"] for each in _objects(text) if "edits" in each.mapping]
    if not lists and not _EDITS_KEY.search(text):
        return []
    if not lists or not isinstance(lists[0].value, list):
        raise Unreadable('"edits" is not a list in a valid JSON object')
    if any(other != lists[0] for other in lists):
        raise Unreadable("the reply has more than one list of edits")
    entries = [[entry[key].value for key in _Edit._fields] for entry in lists[0].members]
    if not all(isinstance(value, str) for entry in entries for value in entry):
        raise Unreadable('each edit needs the strings "path", "old" and "new"')
    return [_Edit(*map(str, entry)) for entry in entries]


def _objects(text: str) -> Iterator[Json]:
    """The outermost JSON objects. The reader of replies will not do, since it tidies whitespace away."""
    decoder, at, tries = json.JSONDecoder(strict=False), 0, 0
    while opening := _OBJECT.search(text, at):
        require_at_most(MOST_OBJECTS, tries := tries + 1, "separate objects")
        try:
            value, at = decoder.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            at = max(error.pos, opening.end())
        except (ValueError, RecursionError):
            return
        else:
            yield Json(value)


def _checked_path(workspace: Workspace, name: str, editable: Callable[[str], bool]) -> str:
    path = PurePosixPath(name).as_posix()
    if not name.isprintable() or path.startswith("/") or ".." in path.split("/"):
        raise Unreadable("the path is not a plain one from the project's root")
    file = workspace.root / path
    # Unlike pathlib's, these do not raise on a loop of links or a name that is too long.
    if os.path.realpath(file) != str(file) or any(map(os.path.islink, (file, *file.parents))):
        raise Unreadable("the path leads through a link")
    if not workspace.holds(path) or not editable(path):
        raise Unreadable("that file may not be edited")
    if os.path.lexists(file) and not file.is_file():
        raise Unreadable("the path is not that of a file")
    return path


def _edited(data: bytes | None, edit: _Edit) -> bytes:
    if data is None and edit.old:
        raise Unreadable("there is no such file")
    if data is not None and not edit.old:
        raise Unreadable('"old" is empty although the file exists')
    encoding = encoding_of(data or b"")
    if encoding is None:
        raise Unreadable("the file is not text")
    text = _replaced(data.decode(encoding), edit) if data is not None else edit.new
    try:
        if data and (mark := _BIG_ENDIAN.get(encoding)) and data.startswith(mark):
            return mark + text.encode(f"{encoding}-be")
        return text.encode(encoding)
    except UnicodeEncodeError:
        raise Unreadable(f'"new" has a character that the file\'s encoding, {encoding}, lacks') from None


def _replaced(text: str, edit: _Edit) -> str:
    """The model is shown lines without their ends, so its line end stands for either kind."""
    pattern = re.compile(r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(r"\r?\n", edit.old))))
    found = pattern.search(text)
    if not found:
        raise Unreadable(f'"old" ({excerpt(edit.old)}) is not in the file; copy it exactly')
    if pattern.search(text, found.start() + 1):
        raise Unreadable(f'"old" ({excerpt(edit.old)}) occurs more than once; add the text around it')
    ends = re.findall(r"\r?\n", text[found.start() :])[:1] or re.findall(r"\r?\n", text)[-1:] or ["\n"]
    return text[: found.start()] + re.sub(r"\r?\n", ends[0], edit.new) + text[found.end() :]


def _write_all(workspace: Workspace, before: dict[str, bytes | None], after: dict[str, bytes]) -> None:
    written: list[str] = []
    try:
        for path, data in after.items():
            workspace.write(path, data)
            written.append(path)
    except RelookError as error:
        for path in written:
            workspace.write(path, before[path])
        raise Unreadable(f"no edit was applied: {error}") from None
