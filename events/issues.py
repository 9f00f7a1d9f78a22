"""An issue that outlives its run, and the trace by which it follows its code."""

from typing import Literal

from .base import Observation, Value
from .files import FileChange
from .replies import Severity

Status = Literal["open", "fixed", "rejected", "dismissed"]


class Place(Value):
    """A file as it was when an issue was reported in it. Lines are short hashes, so no code is copied."""

    id: str
    path: str
    # The hash of the whole file, blank lines aside.
    shape: str
    # The line that was named, with its neighbours if it is too short to tell apart.
    lines: tuple[str, ...] = ()
    # The lines around those. Where no line was named, some of those that the step added or removed.
    near: tuple[str, ...] = ()
    # The file's content, for as long as a store has it.
    text: str | None = None


class Fix(Value):
    """The edits that were confirmed to mend an issue, although its `places` were still there."""

    places: tuple[str, ...]
    paths: tuple[str, ...]
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


class Trace(Value):
    places: tuple[Place, ...] = ()
    fixes: tuple[Fix, ...] = ()
    # The shapes of its files when it was closed.
    cleared: tuple[str, ...] = ()


class Remark(Value):
    """One turn in an issue's thread."""

    by: str
    # `silence` is a reviewer that confirmed a claim only by not reporting the issue again.
    kind: Literal["report", "claim", "answer", "silence", "operator"]
    text: str
    at: str = ""


class Issue(Value):
    id: str
    severity: Severity
    description: str
    location: str = ""
    verified: bool = False
    raised_by: tuple[str, ...]
    status: Status = "open"
    note: str = ""
    regression_of: str | None = None
    key: str | None = None
    # The run that raised it and that run's feature folder. An ID alone repeats across folders and clones.
    origin: str
    home: str
    # The file that it follows (or the whole target), and that content's hash when it was last seen open.
    path: str
    digest: str | None
    # Counts changes, so that the later of two copies wins without trusting a clock.
    revision: int = 1
    fix: tuple[FileChange, ...] = ()
    trace: Trace | None = None
    thread: tuple[Remark, ...] = ()

    @property
    def number(self) -> str:
        """The ID without the `@run` that tells two equal ones apart."""
        return self.id.partition("@")[0]

    @property
    def identity(self) -> str:
        return f"{self.number}@{self.origin}"

    @property
    def is_grave(self) -> bool:
        return self.severity in ("C", "H")


class IssuesTraced(Observation):
    """Where the issues that a round reported lie, and what mended those that it closed. By each issue's identity."""

    traces: dict[str, Trace]
