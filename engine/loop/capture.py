"""Which files a loop reviews, and what they hold at the start of an iteration."""

from collections.abc import Iterable
from pathlib import Path

from ...events.loop import ContentCaptured, Issue
from ...events.policy import Base, LoopPolicy
from ..runner.prompt_content import split
from ..store.blobs import Blobs
from ..support.errors import RelookError
from ..support.text import decode
from ..workspace.change import changed_paths
from ..workspace.content import FileContents, read_content
from ..workspace.patches import is_taken_out
from ..workspace.workspace import Workspace


def resolve_targets(workspace: Workspace, names: Iterable[str | Path]) -> tuple[str, ...]:
    targets: list[str] = []
    for name in names:
        if not str(name) or not (workspace.cwd / name).exists():
            raise RelookError("missing_target", f"there is no file or folder {str(name)!r}. Check the path.")
        targets.append(workspace.relative(name))
        if workspace.is_record(targets[-1]) or not workspace.holds(f"{targets[-1]}/file"):
            raise RelookError("bad_target", f"{name} is relook's or git's own record. Name the work to review.")
    return tuple(dict.fromkeys(targets))


def files_of(workspace: Workspace, targets: tuple[str, ...], base: Base | None) -> list[str]:
    if not targets:
        if base is None:
            message = "this is not a git repository, so there is no change to review. Name a file or folder."
            raise RelookError("no_target", message)
        return changed_paths(workspace, base)
    folders = {target for target in targets if (workspace.root / target).is_dir()}
    return [path for target in targets for path in (workspace.files_in(target) if target in folders else [target])]


def require_content(blobs: Blobs, targets: tuple[str, ...], base: Base | None, reading: FileContents) -> None:
    """Nothing to review is not a pass."""
    texts = (decode(blobs.get(digest)) or "" for digest in reading.content.values() if digest)
    if any(text.strip() for text in texts) or (reading.content and not targets):
        return
    subject = ", ".join(targets) or f"the change against {base.name if base else 'nothing'}"
    if len(reading.skipped) == 1 and reading.skipped[0].path in targets:
        raise RelookError(
            "bad_target", f"{subject} cannot be reviewed ({reading.skipped[0].reason}). Name a text file."
        )
    if reading.skipped and not reading.content:
        raise RelookError("nothing_to_review", f"{subject} holds no text file that can be reviewed. Name one.")
    way_out = "Name a file with content." if targets else "Name a target, or another base with --base."
    raise RelookError("nothing_to_review", f"{subject} is empty, so there is nothing to review. {way_out}")


def captured(
    workspace: Workspace,
    blobs: Blobs,
    policy: LoopPolicy,
    reading: FileContents,
    room: int | None,
    known: Iterable[Issue],
) -> ContentCaptured:
    base = None if policy.targets else policy.base
    return ContentCaptured(
        content=reading.content,
        skipped=tuple(reading.skipped),
        lines=reading.lines,
        parts=split(workspace, blobs, reading.content, base, room) if room else (),
        taken_out=tuple(issue.id for issue in known if issue.status == "fixed" and _is_back(workspace, blobs, issue)),
    )


def read_again(workspace: Workspace, blobs: Blobs, policy: LoopPolicy, earlier: Iterable[str]) -> FileContents:
    """A file stays under review even if a fix deletes it, or brings it back to the base."""
    return read_content(workspace, blobs, [*earlier, *files_of(workspace, policy.targets, policy.base)])


def _is_back(workspace: Workspace, blobs: Blobs, issue: Issue) -> bool:
    if issue.fix:
        return any(is_taken_out(blobs, change, workspace.read(change.path)) for change in issue.fix)
    return workspace.fingerprint(issue.path) == issue.digest
