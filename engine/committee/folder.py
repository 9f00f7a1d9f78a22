"""A branch's folder under .filid/review."""

import re
from contextlib import suppress

from ...projections.committee_files import NAMES
from ...projections.words import unescaped
from ..session import Session
from ..store.locks import FileLock
from ..text import digest_of, plain
from ..workspace.files import TEMPORARY
from ..workspace.workspace import FILID, NO_CONVENTIONS, Workspace

REVIEWS = f"{FILID}/review"
_SEAL = re.compile(r"(?s)(.*)\n<!-- relook run (\w+) (\w+) -->\n")
_TITLE = re.compile(r"# .*? — (.*)")
_WHY = "relook made this folder for its records. Delete this file to turn on the checks of the fractal architecture.\n"


def normalized(branch: str | None) -> str:
    name = re.sub(r"[#@~^:?*\[\]\\]", "_", (branch or "detached").replace("/", "--")).strip(".-")
    return name.encode()[:200].decode(errors="ignore") or "branch"


def folder_for(session: Session, branch: str | None) -> str:
    """The second of two branches whose names give the same folder gets a suffix."""
    sql = "SELECT DISTINCT branch, subject FROM runs WHERE project = ? AND kind = 'committee'"
    taken = session.store.database.query(sql, session.project)
    if own := [folder for its_branch, folder in taken if its_branch == (branch or "")]:
        return own[0]
    folder = f"{REVIEWS}/{normalized(branch)}"
    title = _TITLE.match((session.workspace.read(f"{folder}/session.md") or b"").decode(errors="replace"))
    other = (
        title
        and branch
        and unescaped(title[1].strip()) != branch
        and normalized(unescaped(title[1].strip())) == normalized(branch)
    )
    clash = other or any(each.lower() == folder.lower() for _, each in taken)
    return f"{folder}-{digest_of((branch or '').encode())[:6]}" if clash else folder


def make_room(workspace: Workspace) -> None:
    """A `.filid` folder turns the conventions on, which relook's own records must not do."""
    with FileLock(workspace.worktree_local / "filid.lock"):
        if not (workspace.root / FILID).exists():
            # So that no crash can leave the folder without the file.
            workspace.write(NO_CONVENTIONS.replace(FILID, FILID + TEMPORARY), _WHY.encode())
            (workspace.root / (FILID + TEMPORARY)).rename(workspace.root / FILID)


def write_folder(session: Session, folder: str, run: str, files: dict[str, str]) -> list[str]:
    """Leaves just these files, and returns the paths that it wrote. What the store cannot give back is kept."""
    workspace, written, kept = session.workspace, list[str](), list[str]()
    for name in (f"{each}.md" for each in NAMES):
        path, text = f"{folder}/{name}", files.get(name)
        wanted = text and f"{text}\n<!-- relook run {run} {_hash(text)} -->\n".encode()
        present = workspace.read(path)
        if present == wanted:
            continue
        make_room(workspace)
        if present is not None and not _is_ours(session, present):
            workspace.write(f"{folder}/history/{name.removesuffix('.md')}.{digest_of(present)[:8]}.md", present)
            kept.append(name)
        workspace.write(path, wanted or None)
        written += [path] if wanted else []
    if kept:
        session.warn(f"{', '.join(kept)}: edited, or with no run behind it, and so moved to {folder}/history")
    return written


def _is_ours(session: Session, data: bytes) -> bool:
    with suppress(ValueError):
        if (seal := _SEAL.fullmatch(plain(data))) and seal[3] == _hash(seal[1]):
            return bool(session.store.runs("stream = ?", seal[2]))
    return False


def _hash(text: str) -> str:
    return digest_of(text.encode())[:10]
