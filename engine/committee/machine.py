"""The committee's machine.

Phases A to C are `structure`, `election` and `verification`. Phase D asks the members in `proposal` and `debate`, and
each round's tally leads to `veto`, `synthesis` or `abstain`, and from there to another round or to the `conclusion`.
relook rests only where it waits for the world, and in the states that are named after outcomes.
"""

from ...events import committee as ev
from ...events import run
from ..core.machine import AFTERWARDS, ANY, SAME, Machine

_PHASES = "structure election verification proposal debate"
_ASKING = "proposal debate revalidating"

MACHINE = Machine(
    ("new", [run.RunStarted], "capturing"),
    ("capturing", [ev.ChangeCaptured], "structure"),
    ("structure", [ev.StructureChecked, ev.StructureSkipped], "election"),
    ("election", [ev.ChangeSized], SAME),
    ("election", [ev.CommitteeElected], "verification"),
    ("verification", [ev.ChangeVerified], "proposal"),
    ("proposal revalidating", [run.IterationStarted], SAME),
    (_ASKING, [*run.CALLS, run.FilesChanged], SAME),
    (_ASKING, [ev.RoundClosed], "tallying"),
    ("tallying", [ev.Vetoed], "veto"),
    ("tallying", [ev.Agreed], "synthesis"),
    ("tallying", [ev.QuorumMissed], "abstain"),
    ("veto abstain resuming", [run.IterationStarted], "debate"),
    ("veto synthesis abstain tallying", [ev.RequestRaised], SAME),
    ("veto synthesis abstain", [ev.VerdictReached], "conclusion"),
    ("tallying", [ev.Revalidated], "conclusion"),
    ("conclusion", [run.Passed], "passed"),
    ("conclusion", [run.ChangesNeeded], "changes_needed"),
    ("conclusion tallying", [run.Escalated], "needs_operator"),
    ("tallying revalidating resuming", [run.RunFailed], "failed"),
    ("changes_needed", [ev.RequestResolved], SAME),
    ("changes_needed revalidating failed", [ev.RevalidationAsked], "revalidating"),
    (f"{_PHASES} revalidating", [run.RunResumed], SAME),
    ("failed", [run.RunResumed], "resuming"),
    ("needs_operator", [run.OperatorContinued], "resuming"),
    ("resuming", [run.ReviewRetried], "debate"),
    ("resuming", [ev.RevalidationRetried], "revalidating"),
    ("needs_operator", [run.OperatorAccepted], "accepted"),
    (f"{_PHASES} resuming", [ev.ReviewOutdated], "aborted"),
    (f"{_PHASES} revalidating failed needs_operator", [run.OperatorAborted, ev.ReviewReplaced], "aborted"),
    (ANY, AFTERWARDS, SAME),
)
