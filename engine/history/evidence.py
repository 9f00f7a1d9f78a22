"""What a verdict rests on, and recalling the approvals that rest on a faulty agent."""

from pathlib import Path

from ...events.run import ApprovalRevoked
from ...projections.state.phases import Phase
from ...projections.state.run import Call, Json, RunState
from ...projections.words import listed
from ..core.session import Session
from ..registry import load_run
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import digest_of, one_line, plain
from ..support.times import parse_time


def account(state: RunState, path: str) -> Json:
    evidence, described = state.evidence(), state.describe()
    assert evidence
    answered = [call for call in evidence.calls if call.status == "answered"]
    heard = {call.sent.agent for call in answered}
    return {
        **{
            key: described[key]
            for key in ("run", "kind", "type", "outcome", "started_at", "branch", "resolutions", "mark")
        },
        "reviewers": [_reviewer(call, evidence.briefs) for call in answered],
        "skipped_personas": [name for name in evidence.briefs if name not in heard],
        "skipped_gates": [gate["gate"] for gate in described.get("gates", ()) if gate["status"] == "skipped"],
        "issues": [each for each in described["issues"] if _concerns(each, path, state)],
    }


def _reviewer(call: Call, briefs: dict[str, str]) -> Json:
    return {
        **call.sent.model_dump(include={"agent", "cli", "model", "host", "prompt"}),
        "brief": briefs.get(call.sent.agent),
        "said": call.parsed and call.parsed.said,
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
    approvals: list[Json] = []
    for summary in store.runs.find(session.project, state=Phase.PASSED):
        if summary["updated_at"] < start or (model and not any(model in label.lower() for label in summary["models"])):
            continue
        run = load_run(store, summary["run"])
        state: RunState = run.state
        briefs = evidence.briefs if (evidence := state.evidence()) else {}
        agents = {
            sent.agent
            for call in state.calls.values()
            if call.status == "answered" and call.at >= start and ((sent := call.sent).role == "review" or reviewer)
            if reviewer in (None, sent.agent.lower())
            if model in (None, (sent.model or "").lower(), f"{sent.cli}:{sent.model}".lower())
            if any(each.startswith(digest) for each in (sent.prompt, briefs.get(sent.agent, "")))
        }
        if agents and by and not state.revoked:
            run.record(ApprovalRevoked(by=by, reason=one_line(mask(reason or f"recall of {terms}"))))
        approvals += [{**run.state.summary(), "agents": sorted(agents), "files": list(state.content)}] if agents else []
    for column, name in (("agent", reviewer), ("model", model)) if not approvals else ():
        known = store.runs.asked(column)
        if name and not any(name in (each.lower(), each.lower().partition(":")[2]) for each in known):
            session.warn(f"no call on record has the {column} {name!r}. There are: {listed(known) or 'none'}")
    return {"approvals": approvals, "revoked": [each["run"] for each in approvals if each["revoked"]]}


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
