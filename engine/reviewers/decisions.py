"""When a reviewer's trust rises or falls."""

from ...events import reviewer as ev
from ...events.base import Event
from ...events.reviewer import LEVELS
from ...projections.state.reviewer import ReviewerState


def conclude(state: ReviewerState) -> list[Event]:
    claimed = LEVELS.index(state.claimed)
    if state.grant:
        return [ev.Promoted(cause="forced" if state.grant.forced else "operator")]
    if state.pending_bad_mark and state.rank > _after_a_bad_mark(state):
        return [ev.Demoted(cause="bad_mark")]
    if claimed < state.rank:
        return [ev.Demoted(cause="metadata")]
    if claimed > state.rank and (state.eligible_for or LEVELS.index(state.forced) > state.rank):
        return [ev.Promoted(cause="metadata")]
    if state.profile.auto_promote and state.eligible_for:
        return [ev.Promoted(cause="automatic")]
    return []


def _after_a_bad_mark(state: ReviewerState) -> int:
    assert state.pending_bad_mark
    entry, level = state.pending_bad_mark
    return max(min(state.earned, LEVELS.index(level) - (entry.decision == "APPROVE")), 0)
