"""Content, and changes to it. Paths are relative to the project's root, with forward slashes."""

from typing import Literal

from .base import Blob, Value

Content = dict[str, Blob | None]
"""Files by path. None is a deleted file."""

Kind = Literal["text", "left_out", "unreadable", "unshowable"]
"""A changed file is shown, or left out by policy, or no text at all, or source that cannot be shown."""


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
    kind: Kind | None = None
    # What reviewers are told in its place, such as its sizes, or a lock file's packages.
    detail: str = ""


class Step(Value):
    """One file's way from one content to another. Each is git's `MODE:OBJECT`, or empty where there is no file."""

    path: str
    # Its name before, which differs in a rename.
    old_path: str
    before: str
    after: str
    kind: Kind
    # The content after it, if that is text.
    text: Blob | None = None
    # Equal for the same edits amid the same lines, so that a pass can be carried over a rebase.
    patch: str = ""


class Span(Value):
    path: str
    first: int
    last: int


class Part(Value):
    """As much of the content as fits one prompt, and the lines that it shows."""

    text: Blob
    spans: tuple[Span, ...]
