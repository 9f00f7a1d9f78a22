"""`import`: finding what relook can take in under the paths that the user names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...projections.run import Json
from ..errors import RelookError
from ..reviewer.importing import import_reviewer, shelves
from ..session import Session
from ..workspace.workspace import is_litter


def import_paths(session: Session, names: Sequence[str | Path]) -> Json:
    paths = [(session.workspace.cwd / name).resolve() for name in names]
    for name, path in zip(names, paths, strict=True):
        if not path.exists():
            raise RelookError("missing_target", f"there is no file or folder {str(name)!r}. Check the path.")
    imported = [each for path in paths for each in _import(session, path)]
    if not imported:
        way_out = "Name a reviewer's folder or decision log."
        raise RelookError("nothing_to_import", f"there is nothing to import in {', '.join(map(str, names))}. {way_out}")
    problems = [problem for each in imported for problem in each.pop("problems")]
    for problem in problems:
        problem["path"] = os.path.relpath(problem["path"], session.workspace.cwd)
    return {"imported": imported, "problems": problems}


def _import(session: Session, path: Path) -> Iterator[Json]:
    found = [import_reviewer(session, *each) for each in shelves(path)]
    yield from found
    for inner in sorted(path.iterdir()) if path.is_dir() and not found else ():
        if not inner.is_symlink() and not is_litter(f"{inner.name}/"):
            yield from _import(session, inner)
