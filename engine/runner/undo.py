"""Taking back what a run's agents did to the files."""

from typing import Any

from ...events.run import EditsUndone
from ...projections.state.run import Json
from ..workspace.patches import as_change, reversal
from .dispatch import abandon_calls, holding
from .lifecycle import require_same_checkout
from .worker import Worker


def undo(worker: Worker[Any], everything: bool) -> Json:
    workspace = worker.workspace
    require_same_checkout(worker)
    with holding(worker):
        abandon_calls(worker)
        if everything and worker.is_watching() and (meanwhile := worker.changes_meanwhile()):
            worker.record(meanwhile)
        edits = [edit for edit in worker.state.edits if edit.by_default or everything]
        changes = [change for edit in edits for change in edit.changes]
        writes = reversal(workspace, worker.blobs, changes)
        # Deletions come first, since a folder may stand where a file has to go.
        for write in sorted(writes, key=lambda write: write.after is not None):
            workspace.write(write.path, write.after, write.executable)
        if changes:
            undone = tuple(as_change(worker.blobs, write) for write in writes)
            worker.record(EditsUndone(by=worker.session.actor(), changes=undone, everything=everything))
            worker.write_files()
    left = sorted({change.path for edit in worker.state.edits for change in edit.changes})
    return {"run": worker.run.id, "undone": [write.path for write in writes], "left": left}
