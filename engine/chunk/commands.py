"""What a user can do with a chunk."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ...events.chunk import ChunkSubmitted
from ...events.policy import Base, Budget, ChunkPolicy
from ...events.run import OperatorContinued
from ...projections.reports.progress import line
from ...projections.state.chunk import ChunkState, bound_files, is_goal, subject_of
from ...projections.state.run import Json
from ...projections.words import listed
from ..core.aggregate import Aggregate
from ..core.session import Session
from ..reviewers import commands as reviewers
from ..runner import lifecycle
from ..runner.dispatch import is_taken_over
from ..store.store import OWN
from ..support.errors import RelookError
from ..support.text import digest_of, storable
from ..workspace.change import find_base
from ..workspace.content import changed_since
from ..workspace.workspace import Workspace
from .goal import find_chunk, goal_digest, goal_page
from .rules import CHUNK
from .submission import ChunkRequest, files_of, submission
from .worker import ChunkWorker


def review(
    session: Session,
    name: str | Path,
    reviewer: str | None,
    mode: str,
    questions: Sequence[str],
    base: str | None,
    host: str | None,
    budget: Budget,
) -> Json:
    if mode != "final" and mode != "incremental":
        raise RelookError("usage", f"there is no mode {mode!r}. Use final or incremental.")
    policy = ChunkPolicy(chunk=find_chunk(session.workspace, name), mode=mode)
    if reviewer is not None:
        reviewers.named(session, reviewer)
    # Two first reviews at once must not open two runs.
    lock = session.store.database.lock("chunk-" + digest_of(f"{session.project}\n{subject_of(policy)}".encode())[:16])
    if not is_taken_over(lock):
        raise RelookError("run_busy", f"{policy.chunk} is being reviewed by another process. Wait for it, or stop it.")
    try:
        last = _latest(session, policy) if mode == "final" else None
        if last and (answer := _standing_answer(session, last, reviewer, base, host)):
            return answer
        run = last if last and not last.state.ended else None
        if mode == "final" and not run:
            _require_not_renamed(session, policy)
        reviewer = reviewer or (run.state.review.reviewer if run else reviewers.BASELINE)
        asked = tuple(question for question in questions if question.strip())
        return _submit(
            session, run, ChunkRequest(policy, reviewer, _base(session.workspace, run, base), asked, host), budget
        )
    finally:
        lock.release()


def _submit(session: Session, run: Aggregate[ChunkState] | None, request: ChunkRequest, budget: Budget) -> Json:
    submitted = submission(session, request)
    if run:
        return lifecycle.start(ChunkWorker(session, run), [submitted])
    agents = {request.reviewer: submitted.staffing}
    started = lifecycle.opening(session, CHUNK.version, request.policy, agents, request.host, budget)
    worker = ChunkWorker(session, Aggregate(session.create_store(), CHUNK, lifecycle.new_run_id()))
    return lifecycle.start(worker, [started, submitted])


def _latest(session: Session, policy: ChunkPolicy) -> Aggregate[ChunkState] | None:
    found = session.store.runs(
        f"project = ? AND subject = ? AND kind = 'chunk' AND {OWN}", session.project, subject_of(policy), limit=1
    )
    run = CHUNK.load(session.store, found[0]["run"]) if found else None
    if run:
        run.require_whole()
    return run


def _standing_answer(
    session: Session, run: Aggregate[ChunkState], reviewer: str | None, base: str | None, host: str | None
) -> Json | None:
    """Asking again, or asking someone else, gets no second opinion on the same content."""
    state, worker = run.state, ChunkWorker(session, run)
    unchanged = not _changes(session.workspace, state)
    if base and unchanged:
        wider = {*map(storable, files_of(session.workspace, find_base(session.workspace, base, whole_branch=True)))}
        unchanged = all(
            path in bound_files(state.policy.chunk, state.review.submitted) or is_goal(state.policy.chunk, path)
            for path in wider
        )
    if state.phase == "needs_operator":
        session.tell(line(f"run {run.id} is still waiting for the operator, so no reviewer was asked"))
    elif unchanged and state.standing in ("changes_needed", "passed", "accepted"):
        session.tell(line(f"nothing has changed since run {run.id} decided, so no reviewer was asked"))
    elif state.phase == "changes_needed" and (earlier := _judged_before(session.workspace, run)):
        session.tell(
            line(f"the files are as review {earlier} saw them, and its feedback stands: see `relook log {run.id}`")
        )
    elif unchanged and state.phase == "reviewing" and worker.is_on_its_branch():
        stored = state.review.judgement or reviewer in (None, state.review.reviewer)
        return lifecycle.resume(worker, host) if stored else None
    else:
        return None
    worker.write_files()
    return state.describe()


def _judged_before(workspace: Workspace, run: Aggregate[ChunkState]) -> int | None:
    """Since the operator last spoke, by the order of events: clocks jump, and differ between machines."""
    state, newest_first = run.state, (event for event, _ in reversed(run.history))
    since = [*takewhile(lambda event: not isinstance(event, OperatorContinued), newest_first)]
    earlier = [review for review in state.decided[:-1] if any(review.submitted is event for event in since)]
    return next((review.number for review in earlier if not _changes(workspace, state, review.submitted)), None)


def _require_not_renamed(session: Session, policy: ChunkPolicy) -> None:
    """Moving a chunk's folder must not leave its escalation behind."""
    for found in session.store.runs("state = 'needs_operator' AND kind = 'chunk' AND project = ?", session.project):
        if not (session.workspace.root / found["chunk"]).exists():
            goal = CHUNK.load(session.store, found["run"]).state.review.submitted.goal
            if goal.digest == goal_digest(goal_page(session.workspace, policy.chunk)):
                message = f"this chunk waits for the operator as {found['chunk']}. Use `relook resolve {found['run']}`."
                raise RelookError("run_waiting", message, exit_code=3)


