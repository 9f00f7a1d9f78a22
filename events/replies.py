"""Replies as they were read."""

from typing import Literal

from .base import Value

Severity = Literal["C", "H", "M", "L"]
Verdict = Literal["GO", "CONDITIONAL", "NO-GO"]
Decision = Literal["APPROVE", "FEEDBACK", "ESCALATE"]
Reason = Literal["LOOP_DETECTED", "RECURRING_ISSUE", "AMBIGUITY", "SCOPE", "ARCHITECTURE", "LOW_CONFIDENCE"]
Grade = Literal["CRITICAL", "HIGH", "MEDIUM", "LOW"]
Stance = Literal["VETO", "SYNTHESIS", "ABSTAIN"]
Confidence = Literal["high", "medium", "low"]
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


class Assessment(Value):
    criterion: str
    status: str
    evidence: str = ""


class Concern(Value):
    """One problem with a chunk. `matches` is the earlier issue that the matcher takes it for."""

    id: str = ""
    description: str
    location: str = ""
    suggestion: str = ""
    kind: Literal["architectural", "functional", "style"] = "functional"
    key: str | None = None
    matches: str | None = None


class Judgement(Value):
    """A chunk reviewer's reply."""

    kind: Literal["judgement"] = "judgement"
    decision: Decision
    reason: Reason | None = None
    summary: str = ""
    category: str = ""
    confidence: Confidence | None = None
    criteria: tuple[Assessment, ...] = ()
    concerns: tuple[Concern, ...] = ()
    questions: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()


class FixItem(Value):
    title: str
    severity: Grade = "MEDIUM"
    path: str = ""
    rule: str = ""
    action: str = ""
    # At a revalidation, the request that it says is still open.
    id: str = ""


class Position(Value):
    """A committee member's reply. `repaid` names debts that no code can check."""

    kind: Literal["position"] = "position"
    position: Stance
    reason: str = ""
    fix_items: tuple[FixItem, ...] = ()
    compromise: str = ""
    repaid: tuple[str, ...] = ()
