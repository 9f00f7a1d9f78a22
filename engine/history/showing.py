"""One run, in full."""

from typing import Any

from ...events.base import Event
from ...events.files import FileChange
from ...events.loop import PatchRecorded
from ...events.run import FilesChanged
from ...projections.run import Json
from ..runs.stream import Stream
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
