"""Reading the files that the checks look at."""

import io
import os
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..support.markdown import Block, parse_blocks
from ..support.text import Decoded, read_text
from .findings import CheckError


@dataclass(frozen=True)
class Files:
    """The files on disk or, with the other fields, as they were before a change."""

    root: Path
    # Read in place of what is on disk.
    held: Mapping[str, bytes] = field(default_factory=dict[str, bytes])
    # These count as being there, though they cannot be read.
    gone: frozenset[str] = frozenset()

    def exists(self, path: str) -> bool:
        # Unlike Path.exists, this is False for a name that is too long.
        return path in self.held or path in self.gone or os.path.exists(self.root / path)  # noqa: PTH110


def read_source(files: Files, path: str) -> Decoded:
    try:
        data = files.held[path] if path in files.held else (files.root / path).read_bytes()
    except OSError as error:
        raise CheckError(f"Cannot read {path}: {error.strerror}. Make it readable or leave it out.") from error
    return read_text(data, declared_encoding(data))


def declared_encoding(data: bytes) -> str:
    """Return the encoding in which Python would read these bytes."""
    # Without the replacement, a non-ASCII byte on the first two lines hides the declaration.
    head = data[:1000].decode("ascii", "replace").encode()
    try:
        return tokenize.detect_encoding(io.BytesIO(head).readline)[0]
    except SyntaxError:
        return "utf-8"


def read_blocks(files: Files, path: str) -> Sequence[Block]:
    return parse_blocks(read_source(files, path).text)
