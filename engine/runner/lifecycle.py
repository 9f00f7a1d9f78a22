"""Starting, resuming and resolving a run, alike for every workflow."""

import json
import secrets
from collections.abc import Sequence
from typing import Any

from ...events.agents import AgentChoice
from ...events.base import Observation
from ...events.policy import Budget, Policy
from ...events.run import OperatorAborted, OperatorAccepted, OperatorContinued, RunResumed, RunStarted
from ...projections.state.run import FINAL, Json, RunState
from ...projections.words import listed
from ..core.session import Session
from ..store.store import OWN
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import one_line
from ..workspace.files import read_file, write_file
from ..workspace.snapshots import Snapshot, runs_with_snapshots
from . import agent_access
from .dispatch import Runner, abandon_calls, holding
from .worker import Worker

_NOT_FOUND_AGAIN = (*FINAL, "failed")
_ANSWERS = {"continue": OperatorContinued, "accept": OperatorAccepted, "abort": OperatorAborted}


def new_run_id() -> str:
    """It starts with a letter, so that no spreadsheet or YAML reader takes it for a number."""
    return secrets.choice("abcdef") + secrets.token_hex(6)[1:]


def opening(
    session: Session,
    rules: int,
    policy: Policy,
    agents: dict[str, AgentChoice],
    host: str | None,
    budget: Budget,
    warnings: Sequence[str] = (),
) -> RunStarted:
    return RunStarted(
        rules=rules,
        project=session.project,
        branch=session.workspace.branch,
        head=session.workspace.head(),
        by=session.actor(),
        policy=policy,
        staff=agent_access.for_the_record(agents),
        budget=budget,
        host=host,
        policy_from=session.config.commit,
        warnings=tuple(warnings),
    )


def unfinished(session: Session, kind: str, subject: str) -> list[str]:
    """The runs that the same command started, and that are interrupted, waiting or under way."""
    where = f"project = ? AND subject = ? AND kind = ? AND branch = ? AND state NOT IN {_NOT_FOUND_AGAIN} AND {OWN}"
    found = session.store.runs(where, session.project, subject, kind, session.workspace.branch or "")
    return [run["run"] for run in found]


def start(worker: Worker[Any], observations: Sequence[Observation]) -> Json:
    with holding(worker):
        _remember_config(worker)
        _discard_old_snapshots(worker)
        abandon_calls(worker)
        worker.record(*observations)
        worker.take_snapshot()
        return worker.state.describe() if worker.state.host else drive(worker)


def resume(worker: Worker[Any], host: str | None) -> Json:
    """With a host, its open tasks stay open."""
    if _is_resumable(worker):
        require_same_checkout(worker)
    with holding(worker):
        _recall_config(worker)
        if not _is_resumable(worker):
            worker.write_files()
            return worker.state.describe()
        if host and host == worker.state.host and worker.state.outcome is None and not worker.changed():
            return worker.state.describe()
        agents = restaffed(worker, host)
        abandon_calls(worker)
        if not _is_resumable(worker):
            return worker.state.describe()
        worker.record(RunResumed(by=worker.session.actor(), staff=agents, changed=worker.reopen(), host=host))
        return worker.state.describe() if host else drive(worker)


def _is_resumable(worker: Worker[Any]) -> bool:
    return worker.run.rules.machine.allows(worker.state.phase, RunResumed)


def resume_if_free(worker: Worker[Any], host: str | None) -> Json | None:
    try:
        return resume(worker, host)
    except RelookError as error:
        if error.code != "run_busy":
            raise
        return None


def resolve(worker: Worker[Any], action: str, more: int, reason: str) -> Json:
    by, reason = worker.session.operator("resolve"), one_line(mask(reason))
    with holding(worker):
        _require_resolvable(worker, action)
        if action != "abort" and worker.resolved_in_place:
            require_same_checkout(worker)
        if here := _is_same_checkout(worker):
            abandon_calls(worker)
        if action == "abort":
            worker.record(OperatorAborted(by=by, reason=reason))
        elif action == "accept":
            if here and (changed := worker.changed()):
                worker.session.warn(f"{listed(changed)} changed after the review, and that is not accepted with it")
            worker.record(OperatorAccepted(by=by, reason=reason))
        else:
            agents, changed = restaffed(worker, worker.state.host), worker.reopen() if here else ()
            worker.record(OperatorContinued(by=by, staff=agents, changed=changed, more=more, reason=reason))
        return drive(worker) if action == "continue" and not worker.state.host else worker.state.describe()


def require_same_checkout(worker: Worker[Any]) -> None:
    if not _is_same_checkout(worker):
        started = worker.state.started
        branch = f"the branch {worker.state.branch}" if worker.state.branch else "a detached HEAD"
        place = branch if started.project == worker.session.project else f"another project ({started.project[:12]})"
        raise RelookError("other_checkout", f"run {worker.run.id} belongs to {place}. Switch to it first.")


def _is_same_checkout(worker: Worker[Any]) -> bool:
    _recall_config(worker)
    return (worker.state.started.project, worker.state.branch) == (worker.session.project, worker.workspace.branch)


def _require_resolvable(worker: Worker[Any], action: str) -> None:
    state: RunState = worker.state
    if state.ended:
        raise RelookError("run_ended", f"run {state.id} has already ended ({state.phase}). Start another review.")
    if not worker.run.rules.machine.allows(state.phase, _ANSWERS[action]):
        message = f"run {state.id} is not waiting for you ({state.phase}). Use `relook resume {state.id}`, or --abort."
        raise RelookError("run_not_waiting", message)


def restaffed(worker: Worker[Any], host: str | None) -> dict[str, AgentChoice]:
    """A run goes on with the agents that the config has now, so that mending the config mends the run."""
    agents, state = worker.staffing(), worker.state
    if swapped := [name for name in worker.needed() if agents[name].builtin != state.staff[name].builtin]:
        raise RelookError(
            "agents_changed",
            f"run {state.id} cannot swap {swapped[0]} between a model and the built-in checks. Put the config back, "
            f"or end the run with `relook resolve {state.id} --abort` and review again.",
        )
    agent_access.require(worker.session.config, agents, worker.needed(), host)
    return agent_access.for_the_record(agents)


def drive(worker: Worker[Any]) -> Json:
    Runner(worker).drive()
    return worker.state.describe()


def _discard_old_snapshots(worker: Worker[Any]) -> None:
    """Those of runs whose runner died just after their end."""
    ended = f"stream = ? AND state IN {FINAL} AND (kind = 'loop' OR state <> 'changes_needed')"
    for run in runs_with_snapshots(worker.workspace):
        if worker.run.store.runs(ended, run):
            Snapshot(worker.workspace, run).discard()


def _remember_config(worker: Worker[Any]) -> None:
    """On this machine, not in the store, since naming a config is what allows its commands."""
    config = worker.session.config
    if config.trusted:
        source = [config.named and str(config.named), config.commit]
        write_file(worker.workspace.local / "configs" / worker.run.id, json.dumps(source).encode())


def _recall_config(worker: Worker[Any]) -> None:
    session = worker.session
    if source := read_file(worker.workspace.local / "configs" / worker.run.id):
        named, commit = json.loads(source)
        wanted = (session.config_name or named, session.policy_from or commit)
        if wanted != (session.config_name, session.policy_from):
            session.use_config(*wanted)
