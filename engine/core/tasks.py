"""What a run asks for next, and how often an agent is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...events.agents import Role
from ...projections.state.run import Call, RunState

ATTEMPTS = 2


@dataclass(frozen=True)
class Task:
    """A question for an agent. `part` is 0 unless the content was split."""

    id: str
    agent: str
    role: Role
    iteration: int
    part: int = 0
    fallback: bool = False
    unreadable: str = ""


@dataclass(frozen=True)
class LocalTask:
    """Something that relook itself has to look at or do."""

    name: str
    argument: str = ""


@dataclass(frozen=True)
class Cancel:
    task: str


CLOSE_ROUND = LocalTask("close")

Work = Task | LocalTask | Cancel


class ExpectedReply(NamedTuple):
    """One answer that is wanted, with the calls made for it so far."""

    agent: str
    role: Role
    iteration: int
    part: int
    calls: tuple[Call, ...]
    has_fallback: bool

    @classmethod
    def of(cls, state: RunState, agent: str, role: Role, iteration: int, part: int = 0) -> "ExpectedReply":
        calls = [
            call
            for call in state.calls.values()
            if (sent := call.sent).agent == agent and sent.iteration == iteration and sent.part == part
        ]
        return cls(agent, role, iteration, part, tuple(calls), state.staff[agent].fallback is not None)

    @property
    def _misses(self) -> int:
        return sum(call.status in ("unreadable", "failed") and not call.attempt_refunded for call in self.calls)

    @property
    def status(self) -> Literal["due", "running", "answered", "failed"]:
        if self.calls and self.calls[-1].status in ("running", "answered") and not self.calls[-1].void:
            return "running" if self.calls[-1].status == "running" else "answered"
        return "due" if self._misses < ATTEMPTS + self.has_fallback else "failed"

    def task(self) -> Task:
        last = self.calls[-1] if self.calls else None
        part = f".p{self.part}" if self.part else ""
        return Task(
            id=f"{self.iteration}.{self.agent}{part}.{len(self.calls) + 1}",
            agent=self.agent,
            role=self.role,
            iteration=self.iteration,
            part=self.part,
            fallback=self._misses >= ATTEMPTS,
            unreadable=last.problem if last and last.status == "unreadable" and not last.void else "",
        )

    def failure(self) -> str:
        return f"{self.agent}: {self.calls[-1].problem if self.calls else 'not asked'}"


def expected_reviews(state: RunState, agents: Sequence[str], iteration: int, parts: int) -> list[ExpectedReply]:
    """Return the replies that a round needs: one a part from a model, and one from the built-in checks."""
    return [
        ExpectedReply.of(state, agent, "review", iteration, part)
        for agent in agents
        for part in (range(1, parts + 1) if parts > 1 and not state.staff[agent].builtin else [0])
    ]
