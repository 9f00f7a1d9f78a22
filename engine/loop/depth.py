"""How deep a review goes, by the risk of the change."""

from collections.abc import Sequence

from ...events.policy import Depth, Risk
from ..workspace.change import ChangedFile, names_of
from ..workspace.workspace import Workspace
from .manifests import is_manifest, new_dependencies
from .risk import sensitive_words

MAX_ITERATIONS: dict[Depth, int] = {"light": 3, "standard": 5, "deep": 10}


def depth_for(score: int) -> Depth:
    return "deep" if score >= 8 else "standard" if score >= 4 else "light"


def measure(workspace: Workspace, files: Sequence[ChangedFile]) -> Risk:
    """Score a change's risk. A file that is only named to reviewers adds no lines."""
    changed = [file for file in files if not workspace.is_own(file.step.path)]
    lines = [
        line
        for file in changed
        for edit in file.edits
        for line in (*(file.old[at] for at in edit.removed), *(file.new[at] for at in edit.added))
    ]
    paths = names_of(file.step for file in changed)
    sensitive = sensitive_words("", lines).union(*(sensitive_words(path, ()) for path in paths))
    dependencies: set[str] = set()
    for file in (file for file in changed if is_manifest(file.step.path)):
        dependencies |= new_dependencies(file.step.path, "\n".join(file.old) or None, "\n".join(file.new) or None)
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
