"""Taking in reviewers that another tool, or another checkout, kept."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...projections.run import Json
from ..session import Session
from ..text import plain
from ..workspace.workspace import REVIEWERS_FOLDER
from .desk import Desk
from .layouts import FILES, LOG
from .shelf import EXAMPLES, NAME, PROMPT, Shelf


def shelves(path: Path) -> Iterator[tuple[Path, Shelf]]:
    """With the reviewer's folder. `path` is that, one that holds several, or a part of one."""
    if path.is_file() and path.suffix.lower() == ".md" and path.parent.name.lower() == FILES:
        shelf = Shelf()
        shelf.add(f"{FILES}/{path.name}", path)
        yield path.parent.parent, shelf
    elif path.is_file() and re.search(r"decision.?log.*\.md$", path.name, re.I):
        shelf = Shelf()
        shelf.add(LOG, path)
        yield path.parent, shelf
    elif path.is_dir():
        folder = path.parent if path.name.lower() == FILES else path
        shelf = Shelf.of(folder)
        if {*shelf.files, *dict(shelf.problems)} - {PROMPT, EXAMPLES}:
            yield folder, shelf


def import_reviewer(session: Session, folder: Path, shelf: Shelf) -> Json:
    desk = Desk(session, _name(session, folder, shelf))
    at_home = folder == session.workspace.root / desk.folder
    before = _counts(desk)
    if at_home:
        shelf = desk.read()
    else:
        desk.take_in(shelf, at_home=False)
    added = {key: count - before[key] for key, count in _counts(desk).items()}
    problems = [{"path": str(folder / name), "cause": cause} for name, cause in dict.fromkeys(shelf.problems)]
    return {"kind": "reviewer", "name": desk.name, "added": added, "problems": problems}


def _counts(desk: Desk) -> dict[str, int]:
    decisions = desk.state.decisions.values()
    return {"decisions": len(decisions), "marks": sum(len(each.marks) for each in decisions)}


def _name(session: Session, folder: Path, shelf: Shelf) -> str:
    """In this project the folder names it. Elsewhere its own files do."""
    at_home = folder.parent == session.workspace.root / REVIEWERS_FOLDER
    metadata = shelf.metadata()
    title = re.search(r"^# Decision Log: *(\S+)", plain(shelf.files.get(LOG, b"")), re.M | re.I)
    names = [folder.name if at_home else None, metadata and metadata[0], title and title[1], folder.name]
    return next((name for name in names if name and NAME.fullmatch(name)), "baseline")
