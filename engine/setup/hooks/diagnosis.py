"""Whether the git hooks are installed, and work."""

import os
import subprocess
from collections.abc import Iterator

from ....projections.words import counted, listed
from ...background.findings import findings
from ...background.queue import Queue
from ...core.session import Session
from ...workspace.files import is_executable
from . import scripts
from .folder import HookFolder

_AGAIN = "`relook init --hooks`"


def diagnose(session: Session) -> Iterator[tuple[str, str, str]]:
    if session.workspace.git is None:
        return
    folder = HookFolder(session.workspace)
    if not folder.launcher.exists():
        yield "hooks", "ok", f"not installed; with {_AGAIN}, each commit is reviewed and a push is gated"
        return
    manager = folder.manager()
    names = [name for name in scripts.NAMES if (manager, name) != ("pre-commit", "post-applypatch")]
    idle = [name for name in names if not (is_executable(folder.path / name) and folder.calls_relook(name, manager))]
    if not _starts(folder):
        yield "hooks", "problem", f"{folder.shown(folder.launcher)} cannot start relook. Run {_AGAIN} again."
    elif idle:
        yield "hooks", "problem", f"git does not call relook in {listed(idle)}. Run {_AGAIN}, and add what it prints."
    else:
        yield "hooks", "ok", f"installed in {folder.shown(folder.path)}"
    if waiting := Queue(session.workspace).waiting():
        yield "hooks", "ok", f"{counted(len(waiting), 'commit')} queued or under review"
    for item in findings(session).values():
        if item["outcome"] == "not_started":
            yield "hooks", "warning", f"the review of {item['commit'][:12]} could not start: {item['detail']}"


def _starts(folder: HookFolder) -> bool:
    try:
        env = {**os.environ, "PATH": ""}
        return not subprocess.run([folder.launcher, "--version"], env=env, capture_output=True, timeout=60).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False
