"""A file's text, with what it takes to write it back in the same encoding."""

import io
import re
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..support.markdown import Block, parse_blocks
from ..support.text import mark_of
from .findings import CheckError


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    encoding: str
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.encoding)


def read_source(root: Path, path: str) -> Source:
    try:
        data = (root / path).read_bytes()
    except OSError as error:
        raise CheckError(f"Cannot read {path}: {error.strerror}. Make it readable or leave it out.") from error
    mark, marked = mark_of(data)
    for encoding in (marked, declared_encoding(data)):
        try:
            return Source(path, data[len(mark) :].decode(encoding), encoding, mark)
        except (UnicodeError, LookupError):
            continue
    return Source(path, data.decode("latin-1"), "latin-1")


def declared_encoding(data: bytes) -> str:
    """The encoding in which Python would read these bytes."""
    # Without the replacement, a non-ASCII byte on the first two lines hides the declaration.
    head = data[:1000].decode("ascii", "replace").encode()
    try:
        return tokenize.detect_encoding(io.BytesIO(head).readline)[0]
    except SyntaxError:
        return "utf-8"


def split_lines(text: str) -> list[str]:
    """Lines as editors number them: unlike str.splitlines, a form feed or U+2028 ends none."""
    return re.split(r"\r\n|\r|\n", text)


def read_blocks(root: Path, path: str) -> Sequence[Block]:
    return parse_blocks(read_source(root, path).text)
