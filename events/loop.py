"""Events of the review loop."""

from typing import Literal

from .base import Blob, Closing, Conclusion, Observation
from .context import Context
from .files import Content, FileChange, Part, Skipped, Step, View
from .issues import Issue
from .replies import Severity
from .run import Actor

Action = Literal["FIX", "DONE", "CONFIRM", "FAILED"]


class HistoryRecalled(Observation):
    """What earlier runs left on these files, and what their fixers did."""

    issues: tuple[Issue, ...]
    earlier_fixes: tuple[str, ...]


class ContentCaptured(Observation):
    content: Content
    skipped: tuple[Skipped, ...]
    lines: int
    parts: tuple[Part, ...]
    taken_out: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    # The files whose content is git's and not the disk's: outside a sparse checkout, staged, or in a commit.
    away: tuple[str, ...] = ()
    # A persona that has no view is shown `parts`.
    views: tuple[View, ...] = ()
    # Advisory issues whose file was edited, but nowhere near their lines.
    untouched: tuple[str, ...] = ()
    context: Context | None = None


class GateChecked(Observation):
    gate: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    output: Blob | None = None
    seconds: float = 0
    # Reviewed files that running it changed.
    edited: tuple[str, ...] = ()


class RepliesCollated(Closing):
    """The matcher's groups, as (task, index of the report), and the first free ID number."""

    matcher: int
    groups: tuple[tuple[tuple[str, int], ...], ...]
    next_number: int


class PatchRecorded(Observation):
    """What one call of the fixer did. `refused` edits are to protected files, and `later` ones may be the user's."""

    task: str
    changes: tuple[FileChange, ...]
    refused: tuple[FileChange, ...] = ()
    later: tuple[FileChange, ...] = ()
    # Then the fixer's edits cannot be told from a merge's or a commit's.
    head_moved: bool = False


class FilesRestored(Observation):
    paths: tuple[str, ...]


class IssueDismissed(Observation):
    """Recorded in the folder's ledger, and in each run that has the issue open."""

    by: Actor
    branch: str | None
    type: str
    issue: Issue
    reason: str


class OperatorReplied(Observation):
    """Recorded in the ledger of the issue's folder. `issue` is its identity."""

    by: Actor
    issue: str
    text: str


class IssueCarried(Conclusion):
    id: str


class GatesEnded(Conclusion):
    passed: int
    total: int


class IterationCutShort(Conclusion):
    objectors: tuple[str, ...]


class IssueRaised(Conclusion):
    issue: Issue


class IssueRepeated(Conclusion):
    """A report of a known issue. It reopens one that was claimed or closed."""

    id: str
    severity: Severity
    by: tuple[str, ...]
    location: str
    path: str | None
    reopened: bool
    new: bool


class ReportDiscarded(Conclusion):
    id: str
    by: str
    description: str
    because: Literal["fixed", "dismissed"]


class ClaimMade(Conclusion):
    id: str
    claim: Literal["fixed", "rejected"]
    by: Literal["fixer", "hand"]
    note: str = ""
    fix: tuple[FileChange, ...] = ()


class ClaimUpheld(Conclusion):
    """Some of the reporters have checked a claim, and others have yet to."""

    id: str
    by: tuple[str, ...]


class IssueFixed(Conclusion):
    id: str
    note: str = ""
    fix: tuple[FileChange, ...] = ()
    confirmed_by: tuple[str, ...] = ()


class IssueRejected(Conclusion):
    id: str
    note: str = ""
    confirmed_by: tuple[str, ...] = ()


class IssueLeftOpen(Conclusion):
    id: str
    because: Literal["cannot_fix", "remaining", "void"]
    note: str


class ReportsJudged(Conclusion):
    pass


class IterationEnded(Conclusion):
    iteration: int
    complete: bool
    open: dict[Severity, int]
    action: Action


class FixRequested(Conclusion):
    issues: tuple[str, ...]
    oversized: bool


class FixEnded(Conclusion):
    pass
