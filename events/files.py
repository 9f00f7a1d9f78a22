"""Content, and changes to it. Paths are relative to the project's root, with forward slashes."""

from .base import Blob, Value

Content = dict[str, Blob | None]
"""Files by path. None is a deleted file."""


class FileChange(Value):
    path: str
    before: Blob | None
    after: Blob | None
    executable: bool = False


class Skipped(Value):
    path: str
    reason: str
    digest: str | None = None
    # No reviewer could have read it, as against a text that relook left out. Only then does a pass cover it.
    unreviewable: bool = False


class Span(Value):
    path: str
    first: int
    last: int


class Part(Value):
    """As much of the content as fits one prompt, and the lines that it shows."""

    text: Blob
    spans: tuple[Span, ...]
