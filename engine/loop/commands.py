"""What a user can do with review loops."""

from ...events.loop import IssueDismissed
from ...projections.reports.progress import line
from ...projections.state.loop import FIXER, LoopState, subject_of
from ...projections.state.run import Json
from ..core.aggregate import Aggregate
from ..core.session import Session
from ..core.tasks import Task
from ..runner import agent_access, lifecycle
from ..store.store import OWN
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import one_line
from .earlier_issues import ISSUE_ID, EarlierIssues, Remembered
from .expected_replies import expected_from_personas
from .folder import LOG, Folder
from .narration import headline
from .planning import ReviewRequest, plan
from .prompts import prompt_for
from .rules import LOOP
from .worker import LoopWorker


def review(session: Session, request: ReviewRequest) -> Json:
    subject = subject_of(request.type.name, request.targets)
    for run in lifecycle.unfinished(session, "loop", subject):
        worker = LoopWorker(session, LOOP.load(session.store, run))
        worker.run.require_whole()
        if worker.state.phase == "needs_operator":
            session.tell(line(f"run {run} of this review is still waiting for you"))
            return worker.state.describe()
        if _asks_the_same(session, worker.state, request) and (
            resumed := lifecycle.resume_if_free(worker, request.host)
        ):
            return resumed
    where = f"project = ? AND subject = ? AND branch = ? AND {OWN}"
    for last in session.store.runs(where, session.project, subject, session.workspace.branch or "", limit=1):
        if last["state"] == "failed":
            session.warn(
                f"run {last['run']} of this review failed; this starts again, where `relook resume` would go on"
            )
    planned, run = plan(session, request), lifecycle.new_run_id()
    preview = planned.preview(run)
    agent_access.require(
        session.config, planned.staff, [*preview.iteration.personas, *([FIXER] if request.fix else [])], request.host
    )
    worker = LoopWorker(session, Aggregate(session.create_store(), LOOP, run))
    return lifecycle.start(worker, planned.observations)


def _asks_the_same(session: Session, state: LoopState, request: ReviewRequest) -> bool:
    policy = state.policy
    same_base = request.base is None or bool(policy.base and policy.base.name.endswith(request.base))
    same_terms = (policy.fix, policy.skip_gates, state.started.policy_from) == (
        request.fix,
        not request.gates,
        session.config.commit,
    )
    return same_terms and state.started.budget == request.budget and request.depth in (None, policy.depth) and same_base


def dry_run(session: Session, request: ReviewRequest) -> Json:
    planned = plan(session, request)
    state = planned.preview("")
    tasks: list[Task] = [expected.task() for expected in expected_from_personas(state)]
    obstacles = {
        error.message for each in planned.staff.values() if (error := agent_access.obstacle(session.config, each))
    }
    described = state.describe()
    return {
        **{key: described[key] for key in ("type", "depth", "targets", "base", "risk", "max_iterations", "skipped")},
        "headline": headline(state.policy, len(state.iteration.personas)),
        "files": list(state.content),
        "gates": [gate.model_dump(mode="json") for gate in state.policy.gates],
        "warnings": [*state.warnings, *sorted(obstacles)],
        "personas": list(state.iteration.personas),
        "tasks": [
            {
                "agent": task.agent,
                "part": task.part,
                "cli": state.staff[task.agent].agent.cli,
                "model": state.staff[task.agent].agent.model,
                "prompt": prompt_for(state, session.store.blobs, task),
            }
            for task in tasks
        ],
    }


def dismiss(session: Session, issue_id: str, folder: str | None, reason: str) -> Json:
    by, reason = session.operator("dismiss"), one_line(mask(reason))
    if not reason:
        raise RelookError("no_reason", "a dismissal needs a reason. Give one with --reason.")
    found = _find_issue(session, issue_id, None if folder is None else session.workspace.relative(folder))
    issue = found.issue.model_copy(update={"id": found.issue.number})
    if issue.status != "dismissed":
        store, project = session.create_store(), session.project
        event = IssueDismissed(by=by, branch=session.workspace.branch, type=found.type, issue=issue, reason=reason)
        prefix, _, number = issue.number.rpartition("-")
        sql = (
            "SELECT stream FROM issues WHERE project = ? AND home = ? AND prefix = ? AND number = ? AND status = 'open'"
            f" AND {OWN}"
        )
        folders = {issue.home}
        with store.database.transaction():
            Folder(session, project, issue.home).record(event)
            for (run,) in store.database.query(sql, project, issue.home, prefix, int(number)):
                stream = LOOP.load(store, run)
                if any(each.identity == issue.identity for each in stream.state.issues.open()):
                    stream.record(event)
                    folders.add(stream.state.policy.folder)
        for path in sorted(folders):
            Folder(session, project, path).write_log()
    shown = issue.model_dump(mode="json", include={"id", "severity", "description", "location", "raised_by"})
    return {
        **shown,
        "status": "dismissed",
        "folder": issue.home,
        "reason": issue.note if issue.status == "dismissed" else reason,
    }


def _find_issue(session: Session, issue_id: str, folder: str | None) -> Remembered:
    number, _, origin = issue_id.partition("@")
    if not (named := ISSUE_ID.fullmatch(number.upper())):
        raise RelookError(
            "unknown_issue", f"{issue_id!r} is not an issue ID, such as PR-004. `relook show last` lists them."
        )
    workspace = session.workspace
    logs = (
        workspace.git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard", f"*{LOG}")
        if workspace.git
        else []
    )
    earlier = EarlierIssues(session, folder or workspace.relative("."), logs)
    found = [
        each
        for each in earlier.numbered(named["prefix"], int(named["number"]))
        if folder in (None, each.issue.home) and each.issue.origin.startswith(origin)
    ]
    candidates = [each for each in found if each.issue.status == "open"]
    candidates = candidates or [each for each in found if each.issue.status == "dismissed"][:1]
    if len(candidates) > 1:
        ways = " or ".join(f"`{each.issue.identity} --in {each.issue.home}`" for each in candidates)
        raise RelookError("ambiguous_issue", f"more than one open issue is {issue_id}. Say {ways}.")
    if not candidates and found:
        raise RelookError(
            "issue_closed", f"{issue_id} is already {found[0].issue.status}, so there is nothing to dismiss."
        )
    if not candidates:
        where = f" in {folder}" if folder else ""
        raise RelookError("unknown_issue", f"there is no issue {issue_id}{where}. `relook show last` lists them.")
    return candidates[0]
