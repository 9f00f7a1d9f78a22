"""What is alike in every round of questions to agents: when it closes, and how it fails."""

from collections.abc import Sequence

from ...events.run import RunFailed
from ...projections.state.run import RunState
from ...projections.words import listed
from .budget import affordable
from .tasks import CLOSE_ROUND, ExpectedReply, Work


def round_work(state: RunState, expected: Sequence[ExpectedReply]) -> list[Work]:
    """Ask whoever is due and can be paid for, and close the round once nobody is."""
    due = affordable(state, [each.task() for each in expected if each.status == "due"])
    return [*due] if due or state.running else [CLOSE_ROUND]


def unasked(expected: Sequence[ExpectedReply]) -> list[str]:
    return [each.agent for each in expected if each.status == "due"]


def unanswered(expected: Sequence[ExpectedReply]) -> list[str]:
    """Return, for each reply that is missing, whose it is and why."""
    return [each.failure() for each in expected if each.status != "answered"]


def incomplete(missing: Sequence[str]) -> RunFailed:
    return RunFailed(reason="incomplete", detail="no readable answer from " + "; ".join(missing))


def disturbed(paths: Sequence[str], causes: str = "") -> RunFailed:
    return RunFailed(reason="files_changed", detail=f"changed under review: {listed(paths)}{causes}")
