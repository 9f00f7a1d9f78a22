"""The machine of a chunk's reviews.

A final run stays open across invocations: after FEEDBACK it rests in `changes_needed`, and after the operator's word in
`awaiting`, until the implementer submits again. `opening`, `judging` and `resuming` are left in the commit that enters
them.
"""

from ...events import chunk, run
from ..core.machine import AFTERWARDS, ANY, SAME, Machine

_JUDGEMENTS = (chunk.ConcernFlagged, chunk.ConcernCleared, chunk.DecisionMade)
_OPEN = "capturing reviewing failed changes_needed awaiting"

MACHINE = Machine(
    ("new", [run.RunStarted], "capturing"),
    (_OPEN, [chunk.ChunkSubmitted], "opening"),
    ("opening", [chunk.LimitNeared], SAME),
    ("opening", [run.IterationStarted], "reviewing"),
    ("reviewing", [*run.CALLS, run.FilesChanged], SAME),
    ("reviewing", [chunk.ContentChecked], "judging"),
    ("judging", _JUDGEMENTS, SAME),
    ("judging", [run.Passed], "passed"),
    ("judging", [run.ChangesNeeded], "changes_needed"),
    ("judging", [chunk.Advised], "advised"),
    ("judging", [run.RunFailed], "failed"),
    ("opening judging", [run.Escalated], "needs_operator"),
    ("capturing reviewing failed", [run.RunResumed], "resuming"),
    ("resuming", [run.ReviewRequested], "capturing"),
    ("resuming", [run.ReviewRetried], "reviewing"),
    (f"{_OPEN} needs_operator", [run.OperatorContinued], "awaiting"),
    (f"{_OPEN} needs_operator", [run.OperatorAccepted], "accepted"),
    (f"{_OPEN} needs_operator", [run.OperatorAborted], "aborted"),
    (ANY, AFTERWARDS, SAME),
)