def _base(workspace: Workspace, run: Aggregate[ChunkState] | None, ref: str | None) -> Base | None:
    """An open run keeps its base, so that committing between reviews takes nothing out of the change."""
    base, git = find_base(workspace, ref, whole_branch=True), workspace.git
    if run and ref and (before := run.state.review.submitted.base):
        dropped = run.state.content.keys() & {*files_of(workspace, before)} - {*files_of(workspace, base)}
        if dropped := sorted(path for path in dropped if not is_goal(run.state.policy.chunk, path)):
            message = f"--base {ref} would take {listed(dropped)} out of run {run.id}. Leave it out."
            raise RelookError("bad_base", message)
    earlier = run.state.review.submitted.base if run and not ref else None
    moved = earlier and base and base.name == "HEAD~1"
    if git and earlier and (moved or not base) and git.is_ancestor(earlier.commit, "HEAD"):
        return Base(name=earlier.commit[:12], commit=earlier.commit) if earlier.commit else earlier
    return base


def gate(session: Session, name: str | Path) -> Json:
    chunk = find_chunk(session.workspace, name)
    run = _latest(session, ChunkPolicy(chunk=chunk, mode="final"))
    if run is None:
        return {
            "chunk": chunk,
            "open": False,
            "run": None,
            "state": None,
            "reason": "it has had no final review",
            "changed": [],
        }
    state = run.state
    changed = _changes(session.workspace, state)
    if state.standing not in ("passed", "accepted"):
        is_open, reason = False, f"its last review is {state.standing}"
    elif changed:
        is_open, reason = False, f"changed since it was {state.phase}: {listed(changed)}"
    else:
        is_open = True
        reason = f"approved by {state.review.reviewer}" if state.phase == "passed" else "accepted by the operator"
    return {"chunk": chunk, "open": is_open, "run": run.id, "state": state.phase, "reason": reason, "changed": changed}


def _changes(workspace: Workspace, state: ChunkState, seen: ChunkSubmitted | None = None) -> list[str]:
    """What is no longer as the last review saw it, and what has joined the chunk's change since."""
    chunk, submitted = state.policy.chunk, seen or state.review.submitted
    bound = bound_files(chunk, submitted)
    changed = list(changed_since(workspace, bound))
    changed += [] if goal_digest(goal_page(workspace, chunk)) == submitted.goal.digest else [f"{chunk}/GOAL.md"]
    known = {*bound, *(file.path for file in submitted.skipped)}
    present = map(storable, files_of(workspace, _own_work_since(workspace, state)))
    return changed + [path for path in present if path not in known and not is_goal(chunk, path)]


def _own_work_since(workspace: Workspace, state: ChunkState) -> Base | None:
    """Within the default branch, later commits are other work: only uncommitted files join."""
    base, git, head = state.review.submitted.base, workspace.git, workspace.head()
    if git is None or base is None:
        return None
    trunk = git.default_branch()
    if trunk and workspace.branch != trunk.removeprefix("origin/") and not git.is_ancestor(head, trunk):
        fork = find_base(workspace, None, whole_branch=True)
        return base if fork is None or git.is_ancestor(fork.commit, base.commit) else fork
    return base if not state.ended and git.is_ancestor(base.commit, head) else Base(name="HEAD", commit=head)


def write_feedback(session: Session) -> list[str]:
    """For the latest run of each chunk and mode on this branch."""
    runs = session.store.runs(
        f"project = ? AND kind = 'chunk' AND branch = ? AND {OWN}", session.project, session.workspace.branch or ""
    )
    latest = {(run["chunk"], run["mode"]): run["run"] for run in reversed(runs)}
    workers = [ChunkWorker(session, CHUNK.load(session.store, run)) for run in latest.values()]
    return list(dict.fromkeys(path for worker in workers for path in worker.write_feedback()))
