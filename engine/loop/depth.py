"""How deep a review goes, by the risk of the change."""

from collections.abc import Iterable

from ...events.policy import Base, Depth, Risk
from ..support.text import decode, split_lines
from ..workspace.change import changed_paths
from ..workspace.workspace import Workspace
from .manifests import is_manifest, new_dependencies
from .risk import sensitive_words

MAX_ITERATIONS: dict[Depth, int] = {"light": 3, "standard": 5, "deep": 10}
_LARGEST = 20_000_000


def depth_for(score: int) -> Depth:
    return "deep" if score >= 8 else "standard" if score >= 4 else "light"


def measure(workspace: Workspace, base: Base | None, targets: Iterable[str]) -> Risk:
    """With no base, the files of the target count as added."""
    git = workspace.git
    paths = [path for path in (changed_paths(workspace, base) if base else targets) if not workspace.is_own(path)]
    added = set(paths) & set(workspace.untracked()) if base else set(paths)
    changed = [_lines(workspace, path) for path in added]
    if git and base:
        changed += _tracked_changes(workspace, base)
    lines = [line for file in changed for line in file]
    sensitive = sensitive_words("", lines).union(*(sensitive_words(path, ()) for path in paths))
    dependencies: set[str] = set()
    for path in filter(is_manifest, paths):
        before, after = git.file_at(base.commit, path) if git and base else None, workspace.read(path)
        dependencies |= new_dependencies(path, decode(before) if before else None, decode(after) if after else None)
    score = _band(len(lines), 100, 500) + _band(len(changed), 3, 10) + 3 * bool(sensitive) + 2 * bool(dependencies)
    return Risk(
        score=score,
        lines=len(lines),
        files=len(changed),
        sensitive=tuple(sorted(sensitive)),
        new_dependencies=tuple(sorted(dependencies)),
    )


def _band(amount: int, medium: int, large: int) -> int:
    return 3 if amount > large else 2 if amount > medium else 1


def _lines(workspace: Workspace, path: str) -> list[str]:
    file = workspace.root / path
    small = file.is_file() and file.stat().st_size <= _LARGEST
    return split_lines(decode(workspace.read(path) or b"") or "") if small else []


def _tracked_changes(workspace: Workspace, base: Base) -> list[list[str]]:
    """For each file, the lines that were added or removed."""
    assert workspace.git
    own = [f":(exclude,literal){path}" for path in workspace.git.changed(base.commit) if workspace.is_own(path)]
    patch = workspace.git.diff(base.commit, "--patch", "--unified=0", "--find-renames", paths=own)
    files = f"\n{patch.decode(errors='replace')}".split("\ndiff --git ")[1:]
    return [
        [line[1:] for line in file.partition("\n@@")[2].split("\n")[1:] if line[:1] in ("+", "-")] for file in files
    ]
