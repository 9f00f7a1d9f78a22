"""Which files an agent may use through relook."""

import os
from pathlib import Path

from ..support.text import decode, one_line
from ..workspace.workspace import is_credential
from .contract import CallFailed

_LARGEST_FILE = 4 << 20
NOT_TEXT = f"that is not a text file of at most {_LARGEST_FILE >> 20} MB"


class Refused(Exception):
    """A request that is not granted. The agent is told why, and goes on."""


def project_path(root: Path, path: str) -> Path:
    """Return the real place of a path that an agent named. One that is outside the project ends the call."""
    root = root.resolve()
    try:
        real = Path(os.path.realpath(root / path))
    except ValueError as error:
        raise Refused("that is not a path") from error
    if not real.is_relative_to(root):
        raise CallFailed(
            "forbidden",
            f"the agent asked for {one_line(path, 200)}, which leads outside the project, and was stopped. "
            "Look in the reviewed text for what sent it there.",
        )
    inside = real.relative_to(root).as_posix()
    # In lower case, since a file system may ignore case.
    if {".git", ".relook"}.intersection(inside.lower().split("/")):
        raise Refused("git's and relook's own files are held back")
    if is_credential(inside) or is_credential(path):
        raise Refused("it may hold credentials, and is held back")
    return real


def text_in(file: Path) -> str:
    """Return the text of a file that an agent asked for, or raise Refused."""
    text = decode(file.read_bytes()) if file.is_file() and file.stat().st_size <= _LARGEST_FILE else None
    if text is None:
        raise Refused(NOT_TEXT)
    return text
