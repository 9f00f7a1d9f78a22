"""Which of a repository's commands the user has allowed. Cloning a repository must not be enough to run its code."""

import json
from collections.abc import Iterable, Sequence

from ..support.text import digest_of
from .files import write_file
from .workspace import Workspace


class Permits:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.local / "allowed"

    def allows(self, command: Sequence[str]) -> bool:
        return (self._folder / _hash(command)).exists()

    def allow(self, commands: Iterable[Sequence[str]], note: str) -> None:
        for command in commands:
            write_file(self._folder / _hash(command), note.encode())


def _hash(command: Sequence[str]) -> str:
    return digest_of(json.dumps(list(command)).encode())
