"""One run, in full."""

from typing import Any

from ...events.base import Event
from ...events.files import FileChange
from ...events.loop import PatchRecorded
from ...events.run import FilesChanged
from ...projections.loop import LoopState
from ...projections.review_log import iteration_entries, target_label, window
from ...projections.run import Json
from ...projections.yaml_text import dump_yaml
from ..runs.stream import Stream
from ..safe_yaml import load_yaml
from ..workspace.patches import unified_diff


def show(run: Stream[Any], prompts: bool, patches: bool) -> Json:
    state, blobs = run.state, run.store.blobs
    shown: Json = state.describe()
    for call in shown["calls"] if prompts else ():
        call["prompt_text"], call["reply_text"] = (call[key] and blobs.text(call[key]) for key in ("prompt", "reply"))
    if patches:
        shown["patches"] = [
            {"task": task, "path": change.path, "diff": unified_diff(blobs, change.path, change.before, change.after)}
            for event, _ in run.history
            for task, changes in _edits(event)
            for change in changes
        ]
    return shown


def _edits(event: Event) -> list[tuple[str, tuple[FileChange, ...]]]:
    match event:
        case PatchRecorded():
            return [(event.task, event.changes), (f"after {event.task}", event.later)]
        case FilesChanged():
            return [("while reviewers ran", event.changes)]
        case _:
            return []


def log(run: Stream[LoopState], windowed: bool) -> Json:
    """The log as data, and under `text` as YAML."""
    state = run.state
    whole = {"type": state.policy.type, "target": target_label(state), "iterations": iteration_entries(state)}
    text = window(state) if windowed else dump_yaml(whole)
    data: Any = load_yaml(text)
    return {"run": state.id, **data, "text": text}
