"""The marks that the operator gives to runs and decisions."""

from ...events.run import Mark, RunMarked
from ...projections.state.run import Json
from ..core.session import Session
from ..registry import own_run
from ..reviewers import commands as reviewers
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import one_line


def mark(session: Session, name: str, opinion: Mark | None, feedback: str) -> Json:
    """`name` is RUN, RUN:ITERATION, or the ID of an imported decision."""
    by, feedback = session.operator("mark"), one_line(mask(feedback))
    if opinion not in ("good", "bad", None) or not (opinion or feedback):
        raise RelookError("usage", "mark it good or bad, or give --feedback.")
    run, _, iteration = name.partition(":")
    try:
        run = session.find_run(run)
    except RelookError as error:
        if error.code != "unknown_run":
            raise
        reviewers.everyone(session)
        if not run or not (found := _decisions(session, run, iteration)):
            raise
    else:
        stream = own_run(session.store, run)
        if stream.state.started.policy.kind != "chunk":
            if iteration:
                raise RelookError(
                    "unknown_decision", f"only a chunk's reviews are marked one by one. Mark {run} as a whole."
                )
            stream.record(RunMarked(by=by, mark=opinion, feedback=feedback))
            return {"id": run, "run": run, "mark": opinion, "feedback": feedback, "reviewer": None}
        found = _decisions(session, run, iteration)
    if not found:
        which = f"no decision {iteration}" if iteration else "no decision yet"
        raise RelookError("unknown_decision", f"run {run} has {which}. `relook log {run}` lists those that it has.")
    if len({decision.partition(":")[0] for _, decision in found}) > 1:
        raise RelookError("ambiguous_run", f"more than one decision starts with {name!r}. Give more of the ID.")
    reviewer, decision = max(found, key=lambda each: int(each[1].partition(":")[2] or 0))
    return {**reviewers.mark(session, reviewer, decision, by, opinion, feedback), "run": decision.partition(":")[0]}


def _decisions(session: Session, prefix: str, iteration: str) -> list[tuple[str, str]]:
    rows = session.store.reviewers.decisions_starting(session.project, prefix)
    return [(reviewer, name) for reviewer, name in rows if iteration in ("", name.partition(":")[2])]
