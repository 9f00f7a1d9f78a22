"""Which earlier issues a review takes up. They follow their file, through a rename too."""

import os
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from posixpath import basename

from ...events.files import Content
from ...events.loop import Issue
from ...events.policy import LoopPolicy
from ...projections.state.loop import scope_of
from ..core.session import Session
from ..store.blobs import Blobs
from ..workspace.files import is_under
from ..workspace.patches import lines_of
from .earlier_issues import EarlierIssues, Remembered

_ALIKE = 0.5


def carried_issues(
    session: Session, earlier: EarlierIssues, policy: LoopPolicy, content: Content
) -> Iterator[Remembered]:
    def is_gone(path: str) -> bool:
        return not os.path.lexists(session.workspace.root / path)

    def is_within(path: str) -> bool:
        return any(is_under(path, target) for target in policy.targets or (".",))

    def is_reviewed(path: str) -> bool:
        if path in content or path == scope_of(policy):
            return True
        return is_within(path) and any(is_under(file, path) for file in content)

    for each in earlier.on_paths(lambda path: is_reviewed(path) or is_gone(path)):
        issue = each.issue
        lasting = issue.status in ("open", "dismissed")
        if lasting and is_gone(issue.path) and (path := _new_name(session.store.blobs, issue, content)):
            moved = {"path": path, "location": issue.location.replace(issue.path, path, 1)}
            yield replace(each, issue=issue.model_copy(update={**moved, "revision": issue.revision + 1}))
        elif is_reviewed(issue.path) or is_within(issue.path):
            yield each


def _new_name(blobs: Blobs, issue: Issue, content: Content) -> str | None:
    """A file with the same content or, failing that, with the same name and half of the lines."""
    if same := [path for path, digest in content.items() if digest and digest == issue.digest]:
        return same[0]
    before = lines_of(blobs, issue.digest)
    for path, digest in content.items() if before else ():
        if digest and basename(path) == basename(issue.path):
            now = lines_of(blobs, digest) or []
            if SequenceMatcher(None, before or [], now).quick_ratio() >= _ALIKE:
                return path
    return None
