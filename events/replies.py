"""Replies as they were read."""

from typing import Literal

from .base import Value

Severity = Literal["C", "H", "M", "L"]
Verdict = Literal["GO", "CONDITIONAL", "NO-GO"]
SEVERITIES: tuple[Severity, ...] = ("C", "H", "M", "L")


class Report(Value):
    """One problem, as one reviewer put it."""

    severity: Severity
    description: str
    location: str = ""
    marker: Literal["dup", "still"] | None = None
    marked_id: str | None = None
    # A tool's own fingerprint. Two reports that both have one are the same problem exactly when it is equal.
    key: str | None = None
    # The fields below are relook's findings about the report, not the reviewer's words.
    path: str | None = None
    verified: bool = False
    matches: str | None = None


class Review(Value):
    kind: Literal["review"] = "review"
    verdict: Verdict
    reports: tuple[Report, ...] = ()


class FixNote(Value):
    id: str
    status: Literal["fixed", "rejected", "cannot_fix", "remaining"]
    note: str = ""


class FixSummary(Value):
    kind: Literal["fix"] = "fix"
    notes: tuple[FixNote, ...] = ()
