"""The `.filid` folder, which holds a committee's reports and the debts."""

from ..store.locks import FileLock
from ..support.text import digest_of
from .files import TEMPORARY
from .workspace import FILID, NO_CONVENTIONS, Workspace

DEBTS = f"{FILID}/debt"
_WHY = "relook made this folder for its records. Delete this file to turn on the checks of the fractal architecture.\n"


def make_room(workspace: Workspace, to_commit: bool = False) -> None:
    """Create `.filid` with a marker file, since a bare one would turn the conventions on."""
    with FileLock(workspace.worktree_local / "filid.lock"):
        if not (workspace.root / FILID).exists():
            # So that no crash can leave the folder without the file.
            workspace.write(NO_CONVENTIONS.replace(FILID, FILID + TEMPORARY), _WHY.encode())
            (workspace.root / (FILID + TEMPORARY)).rename(workspace.root / FILID)
        if to_commit and workspace.read(NO_CONVENTIONS) and workspace.read(f"{FILID}/.gitignore") is None:
            # With local records git ignores that file, but a committed debt must not arrive without it.
            workspace.write(f"{FILID}/.gitignore", b"!/no-conventions\n")


def debt_key(path: str, problem: str) -> str:
    """Return the part of a debt's ID, and so of its file's name, that tells which problem was deferred."""
    return digest_of(f"{path}\n{problem}".encode())[:6]
