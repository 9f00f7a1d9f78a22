"""What there is to tell someone who watches a run."""

from ..events import chunk as chunk_ev
from ..events import committee as committee_ev
from ..events import loop as loop_ev
from ..events import run as ev
from ..events.base import Event
from ..events.policy import LoopPolicy
from ..events.replies import Judgement, Position, Review
from .chunk import ChunkState
from .committee import CommitteeState
from .loop import LoopState
from .run import Call, Json, RunState
from .words import counted, listed


def narrate(state: RunState, event: Event) -> list[Json]:
    """Notes of kind `line`, `warning` and `task`. A later note about a task replaces the earlier one."""
    match event:
        case ev.RunStarted():
            return [*map(warning, event.warnings)]
        case ev.RunResumed() | ev.OperatorContinued():
            changed = f"; changed since: {listed(event.changed)}" if event.changed else ""
            return [line(f"resuming run {state.id}{changed}")]
        case ev.TaskDispatched(host=False):
            return [_task(state.calls[event.task], "running", event.model or event.cli)]
        case ev.ReplyReceived() | ev.TaskFailed() | ev.TaskCancelled():
            call = state.calls[event.task]
            return [_task(call, call.status, _result(call))]
        case _:
            if isinstance(state, CommitteeState):
                return [line(text) for text in _narrate_committee(state, event)]
            if isinstance(state, ChunkState):
                return _narrate_chunk(state, event)
            return _narrate_loop(state, event) if isinstance(state, LoopState) else []


def _narrate_committee(state: CommitteeState, event: Event) -> list[str]:
    match event:
        case committee_ev.ChangeCaptured():
            files = counted(len(event.content) + len(event.skipped), "file")
            return [f"committee · {state.policy.scope} · {files} · base {state.policy.base.name}"]
        case committee_ev.StructureChecked():
            return [
                f"A structure: {counted(sum(not each.preexisting for each in event.analysis.findings), 'new finding')}"
            ]
        case committee_ev.CommitteeElected():
            return [f"B election: {event.complexity} ({event.basis}): {', '.join(event.members)}"]
        case committee_ev.ChangeVerified():
            results = [check.result for check in event.analysis.checks]
            counts = ", ".join(
                f"{results.count(each)} {each}" for each in ("PASS", "WARN", "FAIL", "SKIP") if each in results
            )
            return [f"C verification: {counts} · {state.bias}"]
        case committee_ev.Vetoed():
            compromise = "" if event.compromise == "none" else f" (compromise {event.compromise})"
            return [
                f"D round {len(state.rounds) - (state.round.result is None)}: VETO by {listed(event.by)}{compromise}"
            ]
        case committee_ev.Agreed() | committee_ev.QuorumMissed():
            result = "SYNTHESIS" if isinstance(event, committee_ev.Agreed) else "no agreement"
            return [f"D round {len(state.rounds) - (state.round.result is None)}: {result}"]
        case _:
            return []


def _narrate_chunk(state: ChunkState, event: Event) -> list[Json]:
    match event:
        case chunk_ev.ChunkSubmitted():
            final, reviewer = state.policy.mode == "final", event.reviewer
            which = f"review {state.review.number} of at most {state.limit}" if final else "incremental"
            facts = [state.policy.chunk, which, f"{reviewer.name} ({reviewer.trust})"]
            facts += [counted(len(event.content), "file"), *([f"base {event.base.name}"] if event.base else [])]
            return [line(" · ".join(facts)), *map(warning, event.warnings)]
        case chunk_ev.LimitNeared():
            return [warning(event.warning)]
        case _:
            return []


def _narrate_loop(state: LoopState, event: Event) -> list[Json]:
    review_type = state.policy.type
    match event:
        case ev.IterationStarted(iteration=1):
            return [line(headline(state.policy, len(event.personas)))]
        case loop_ev.GatesEnded():
            return [line(f"[REVIEW-PROGRESS: {review_type} [gates]: {event.passed}/{event.total} passed]")]
        case loop_ev.IterationEnded():
            counts = " ".join(f"{severity}:{count}" for severity, count in event.open.items())
            issues = f"{sum(event.open.values())} issues ({counts})"
            return [line(f"[REVIEW-PROGRESS: {review_type} #{event.iteration}: {issues} → {event.action}]")]
        case _:
            return []


def headline(policy: LoopPolicy, personas: int) -> str:
    depth = policy.depth
    if risk := policy.risk:
        facts = [counted(risk.lines, "line"), counted(risk.files, "file")]
        facts += ["auth or crypto"] if risk.sensitive else []
        facts += ["new dependencies"] if risk.new_dependencies else []
        depth += f" (score {risk.score}: {', '.join(facts)})"
    words = [policy.type, depth, counted(personas, "persona"), f"at most {counted(policy.max_iterations, 'iteration')}"]
    return " · ".join([*words, f"base {policy.base.name}"] if policy.base else words)


def line(text: str) -> Json:
    return {"kind": "line", "text": text}


def warning(text: str) -> Json:
    return {"kind": "warning", "text": text}


def _task(call: Call, status: str, text: str) -> Json:
    sent = call.sent
    name = f"{sent.agent} (part {sent.part})" if sent.part else sent.agent
    return {"kind": "task", "task": sent.task, "agent": name, "status": status, "text": text, "seconds": call.seconds}


def _result(call: Call) -> str:
    if isinstance(call.parsed, Review):
        reports = call.parsed.reports
        return f"{call.parsed.verdict}, {counted(len(reports), 'finding')}" if reports else call.parsed.verdict
    if isinstance(call.parsed, Judgement):
        return call.parsed.decision
    if isinstance(call.parsed, Position):
        return call.parsed.position
    return "done" if call.parsed else f"{call.status}: {call.problem}"
