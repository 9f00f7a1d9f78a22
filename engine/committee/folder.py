"""A branch's folder under .filid/review."""

import re
from contextlib import suppress

from ...projections.reports.committee_files import NAMES
from ...projections.words import unescaped
from ..core.session import Session
from ..support.text import digest_of, plain
from ..workspace.filid import make_room
from ..workspace.workspace import FILID

REVIEWS = f"{FILID}/review"
_SEAL = re.compile(r"(?s)(.*)\n<!-- relook run (\w+) (\w+) -->\n")
_TITLE = re.compile(r"# .*? — (.*)")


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
