"""One run, in full."""

from typing import Any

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
    if patches and isinstance(state, LoopState):
        shown["patches"] = [
            {
                "task": patch.task,
                "path": change.path,
                "diff": unified_diff(blobs, change.path, change.before, change.after),
            }
            for iteration in state.iterations
            for patch in iteration.patches
            for change in patch.changes
        ]
    return shown


def log(run: Stream[LoopState], windowed: bool) -> Json:
    """The log as data, and under `text` as YAML."""
    state = run.state
    whole = {"type": state.policy.type, "target": target_label(state), "iterations": iteration_entries(state)}
    text = window(state) if windowed else dump_yaml(whole)
    data: Any = load_yaml(text)
    return {"run": state.id, **data, "text": text}
