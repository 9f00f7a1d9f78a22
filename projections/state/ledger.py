"""A feature folder's ledger: dismissals, and the text in its review log that relook did not write."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from ...events import ledger as ev
from ...events.base import Event
from ...events.issues import Issue
from ...events.loop import IssueDismissed
from .run import AggregateState, Rows, issue_row


class LedgerPhase(StrEnum):
    OPEN = auto()


@dataclass(eq=False, repr=False)
class LedgerState(AggregateState):
    project: str = ""
    folder: str = ""
    logs: dict[str | None, str] = field(default_factory=dict[str | None, str])
    set_aside: list[ev.LogSetAside] = field(default_factory=list[ev.LogSetAside])
    dismissals: list[tuple[IssueDismissed, str]] = field(default_factory=list[tuple[IssueDismissed, str]])

    def apply(self, event: Event, at: str) -> None:
        match event:
            case ev.LedgerOpened():
                self.project, self.folder = event.project, event.folder
            case ev.LogRead():
                self.logs[event.branch] = event.text
            case ev.LogSetAside():
                self.set_aside.append(event)
            case IssueDismissed():
                self.dismissals.append((event, at))
            case _:
                pass

    def rows(self) -> Rows:
        return {
            "issues": [
                issue_row(self.project, event.branch, event.type, dismissed(event)) for event, _ in self.dismissals
            ]
        }


def dismissed(event: IssueDismissed) -> Issue:
    changes = {"status": "dismissed", "note": event.reason, "revision": event.issue.revision + 1}
    return event.issue.model_copy(update=changes)
