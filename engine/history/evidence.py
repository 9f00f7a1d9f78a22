"""What a verdict rests on, and recalling the approvals that rest on a faulty agent."""

from collections.abc import Iterator
from pathlib import Path

from ...events.files import Step
from ...events.run import ApprovalRevoked
from ...projections.state.phases import Phase
from ...projections.state.run import Call, Json, RunState
from ...projections.words import listed
from ...projections.yaml_text import dump_yaml
from ..core.session import Session
from ..registry import load_run
from ..store.store import Store
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import digest_of, one_line, plain
from ..support.times import parse_time
from ..workspace.records import REVOCATIONS, SIGNERS, revoked_at, write_decision

_OVER = (Phase.ACCEPTED, Phase.ABORTED, Phase.ADVISED)


def account(store: Store, state: RunState, path: str) -> Json:
    evidence, described = state.evidence(), state.describe()
    assert evidence
    reviewers = [_reviewer(state, call) for call in evidence.calls if call.status == "answered"]
    for agent, relied in evidence.relied.items():
        if any(path in each.paths for each in relied):
            reviewers += [each for each in _earlier_readers(store, state, agent, path) if each not in reviewers]
    heard = {each["agent"] for each in reviewers}
    return {
        **{
            key: described[key]
            for key in ("run", "kind", "type", "outcome", "started_at", "branch", "resolutions", "mark")
        },
        "by": state.started.by.name,
        "reviewers": reviewers,
        "relies_on": [*dict.fromkeys(each["run"] for each in reviewers if each["run"] != state.id)],
        "skipped_personas": [name for name in evidence.briefs if name not in heard],
        "skipped_gates": [gate["gate"] for gate in described.get("gates", ()) if gate["status"] == "skipped"],
        "issues": [each for each in described["issues"] if _concerns(each, path, state)],
    }


def _earlier_readers(store: Store, state: RunState, agent: str, path: str) -> Iterator[Json]:
    """Yield the calls in which an agent read a file, in this run and in all that it rests on for that file."""
    states, visited = [state], {state.id}
    origins = {step.old_path for step in _steps(state) if step.path == path}
    for each in states:
        # It may have had another name then.
        for name in sorted({step.path for step in _steps(each) if step.old_path in origins} or {path}):
            calls, runs = each.basis(agent, name)
            yield from (_reviewer(each, call) for call in reversed(calls))
            states += [load_run(store, run).state for run in sorted(runs - visited) if store.runs.get(run)]
            visited |= runs


def _steps(state: RunState) -> list[Step]:
    evidence = state.evidence()
    return [step for _, steps in evidence.captures for step in steps] if evidence else []


def _reviewer(state: RunState, call: Call) -> Json:
    evidence = state.evidence()
    return {
        **call.sent.model_dump(include={"agent", "cli", "model", "host", "prompt"}),
        "brief": evidence and evidence.briefs.get(call.sent.agent),
        "said": call.parsed and call.parsed.said,
        "run": state.id,
    }


def _concerns(issue: Json, path: str, state: RunState) -> bool:
    """One that is in no particular file concerns them all."""
    place = issue.get("path") or issue["location"].partition(":")[0]
    return place == path or place not in state.content


def recall(
    session: Session,
    reviewer: str | None,
    model: str | None,
    prompt: str | None,
    since: str | None,
    revoke: bool,
    reason: str,
) -> Json:
    if not (reviewer or model or prompt):
        raise RelookError("usage", "name what is faulty with --reviewer, --model or --prompt.")
    by, store = session.operator("recall --revoke") if revoke else None, session.store
    start, digest = parse_time(since) if since else "", _prompt_hash(session, prompt) if prompt else ""
    terms = ", ".join(
        f"{name} {value}" for name, value in (("reviewer", reviewer), ("model", model), ("prompt", prompt)) if value
    )
    reviewer, model = reviewer and reviewer.lower(), model and model.lower()
    faulty: dict[str, set[str]] = {}
    for summary in store.runs.find(session.project, with_signed=True):
        if summary["updated_at"] < start or (model and not any(model in label.lower() for label in summary["models"])):
            continue
        # A run that has not passed counts too, if it may yet pass, or if a later one may rely on what it saw.
        if summary["state"] in _OVER and not store.runs.gave_steps(summary["run"]):
            continue
        state: RunState = load_run(store, summary["run"]).state
        briefs = evidence.briefs if (evidence := state.evidence()) else {}
        if agents := {
            sent.agent
            for call in state.calls.values()
            if call.status == "answered" and call.at >= start and ((sent := call.sent).role == "review" or reviewer)
            if reviewer in (None, sent.agent.lower())
            if model in (None, (sent.model or "").lower(), f"{sent.cli}:{sent.model}".lower())
            if any(each.startswith(digest) for each in (sent.prompt, briefs.get(sent.agent, "")))
        }:
            faulty[state.id] = agents
    approvals, written = list[Json](), list[str]()
    reason = one_line(mask(reason or f"recall of {terms}"))
    # An old bundle can be served again, so others learn of a revocation from a committed file.
    is_shared = session.has_local_records or (session.workspace.root / SIGNERS).exists()
    for name, agents in _with_dependants(store, faulty).items():
        run = load_run(store, name)
        imported = store.runs.is_imported(name)
        if by and not run.state.revoked and not imported:
            run.record(ApprovalRevoked(by=by, reason=reason))
        if by and (is_shared or imported):
            text = dump_yaml({"run": name, "by": by.name, "reason": reason})
            written += write_decision(session.workspace, REVOCATIONS, name, text)
        if run.state.phase == Phase.PASSED:
            approvals.append(
                {
                    **run.state.summary(),
                    "imported": imported,
                    "revoked": bool(by or run.state.revoked or name in revoked_at(session.workspace, None)),
                    "agents": sorted(agents),
                    "files": list(run.state.content),
                }
            )
    approvals.sort(key=lambda each: each["started_at"], reverse=True)
    for column, name in (("agent", reviewer), ("model", model)) if not approvals else ():
        known = store.runs.asked(column)
        if name and not any(name in (each.lower(), each.lower().partition(":")[2]) for each in known):
            session.warn(f"no call on record has the {column} {name!r}. There are: {listed(known) or 'none'}")
    if written:
        session.warn(f"commit {REVOCATIONS}, so that no other clone counts these runs")
    return {"approvals": approvals, "revoked": [each["run"] for each in approvals if each["revoked"]]}


def _with_dependants(store: Store, faulty: dict[str, set[str]]) -> dict[str, set[str]]:
    """Return the faulty agents by run, with each run that rests on one of those runs."""
    found, pending = dict(faulty), list(faulty)
    for run in pending:
        for later in store.runs.relying_on(run):
            pending += [] if later in found else [later]
            found[later] = found.get(later, set()) | found[run]
    return found


def _prompt_hash(session: Session, prompt: str) -> str:
    """Return a prompt's hash, from a file that holds the prompt, or from the start of its hash."""
    file = session.workspace.cwd / Path(prompt)
    try:
        return (
            digest_of(plain(file.read_bytes()).strip().encode())
            if file.is_file()
            else session.store.blobs.resolve(prompt)
        )
    except ValueError as error:
        raise RelookError("bad_target", f"{prompt} is not text. Name a prompt's file, or its hash.") from error
