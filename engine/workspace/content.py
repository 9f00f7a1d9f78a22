"""Reading the files that a review is about."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...events.files import Content, Skipped
from ..store.blobs import Blobs
from ..support.errors import RelookError
from ..support.text import decode, digest_of, split_lines, storable
from .workspace import Workspace

LARGEST_FILE = 5_000_000
LARGEST_TOTAL = 100_000_000
BINARY, TOO_LARGE = "binary", f"over {LARGEST_FILE // 10**6} MB"


@dataclass
class FileContents:
    content: Content = field(default_factory=Content)
    skipped: list[Skipped] = field(default_factory=list[Skipped])
    lines: int = 0


def read_content(workspace: Workspace, blobs: Blobs, paths: Iterable[str]) -> FileContents:
    reading, total = FileContents(), 0
    for path in sorted(set(paths)):
        file = workspace.root / path
        if storable(path) != path:
            reading.skipped.append(Skipped(path=storable(path), reason="its name is not UTF-8"))
        elif not os.path.lexists(file):
            reading.content[path] = None
        elif file.is_file() and file.lstat().st_size > LARGEST_FILE:
            with file.open("rb") as opened:
                reason = BINARY if b"\0" in opened.read(8000) else TOO_LARGE
            reading.skipped.append(
                Skipped(path=path, reason=reason, digest=workspace.fingerprint(path), unreviewable=reason == BINARY)
            )
        elif (data := workspace.read(path)) is None:
            reason = "a symbolic link" if file.is_symlink() else "not a regular file"
            reading.skipped.append(
                Skipped(path=path, reason=reason, digest=workspace.fingerprint(path), unreviewable=True)
            )
        elif (text := decode(data)) is None:
            reading.skipped.append(Skipped(path=path, reason=BINARY, digest=digest_of(data), unreviewable=True))
        else:
            reading.content[path] = blobs.put(data)
            reading.lines += len(split_lines(text)) if text.strip() else 0
            if (total := total + len(data)) > LARGEST_TOTAL:
                message = f"there is over {LARGEST_TOTAL // 10**6} MB of text to review. Name a smaller target."
                raise RelookError("too_large", message)
    return reading


def changed_since(workspace: Workspace, content: Content) -> tuple[str, ...]:
    return tuple(path for path, digest in content.items() if workspace.fingerprint(path) != digest)
