"""A part of a Markdown file that relook keeps up to date. All else in the file stays, and so does an edited part."""

import re

from ..support.text import digest_of, rewritten
from .workspace import Workspace


def write_section(workspace: Workspace, path: str, name: str, body: str) -> bool:
    """Returns whether the file changed. Raises ValueError if it is not text."""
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
