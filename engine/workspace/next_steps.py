"""Commands for the user to type, in the folder that they are in."""

import os
import shlex
from collections.abc import Iterable

from .workspace import Workspace


def from_here(workspace: Workspace, path: str) -> str:
    return os.path.relpath(workspace.root / path, workspace.cwd)


def command_to_stage(workspace: Workspace, paths: Iterable[str]) -> str:
    return shlex.join(["git", "add", "--", *(from_here(workspace, path) for path in paths)])
