"""The review loop's machine.

relook rests only in `capturing`, `reviewing` and `fixing`, where it waits for the world, and in the states that are
named after outcomes. `opening`, `judging` and `resuming` are left in the commit that enters them: there the
conclusions are drawn from what was just observed.
"""

from ...events import loop, run
from ..core.machine import AFTERWARDS, ANY, SAME, Machine

_JUDGEMENTS = (loop.IssueRaised, loop.IssueRepeated, loop.ReportDiscarded, loop.ClaimUpheld, loop.ReportsJudged)
_CLOSINGS = (loop.IssueFixed, loop.IssueRejected)
_FIXES = (loop.PatchRecorded, loop.FilesRestored, loop.ClaimMade, loop.IssueLeftOpen, loop.FixEnded)
_RESTING = "capturing reviewing fixing failed"

MACHINE = Machine(
    ("new", [run.RunStarted], "capturing"),
    ("capturing", [loop.HistoryRecalled], SAME),
    ("capturing", [loop.ContentCaptured], "opening"),
    ("opening", [loop.IssueCarried, loop.ClaimMade], SAME),
    ("opening", [run.IterationStarted], "reviewing"),
    ("reviewing", [loop.GateChecked, loop.GatesEnded, *run.CALLS, loop.IterationCutShort, run.FilesChanged], SAME),
    ("reviewing", [loop.RepliesCollated], "judging"),
    ("judging", [*_JUDGEMENTS, *_CLOSINGS], SAME),
    ("judging", [run.Passed], "passed"),
    ("judging", [run.ChangesNeeded], "changes_needed"),
    ("judging resuming", [loop.FixRequested], "fixing"),
    ("fixing", [*run.CALLS, *_FIXES, *_CLOSINGS], SAME),
    ("fixing resuming", [run.ReviewRequested], "capturing"),
    ("opening judging fixing", [run.RunFailed], "failed"),
    ("judging fixing", [run.Escalated], "needs_operator"),
    (_RESTING, [run.RunResumed], "resuming"),
    ("judging resuming", [loop.IterationEnded], SAME),
    ("resuming", [run.ReviewRetried], "reviewing"),
    ("needs_operator", [run.OperatorContinued], "resuming"),
    ("needs_operator", [run.OperatorAccepted], "accepted"),
    (f"needs_operator {_RESTING}", [run.OperatorAborted], "aborted"),
    (ANY, [loop.IssueDismissed, *AFTERWARDS], SAME),
)
