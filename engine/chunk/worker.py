"""A chunk's dealings with files, its reviewer and its agent."""

from collections.abc import Callable
from functools import partial
from posixpath import normpath

from ...events.base import Event, Observation
from ...events.chunk import ContentChecked
from ...events.replies import Concern, Judgement
from ...events.reviewer import DecisionLogged
from ...events.run import Parsed, TaskDispatched
from ...projections.reports.decision_log import feedback, log_entry
from ...projections.state.chunk import ChunkState, subject_of
from ...projections.state.run import Json
from .. import matcher
from ..core.tasks import LocalTask, Task
from ..reviewers.repository import ReviewerRepository
from ..runner.prompt_content import assembled
from ..runner.worker import Worker
from ..workspace.config import CHUNK_GROUP
from ..workspace.sections import write_section
from . import builtin, prompts, replies
from .narration import narrate
from .submission import ChunkRequest, files_of, submission

FEEDBACK = "REVIEW_FEEDBACK.md"


class ChunkWorker(Worker[ChunkState]):
    resolved_in_place = False

    @property
    def group(self) -> str:
        return CHUNK_GROUP

    def needed(self) -> list[str]:
        return [self.state.review.reviewer] if self.state.phase in ("capturing", "reviewing", "failed") else []

    def changed(self) -> tuple[str, ...]:
        submitted = self.state.review.submitted
        return super().changed() + self.joined(files_of(self.workspace, submitted.base), submitted.skipped)

    def narrate(self, event: Event) -> list[Json]:
        return narrate(self.state, event)

    def prompt(self, task: Task) -> str:
        return assembled(prompts.sections(self.state, self.blobs), task)

    def schema(self, task: Task) -> Json:
        return replies.schema()

    def read(self, sent: TaskDispatched, reply: str) -> Parsed:
        submitted = self.state.review.submitted
        quoted = self.blobs.text(submitted.shown.text) + self.blobs.text(submitted.goal.documents)
        return replies.read_judgement(reply, submitted.goal.criteria, self.state.policy.mode == "final", quoted)

    def examine(self, sent: TaskDispatched, parsed: Parsed) -> Parsed:
        assert isinstance(parsed, Judgement)
        known = list(self.state.issues.values())
        found = matcher.match_loosely([*map(_finding, parsed.concerns)], [_finding(issue.concern) for issue in known])
        concerns = [
            concern.model_copy(update={"matches": None if index is None else known[index].id})
            for concern, index in zip(parsed.concerns, found, strict=True)
        ]
        return parsed.model_copy(update={"concerns": tuple(concerns)})

    def builtin(self, task: Task) -> Callable[[], tuple[str, Parsed]]:
        paths = [path for path, digest in self.state.content.items() if digest]
        return partial(builtin.review, self.workspace.root, paths)

    def perform(self, task: LocalTask) -> None:
        state, last = self.state, self.state.review.submitted
        if task.name == "capture":
            self.record(
                submission(
                    self.session, ChunkRequest(state.policy, last.reviewer.name, last.base, last.questions, state.host)
                )
            )
            self.take_snapshot()
            return
        repository, meanwhile = ReviewerRepository(self.session, last.reviewer.name), self.changes_meanwhile()
        with self.run.store.database.transaction():
            self.run.record(*filter(None, [meanwhile]), ContentChecked())
            state = self.state
            if state.review.made:
                file = repository.file_for(
                    state.policy.chunk, state.review.number, state.id, state.policy.mode == "final"
                )
                repository.record(DecisionLogged(entry=state.entry(state.review, file)))
        self.announce()
        self.write_files()

    def record(self, *observations: Observation) -> None:
        super().record(*observations)
        if self.state.outcome or self.state.phase == "awaiting":
            self.write_files()

    def write_files(self) -> None:
        if self.is_on_its_branch():
            repository = ReviewerRepository(self.session, self.state.review.reviewer)
            repository.read()
            repository.write()
            self.write_feedback()
        if self.state.ended:
            self.snapshot.discard()

    def write_feedback(self) -> list[str]:
        """Returns its path if it changed. An approval at the first try needs no such file."""
        state, path = self.state, normpath(f"{self.state.policy.chunk}/{FEEDBACK}")
        runs = self.run.store.runs("project = ? AND subject = ?", state.started.project, subject_of(state.policy))
        at_once = not state.issues and all((run["state"], run["iterations"]) == ("passed", 1) for run in runs)
        if (at_once and self.workspace.read(path) is None) or not (self.workspace.root / path).parent.is_dir():
            return []
        try:
            return [path] if write_section(self.workspace, path, state.policy.mode, feedback(state)) else []
        except ValueError as error:
            self.session.warn(f"{path} is left as it is, since {error}; `relook show {state.id}` has the feedback")
            return []

    def log(self, windowed: bool) -> Json:
        entries = [self.state.entry(review, "") for review in self.state.decided]
        text = "\n".join(log_entry(entry.model_copy(update={"detail": "full"})) for entry in entries)
        decisions = [entry.model_dump(mode="json", exclude={"file"}) for entry in entries]
        return {"run": self.run.id, "decisions": decisions, "text": text or "No decision has been made."}


def _finding(concern: Concern) -> matcher.Remark:
    return matcher.Remark(concern.description, concern.location, key=concern.key)
