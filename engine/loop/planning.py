"""From a command line to the first events of a run. Nothing is recorded here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from posixpath import commonpath

from ...events.agents import AgentChoice
from ...events.base import Observation
from ...events.loop import HistoryRecalled
from ...events.policy import Base, Budget, Depth, Gate, LoopPolicy, Risk
from ...projections.state.loop import LoopState
from ...projections.words import listed
from ..core.session import Session
from ..runner.prompt_content import prompt_capacity
from ..runner.starting import run_started
from ..support.errors import RelookError
from ..support.secrets import mask
from ..workspace.change import changed_paths, find_base
from ..workspace.content import FileContents, read_content
from ..workspace.files import is_under
from ..workspace.workspace import CONFIG_FOLDER
from . import builtin
from .capture import captured, files_of, require_content, resolve_targets
from .carried_issues import carried_issues
from .depth import MAX_ITERATIONS, depth_for, measure
from .earlier_issues import EarlierIssues, for_a_run
from .expected_replies import GATE
from .folder import Folder
from .gates import gates_of
from .machine import LOOP
from .review_types import BRIEFS, QUALITY, ReviewType, choose_type


@dataclass(frozen=True)
class ReviewRequest:
    type: ReviewType
    targets: tuple[str, ...]
    depth: Depth | None
    base: str | None
    fix: bool
    gates: bool
    budget: Budget
    host: str | None


def request_for(
    session: Session,
    names: Sequence[str | Path],
    type: str | None,
    depth: str | None,
    base: str | None,
    fix: bool,
    gates: bool,
    budget: Mapping[str, float] | None,
    host: str | None = None,
) -> ReviewRequest:
    config = session.config
    targets = resolve_targets(session.workspace, names)
    wanted = depth or config.settings.review_depth
    if wanted != "auto" and wanted not in MAX_ITERATIONS:
        raise RelookError("bad_depth", f"there is no depth {wanted!r}. Use auto, light, standard or deep.")
    chosen = wanted if wanted in MAX_ITERATIONS else None
    return ReviewRequest(
        choose_type(config, type, targets), targets, chosen, base, fix, gates, config.budget(budget), host
    )


@dataclass(frozen=True)
class Plan:
    observations: tuple[Observation, ...]
    staff: dict[str, AgentChoice]

    def preview(self, run: str) -> LoopState:
        state = LOOP.new_state(run)
        for observation in self.observations:
            LOOP.observe(state, observation, "1970-01-01T00:00:00Z")
        return state


def plan(session: Session, request: ReviewRequest) -> Plan:
    workspace, blobs, targets = session.workspace, session.store.blobs, request.targets
    staff = request.type.staff(session.config, request.host)
    base = find_base(workspace, request.base, whole_branch=not targets)
    reading = read_content(workspace, blobs, files_of(workspace, targets, base))
    require_content(blobs, targets, base, reading)
    risk = None if request.depth else measure(workspace, base, reading.content)
    policy = _policy(session, request, base, risk, staff)
    history = _recall(session, policy, reading)
    warnings = [*_warnings(session, policy, staff, reading), *_lost_gates(policy, history)]
    started = run_started(session, LOOP.version, policy, staff, request.host, request.budget, warnings)
    room = prompt_capacity(staff[persona] for persona in policy.personas)
    return Plan((started, history, captured(workspace, blobs, policy, reading, room, history.issues)), staff)


def _policy(
    session: Session, request: ReviewRequest, base: Base | None, risk: Risk | None, staff: dict[str, AgentChoice]
) -> LoopPolicy:
    config, kind = session.config, request.type
    depth = request.depth or depth_for(risk.score if risk else 0)
    parents = [str(PurePosixPath(target).parent) for target in request.targets]
    gates = gates_of(config) if kind.name == QUALITY else []
    # Cancelling the built-in checks would save nothing, and make their findings depend on which was quickest.
    has_model = not all(staff[persona].builtin for persona in kind.personas)
    return LoopPolicy(
        type=kind.name,
        prefix=kind.prefix,
        targets=request.targets,
        folder=commonpath(parents or ["."]) or ".",
        base=base,
        risk=risk,
        depth=depth,
        max_iterations=config.settings.max_iterations or MAX_ITERATIONS[depth],
        personas=kind.personas,
        light_personas=kind.named(kind.light_roles),
        briefs={name: session.store.blobs.put(config.brief(name, BRIEFS)) for name in staff},
        gates=tuple(Gate(name=g.name, command=tuple(map(mask, g.command)), detected=g.detected) for g in gates),
        protected=tuple(glob.removeprefix("./") for glob in config.settings.protected_files),
        skip_gates=not request.gates,
        fix=request.fix,
        early_termination=config.settings.early_termination and has_model,
    )


def _recall(session: Session, policy: LoopPolicy, reading: FileContents) -> HistoryRecalled:
    earlier = EarlierIssues(session, policy.folder, reading.content)
    remembered = carried_issues(session, earlier, policy, reading.content)
    issues = for_a_run(remembered, policy.type, Folder(session, session.project, policy.folder), policy.prefix)
    return HistoryRecalled(issues=issues, earlier_fixes=earlier.earlier_fixes())


def _lost_gates(policy: LoopPolicy, history: HistoryRecalled) -> list[str]:
    configured = {GATE + gate.name for gate in policy.gates}
    return [
        f"{issue.id} is a failure of {issue.key}, which no longer exists; if that is meant, `relook dismiss` it"
        for issue in history.issues
        if issue.status == "open" and (issue.key or "").startswith(GATE) and issue.key not in configured
    ]


def _warnings(session: Session, policy: LoopPolicy, staff: dict[str, AgentChoice], reading: FileContents) -> list[str]:
    config, workspace = session.config, session.workspace
    warnings = list(config.warnings)
    changed = changed_paths(workspace, policy.base) if policy.base else []
    steering = [path for path in changed if is_under(path, CONFIG_FOLDER) or workspace.root / path == config.named]
    warnings += config.steering_warning(steering)
    no_model = all(staff[persona].builtin for persona in policy.personas)
    if no_model and (kinds := builtin.only_scanned(reading.content)):
        warnings.append(f"the built-in checks can only scan {listed(kinds)} files for secrets")
    return warnings
