"""What a user can do with review loops."""

from contextlib import suppress
from dataclasses import replace

from ...events.loop import IssueDismissed
from ...events.policy import WORKING
from ...projections.state.loop import FIXER, LoopState, subject_of
from ...projections.state.phases import Phase
from ...projections.state.run import Json, prefix_and_number
from ..core.aggregate import load
from ..core.session import Session
from ..core.tasks import Task
from ..issues.memory import Remembered
from ..issues.recording import code_of
from ..runner import agent_access, starting
from ..runner.worker import Worker
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import one_line
from ..workspace.bases import find_base
from ..workspace.change import changed_files
from ..workspace.trees import open_tree
from .earlier_issues import EarlierIssues
from .expected_replies import expected_from_personas
from .folder import Folder
from .log_text import LOG
from .machine import LOOP
from .narration import headline
from .planning import ReviewRequest, plan
from .prompts import prompt_for
from .worker import WORKFLOW


def review(session: Session, request: ReviewRequest) -> Json:
    subject = subject_of(request.type.name, request.targets, request.tree)

    def answers(earlier: Worker[LoopState]) -> bool:
        return earlier.state.phase == Phase.NEEDS_OPERATOR or _asks_the_same(session, earlier.state, request)

    def begin(_: object) -> starting.Beginning[LoopState]:
        for last in starting.runs_of(session, WORKFLOW, subject, limit=1):
            if last["state"] == Phase.FAILED:
                session.warn(f"run {last['run']} failed; this starts again, where `relook resume` would go on")
        planned, run = plan(session, request), starting.new_run_id()
        needed = [*planned.preview(run).iteration.personas, *([FIXER] if request.fix else [])]
        agent_access.require(session.config, planned.staff, needed, request.host)
        return WORKFLOW.create(session, run), planned.observations

    return starting.review(session, WORKFLOW, subject, request.host, answers, begin)


def _asks_the_same(session: Session, state: LoopState, request: ReviewRequest) -> bool:
    policy = state.policy
    same_base = request.base is None or bool(policy.base and policy.base.name.endswith(request.base))
    same_terms = (policy.fix, policy.skip_gates, state.started.policy_from) == (
        request.fix,
        not request.gates,
        session.config.commit,
    )
    same_terms = same_terms and (request.reuse != "none" or policy.reuse == "none")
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
        **{
            key: described[key]
            for key in ("type", "depth", "targets", "base", "risk", "max_iterations", "skipped", "reuse")
        },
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
        folders = {issue.home}
        with store.database.transaction():
            Folder(session, project, issue.home).record(event)
            copies = store.issues.copies(project, issue.home, *prefix_and_number(issue.number))
            own = [copy.run for copy in copies if copy.status == "open" and not copy.imported]
            for run in (run for run in own if (store.runs.get(run) or {}).get("kind") == WORKFLOW.kind):
                stream = load(store, LOOP, run)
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
    workspace = session.workspace
    logs = (
        workspace.git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard", f"*{LOG}")
        if workspace.git
        else []
    )
    earlier = EarlierIssues(session, folder or workspace.relative("."), logs)
    found = [
        each
        for each in earlier.named(number)
        if folder in (None, each.issue.home) and each.issue.origin.startswith(origin)
    ]
    candidates = [each for each in found if each.issue.status == "open" and each.known_here]
    # One that was fixed, or raised on another branch, is open wherever its lines are.
    candidates = candidates or _open_by_their_lines(session, earlier, found)
    candidates = candidates or [each for each in found if each.issue.status == "dismissed"][:1]
    if len(candidates) > 1:
        ways = " or ".join(f"`{each.issue.identity} --in {each.issue.home}`" for each in candidates)
        raise RelookError("ambiguous_issue", f"more than one open issue is {issue_id}. Say {ways}.")
    if not candidates and found:
        raise RelookError(
            "issue_closed", f"{issue_id} is already {found[0].issue.status}, so there is nothing to dismiss."
        )
    if not candidates and not prefix_and_number(number)[1]:
        message = f"{issue_id!r} is not an issue ID, such as PR-004. `relook show last` lists them."
        raise RelookError("unknown_issue", message)
    if not candidates:
        where = f" in {folder}" if folder else ""
        raise RelookError("unknown_issue", f"there is no issue {issue_id}{where}. `relook show last` lists them.")
    return candidates[0]


def _open_by_their_lines(session: Session, earlier: EarlierIssues, found: list[Remembered]) -> list[Remembered]:
    workspace, here = session.workspace, set[str]()
    with suppress(RelookError):
        if found and (base := find_base(session.config, None)):
            with open_tree(workspace, WORKING) as opened:
                code = code_of(workspace, changed_files(session.config, opened, base), base)
            here = {each.issue.identity for each in earlier.in_change(code) if each.open_in(code)}
    is_open = [each for each in found if each.issue.identity in here]
    is_open = is_open or [each for each in found if each.issue.status == "open"]
    return [replace(each, issue=each.issue.model_copy(update={"status": "open"})) for each in is_open]
