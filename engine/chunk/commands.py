"""What a user can do with a chunk."""

import shlex
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ...events.chunk import ChunkSubmitted
from ...events.context import Given
from ...events.policy import WORKING, Base, Budget, ChunkPolicy
from ...events.run import OperatorContinued
from ...projections.reports.progress import line
from ...projections.state.chunk import ChunkState, bound_files, is_goal, subject_of
from ...projections.state.phases import APPROVING, Phase
from ...projections.state.run import Json
from ...projections.words import listed
from ..core.aggregate import Aggregate, load
from ..core.session import Session
from ..issues.memory import IssueMemory
from ..reviewers import commands as reviewers
from ..runner import starting
from ..runner.worker import Worker
from ..support.errors import RelookError
from ..support.text import storable
from ..workspace.bases import find_base, incoming, is_last_commit, trunk_if_known
from ..workspace.change import changed_files, differing
from ..workspace.config import Config
from ..workspace.next_steps import command_to_stage, from_here
from ..workspace.patches import changed_since
from ..workspace.trees import open_tree
from .goal import find_chunk, goal_digest, goal_page
from .machine import CHUNK
from .submission import ChunkRequest, files_of, is_work, open_issues, submission
from .worker import WORKFLOW


def review(
    session: Session,
    name: str | Path,
    reviewer: str | None,
    mode: str,
    questions: Sequence[str],
    base: str | None,
    host: str | None,
    budget: Budget,
    given: tuple[Given, ...],
) -> Json:
    if mode != "final" and mode != "incremental":
        raise RelookError("usage", f"there is no mode {mode!r}. Use final or incremental.")
    policy = ChunkPolicy(chunk=find_chunk(session.workspace, name), mode=mode)
    if reviewer is not None:
        reviewers.named(session, reviewer)

    def answers(last: Worker[ChunkState]) -> bool:
        return mode == "final" and _stands(last, reviewer, base)

    def begin(last: Worker[ChunkState] | None) -> starting.Beginning[ChunkState]:
        still_open = last if last and mode == "final" and not last.state.ended else None
        if mode == "final" and not still_open:
            _require_not_renamed(session, policy)
        name = reviewer or (still_open.state.review.reviewer if still_open else reviewers.BASELINE)
        asked = tuple(question for question in questions if question.strip())
        against = _base(session.config, still_open and still_open.run, base)
        run = still_open.state if still_open else None
        submitted = submission(
            session,
            ChunkRequest(policy, name, against, asked, host, run, given or (run.review.submitted.given if run else ())),
        )
        if still_open:
            return still_open, [submitted]
        started = starting.run_started(session, CHUNK.version, policy, {name: submitted.staffing}, host, budget)
        return WORKFLOW.create(session, starting.new_run_id()), [started, submitted]

    return starting.review(session, WORKFLOW, subject_of(policy), host, answers, begin)


def _stands(last: Worker[ChunkState], reviewer: str | None, base: str | None) -> bool:
    """Return whether the last run still answers. Asking again, or asking someone else, gets no second opinion."""
    state, workspace, config = last.state, last.workspace, last.session.config
    unchanged = not _changes(config, state) and not (state.standing in APPROVING and _open_ids(last.session, state))
    if base and unchanged:
        wider = {*map(storable, files_of(workspace, find_base(config, base)))}
        bound = _known(state.review.submitted)
        unchanged = all(path in bound or is_goal(state.policy.chunk, path) for path in wider)
    if state.phase == Phase.NEEDS_OPERATOR or (unchanged and state.standing in (*APPROVING, Phase.CHANGES_NEEDED)):
        return True
    if state.phase == Phase.CHANGES_NEEDED and (earlier := _judged_before(config, last.run)):
        note = f"the files are as review {earlier} saw them, and its feedback stands: see `relook log {state.id}`"
        last.session.tell(line(note))
        return True
    interrupted = unchanged and state.phase == Phase.REVIEWING and last.is_on_its_branch()
    return interrupted and bool(state.review.judgement or reviewer in (None, state.review.reviewer))


def _judged_before(config: Config, run: Aggregate[ChunkState]) -> int | None:
    """Return the review that saw these very files since the operator last spoke, by the order of events."""
    state, newest_first = run.state, (event for event, _ in reversed(run.history))
    since = [*takewhile(lambda event: not isinstance(event, OperatorContinued), newest_first)]
    earlier = [review for review in state.decided[:-1] if any(review.submitted is event for event in since)]
    return next((review.number for review in earlier if not _changes(config, state, review.submitted)), None)


def _require_not_renamed(session: Session, policy: ChunkPolicy) -> None:
    """Moving a chunk's folder must not leave its escalation behind."""
    for found in session.store.runs.find(session.project, kind=WORKFLOW.kind, state=Phase.NEEDS_OPERATOR):
        if not (session.workspace.root / found["chunk"]).exists():
            goal = load(session.store, CHUNK, found["run"]).state.review.submitted.goal
            if goal.digest == goal_digest(goal_page(session.workspace, policy.chunk)):
                message = f"this chunk waits for the operator as {found['chunk']}. Use `relook resolve {found['run']}`."
                raise RelookError("run_waiting", message, exit_code=3)


