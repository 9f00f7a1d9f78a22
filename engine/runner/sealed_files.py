"""Markdown that is written from a run. A seal, the hash of the text, tells what relook wrote from what a person edited.

relook replaces only text whose seal holds, so an edit is never lost.
"""

import re
from contextlib import suppress

from ..core.session import Session
from ..support.text import digest_of, plain, rewritten
from ..workspace.workspace import Workspace

_SEALED_FILE = re.compile(r"(?s)(.*)\n<!-- relook run (\w+) (\w+) -->\n")


def sealed(text: str, run: str) -> bytes:
    """Return a whole file, with its seal."""
    return f"{text}\n<!-- relook run {run} {_seal(text)} -->\n".encode()


def can_be_written_again(session: Session, data: bytes) -> bool:
    """Return whether a file is unedited, and its run is in this store."""
    with suppress(ValueError):
        if (found := _SEALED_FILE.fullmatch(plain(data))) and found[3] == _seal(found[1]):
            return bool(session.store.runs.get(found[2]))
    return False


def write_section(workspace: Workspace, path: str, name: str, body: str) -> bool:
    """Keep one part of a file up to date, and return whether it changed. Raises ValueError if it is not text."""
    before = workspace.read(path)
    after = rewritten(before, lambda text: _with_section(text, name, body))
    if after != before:
        workspace.write(path, after)
    return after != before


def _with_section(text: str, name: str, body: str) -> str:
    start, section = f"<!-- relook {name} -->\n", f"{body}<!-- relook end {_seal(body)} -->\n"
    pattern = rf"^{re.escape(start)}((?:(?!<!-- relook ).*\n)*+)<!-- relook end (\w+) -->\n?"
    for found in re.finditer(pattern, text, re.M):
        if found[2] == _seal(found[1]):
            return text[: found.start()] + start + section + text[found.end() :]
    return start + section + (f"\n{text}" if text else "")


def _seal(body: str) -> str:
    return digest_of(body.encode())[:10]
