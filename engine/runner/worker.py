"""The side of a workflow that touches the world. Each workflow fills in its prompts, its reader and its chores."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, TypeVar

from ...events.agents import Agent, AgentChoice, Usage
from ...events.base import Event, Observation
from ...events.files import Skipped
from ...events.run import FilesChanged, Parsed, ReplyReceived, TaskDispatched, TaskFailed
from ...projections.reports.progress import narrate
from ...projections.state.run import Json, RunState
from ..agents import drivers
from ..agents.contract import AgentCall, Answer
from ..agents.replies import READER_VERSION, Unreadable
from ..checks.findings import CheckError
from ..core.aggregate import Aggregate
from ..core.budget import left
from ..core.session import Session
from ..core.tasks import LocalTask, Task
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import one_line, storable
from ..workspace.content import changed_since
from ..workspace.patches import changes_meanwhile
from ..workspace.snapshots import Snapshot
from ..workspace.workspace import CONFIG_FOLDER
from .agent_access import goes_to
from .masking import Masker

S = TypeVar("S", bound=RunState)


@dataclass(frozen=True)
class Result:
    answer: Answer
    seconds: float
    # The built-in checks have no text to be read.
    parsed: Parsed | None = None


class Worker(ABC, Generic[S]):
    # Whether the operator has to be on the run's branch to answer it.
    resolved_in_place = True

    def __init__(self, session: Session, run: Aggregate[S]) -> None:
        self.session, self.run = session, run
        self.workspace, self.blobs = session.workspace, run.store.blobs
        self.stop = threading.Event()
        self.masker = Masker(self.blobs)
        self.snapshot = Snapshot(self.workspace, run.id)
        self._told = len(run.history)

    @property
    def state(self) -> S:
        return self.run.state

    @property
    @abstractmethod
    def group(self) -> str:
        """The name under which the config chooses all of the run's agents at once."""

    def staffing(self) -> dict[str, AgentChoice]:
        """The run's agents, as the config has them now."""
        return {name: self.session.config.staffing(name, self.group, self.state.host) for name in self.state.staff}

    @abstractmethod
    def needed(self) -> list[str]:
        """The agents that the run may call."""

    def changed(self) -> tuple[str, ...]:
        """The reviewed files that are no longer as the run knows them."""
        return changed_since(self.workspace, self.state.content)

    def joined(self, present: Iterable[str], skipped: Iterable[Skipped]) -> tuple[str, ...]:
        """Those of the files that belong to the review now, but that the run has not seen."""
        known = {*self.state.content, *(file.path for file in skipped)}
        known |= {change.path for edit in self.state.edits if edit.by_fixer for change in edit.changes}
        return tuple(path for path in map(storable, present) if path not in known)

    def is_on_its_branch(self) -> bool:
        return self.state.branch == self.workspace.present_branch()

    def require_its_branch(self) -> None:
        if not self.is_on_its_branch():
            branch = self.state.branch or "its detached HEAD"
            raise RelookError("other_checkout", f"the checkout left {branch} in mid-run. Switch back to it.")

    def is_watching(self) -> bool:
        """Whether reviewers are at work, who must leave the files alone."""
        return self.state.phase == "reviewing"

    def take_snapshot(self) -> None:
        self.snapshot.take(self.state.content, [f"/{CONFIG_FOLDER}/"])

    def changes_meanwhile(self) -> FilesChanged | None:
        return changes_meanwhile(self.workspace, self.blobs, self.snapshot, self.state.content)

    def reopen(self) -> tuple[str, ...]:
        """Gets ready to go on after a pause, and returns the reviewed files that changed during it."""
        changed = self.changed()
        if self.is_watching() and (meanwhile := self.changes_meanwhile()):
            self.record(meanwhile)
        self.take_snapshot()
        return changed

    @abstractmethod
    def perform(self, task: LocalTask) -> None: ...

    @abstractmethod
    def prompt(self, task: Task) -> str: ...

    @abstractmethod
    def read(self, sent: TaskDispatched, reply: str) -> Parsed:
        """Raises Unreadable."""

    @abstractmethod
    def builtin(self, task: Task) -> Callable[[], tuple[str, Parsed]]:
        """The built-in checks' answer, as a function that is safe to call from another thread."""

    @abstractmethod
    def write_files(self) -> None:
        """Brings the files that are projections of this run up to date."""

    @abstractmethod
    def log(self, windowed: bool) -> Json:
        """The run's own record as data, and under `text` as it is written."""

    @abstractmethod
    def narrate(self, event: Event) -> list[Json]:
        """Notes on one of the workflow's own events."""

    def examine(self, sent: TaskDispatched, parsed: Parsed) -> Parsed:
        """Adds relook's own findings about a reply."""
        return parsed

    def schema(self, task: Task) -> Mapping[str, object] | None:
        return None

    def ready_for(self, task: Task) -> bool:
        return True

    def settle(self) -> None:
        """Records whatever must not wait for a resume."""
        return

    def release(self) -> None:
        return

    def record(self, *observations: Observation) -> None:
        self.run.record(*observations)
        self.announce()

    def catch_up(self) -> None:
        """What other processes recorded is theirs to tell."""
        self.run.refresh()
        self._told = len(self.run.history)

    def announce(self) -> None:
        news, self._told = self.run.history[self._told :], len(self.run.history)
        for event, _ in news:
            for note in narrate(self.state, event) or self.narrate(event):
                self.session.tell(note)

    def agent_for(self, task: Task) -> Agent:
        """From this machine's config, never from the store: a shared store must not be able to run commands here."""
        staffing = self.staffing()[task.agent]
        return (task.fallback and staffing.fallback) or staffing.agent

    def is_for_host(self, task: Task) -> bool:
        return goes_to(self.state.host, self.agent_for(task))

    def dispatch(self, task: Task) -> str:
        """Records the dispatch, and returns the prompt."""
        agent, prompt = self.agent_for(task), self.prompt(task)
        self.record(
            TaskDispatched(
                task=task.id,
                agent=task.agent,
                role=task.role,
                iteration=task.iteration,
                part=task.part,
                cli=agent.cli,
                model=agent.model,
                prompt=self.blobs.put(prompt),
                host=self.is_for_host(task),
            )
        )
        return prompt

    def call(self, task: Task, prompt: str, cancel: threading.Event) -> Callable[[], Result]:
        """For another thread to make."""
        agent, polling, remaining = self.agent_for(task), self.session.config.settings.polling, left(self.state)
        if agent.cli == "checks":
            return _timed_checks(self.builtin(task))
        request = AgentCall(
            agent=agent,
            name=task.agent,
            role=task.role,
            prompt=prompt,
            root=self.workspace.root,
            env={"RELOOK_AGENT": task.agent, "RELOOK_ITERATION": str(task.iteration), "RELOOK_RUN": self.run.id},
            idle_timeout=polling.idle_timeout,
            max_timeout=min(polling.max_timeout, max(remaining.get("seconds", polling.max_timeout), 1)),
            cancel=cancel,
            schema=self.schema(task),
            max_cost=remaining.get("usd"),
        )
        return _timed_call(request)

    def seconds_since(self, at: str) -> float:
        return max((datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds(), 0)

    def receive(self, task: str, result: Result) -> None:
        answer, seconds, sent = result.answer, round(result.seconds, 3), self.state.calls[task].sent
        if answer.failure:
            output = self.blobs.put(answer.text) if answer.text else None
            detail = one_line(mask(answer.detail), 600)
            self.record(
                TaskFailed(
                    task=task, failure=answer.failure, detail=detail, output=output, usage=answer.usage, seconds=seconds
                )
            )
            return
        try:
            # The built-in checks know which secrets they might quote, and have masked them.
            parsed = self.masker.cleaned(
                result.parsed or self.read(sent, answer.text), {} if result.parsed else self.state.content
            )
            parsed, problem = self.examine(sent, parsed), ""
        except Unreadable as error:
            parsed, problem = None, one_line(mask(str(error), self.masker.secrets(self.state.content)), 600)
        reply, reader = self.blobs.put(answer.text), READER_VERSION
        self.record(
            ReplyReceived(
                task=task,
                reply=reply,
                reader=reader,
                parsed=parsed,
                problem=problem,
                usage=answer.usage,
                seconds=seconds,
            )
        )


def _timed_call(request: AgentCall) -> Callable[[], Result]:
    def call() -> Result:
        start = time.monotonic()
        return Result(drivers.ask(request), time.monotonic() - start)

    return call


def _timed_checks(check: Callable[[], tuple[str, Parsed]]) -> Callable[[], Result]:
    def call() -> Result:
        start, free = time.monotonic(), Usage(input_tokens=0, output_tokens=0, cost_usd=0)
        try:
            text, parsed = check()
        except CheckError as error:
            return Result(Answer(failure="exit", detail=str(error), usage=free), time.monotonic() - start)
        return Result(Answer(text, usage=free), time.monotonic() - start, parsed)

    return call
