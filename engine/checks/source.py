"""Reading the files that the checks look at."""

import io
import tokenize
from collections.abc import Sequence
from pathlib import Path

from ..support.markdown import Block, parse_blocks
from ..support.text import Decoded, read_text
from .findings import CheckError


def read_source(root: Path, path: str) -> Decoded:
    try:
        data = (root / path).read_bytes()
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


def read_blocks(root: Path, path: str) -> Sequence[Block]:
    return parse_blocks(read_source(root, path).text)