def _base(config: Config, run: Aggregate[ChunkState] | None, ref: str | None) -> Base | None:
    """An open run keeps its base, so that committing between reviews takes nothing out of the change."""
    workspace = config.workspace
    base, git = find_base(config, ref), workspace.git
    if run and ref and (before := run.state.review.submitted.base):
        dropped = run.state.content.keys() & {*files_of(workspace, before)} - {*files_of(workspace, base)}
        if dropped := sorted(path for path in dropped if not is_goal(run.state.policy.chunk, path)):
            message = f"--base {ref} would take {listed(dropped)} out of run {run.id}. Leave it out."
            raise RelookError("bad_base", message)
    earlier = run.state.review.submitted.base if run and not ref else None
    trunk = trunk_if_known(config) if earlier else None
    moved = base and (is_last_commit(base) or (trunk and trunk.name == workspace.branch))
    if git and earlier and moved and git.is_ancestor(earlier.commit, "HEAD"):
        return Base(name=earlier.commit[:12], commit=earlier.commit) if earlier.commit else earlier
    return base


def gate(session: Session, name: str | Path) -> Json:
    chunk = find_chunk(session.workspace, name)
    last = starting.latest(session, WORKFLOW, subject_of(ChunkPolicy(chunk=chunk, mode="final")))
    review_it = shlex.join(["relook", *WORKFLOW.command(from_here(session.workspace, chunk))])
    if last is None:
        return {
            "chunk": chunk,
            "open": False,
            "run": None,
            "state": None,
            "reason": "it has had no final review",
            "changed": [],
            "next": [review_it],
        }
    state = last.state
    changed, step = _changes(session.config, state), review_it
    if state.standing not in APPROVING:
        if state.phase == Phase.NEEDS_OPERATOR:
            step = "relook inbox"
        elif state.phase == Phase.CHANGES_NEEDED and not changed and _is_all_dismissed(session, state):
            step = f"relook resolve {state.id} --accept"
        is_open, reason = False, f"its last review is {state.standing}"
    elif changed:
        is_open, reason = False, f"changed since it was {state.phase}: {listed(changed)}"
    elif changed := _staged_apart(session.config, state):
        is_open, reason = False, f"another version is staged: {listed(changed)}"
        step = command_to_stage(session.workspace, changed)
    elif ids := _open_ids(session, state):
        is_open, reason = False, f"open: {listed(ids)}"
    else:
        is_open = True
        reason = f"approved by {state.review.reviewer}" if state.phase == Phase.PASSED else "accepted by the operator"
    return {
        "chunk": chunk,
        "open": is_open,
        "run": state.id,
        "state": state.phase.value,
        "reason": reason,
        "changed": changed,
        "next": [] if is_open else [step],
    }


def _changes(config: Config, state: ChunkState, seen: ChunkSubmitted | None = None) -> list[str]:
    """What is no longer as the last review saw it, and what has joined the chunk's change since."""
    workspace, chunk, submitted = config.workspace, state.policy.chunk, seen or state.review.submitted
    changed = list(changed_since(workspace, bound_files(chunk, submitted)))
    changed += [] if goal_digest(goal_page(workspace, chunk)) == submitted.goal.digest else [f"{chunk}/GOAL.md"]
    base = _own_work_since(config, state)
    if base and submitted.steps:
        with open_tree(workspace, WORKING) as opened:
            others = differing(opened, base, submitted.steps, from_anywhere=not _is_on_a_branch(config))
    else:
        others = [path for path in map(storable, files_of(workspace, base)) if path not in _known(submitted)]
    return [*dict.fromkeys([*changed, *(path for path in others if is_work(path) and not is_goal(chunk, path))])]


def _known(submitted: ChunkSubmitted) -> set[str]:
    return {*submitted.content, *(file.path for file in submitted.skipped), *(s.old_path for s in submitted.steps)}


def _staged_apart(config: Config, state: ChunkState) -> list[str]:
    """Return the files of which the next commit would ship a version that is neither HEAD's nor on disk."""
    if config.workspace.git is None:
        return []
    with open_tree(config.workspace, WORKING) as opened:
        paths = sorted(map(storable, opened.staged_apart))
    return [path for path in paths if is_work(path) and not is_goal(state.policy.chunk, path)]


def _is_all_dismissed(session: Session, state: ChunkState) -> bool:
    """Then nothing is left to mend, yet the same content would only get its feedback again."""
    memory = IssueMemory(session, session.workspace.branch)
    grave = [issue for issue in state.lasting_issues() if issue.is_grave and issue.status == "open"]
    known = (each.issue for issue in grave for each in memory.named(issue.number))
    return bool(grave) and {i.identity for i in grave} <= {i.identity for i in known if i.status == "dismissed"}


def _open_ids(session: Session, state: ChunkState) -> list[str]:
    if (base := _own_work_since(session.config, state)) is None:
        return []
    with open_tree(session.workspace, WORKING) as opened:
        files = changed_files(session.config, opened, base)
    return [issue.id for issue in open_issues(session, state.policy.chunk, files, base)]


def _is_on_a_branch(config: Config) -> bool:
    """Whether the checkout has work of its own beside the default branch."""
    workspace, trunk = config.workspace, trunk_if_known(config)
    if not (workspace.git and trunk) or workspace.branch == trunk.name:
        return False
    return bool(incoming(workspace)) or not workspace.git.is_ancestor(workspace.head(), trunk.commit)


def _own_work_since(config: Config, state: ChunkState) -> Base | None:
    """Within the default branch, later commits are other work: only uncommitted files join."""
    base, git, head = state.review.submitted.base, config.workspace.git, config.workspace.head()
    if git is None or base is None:
        return None
    if _is_on_a_branch(config):
        fork = find_base(config, None)
        return base if fork is None or git.is_ancestor(fork.commit, base.commit) else fork
    return base if not state.ended and git.is_ancestor(base.commit, head) else Base(name="HEAD", commit=head)
