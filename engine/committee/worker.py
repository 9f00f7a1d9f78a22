"""A committee's dealings with the analysis, the debts, its files and its members."""

from collections.abc import Callable
from functools import cached_property

from ...events import committee as ev
from ...events.base import Event, Observation
from ...events.replies import Position
from ...events.run import Parsed, TaskDispatched
from ...projections.reports import committee_files
from ...projections.reports.progress import line
from ...projections.state.committee import CommitteeState
from ...projections.state.run import Json
from .. import matcher
from ..analysis.change import Examination
from ..checks.catalog import NO_MODEL
from ..core.tasks import LocalTask, Task
from ..debts.repository import Debts
from ..runner.prompt_content import assembled
from ..runner.worker import Worker
from ..store.store import OWN
from ..support.errors import RelookError
from ..workspace import github
from ..workspace.change import changed_paths
from ..workspace.config import COMMITTEE_GROUP
from ..workspace.content import changed_since
from . import prompts, replies
from .folder import write_folder
from .measuring import analysis_of, examine, paths_of
from .narration import narrate

_ABSTENTION = Position(position="ABSTAIN", reason="The built-in checks do not deliberate.")
_WRITTEN_AFTER = (ev.ChangeCaptured, ev.StructureChecked, ev.ChangeSized, ev.ChangeVerified, ev.RequestResolved)


class CommitteeWorker(Worker[CommitteeState]):
    @property
    def group(self) -> str:
        return COMMITTEE_GROUP

    def needed(self) -> list[str]:
        return list(self.state.members or self.state.staff)

    def is_watching(self) -> bool:
        return self.state.phase in ("proposal", "debate", "revalidating")

    def changed(self) -> tuple[str, ...]:
        state = self.state
        unread = {file.path: file.digest for file in state.captured.skipped if file.digest}
        joined = self.joined(changed_paths(self.workspace, state.policy.base), state.captured.skipped)
        return super().changed() + changed_since(self.workspace, {**unread}) + joined

    def narrate(self, event: Event) -> list[Json]:
        return [line(text) for text in narrate(self.state, event)]

    def prompt(self, task: Task) -> str:
        return assembled(prompts.sections(self.state, self.blobs, task), task)

    def schema(self, task: Task) -> Json:
        return replies.schema()

    def read(self, sent: TaskDispatched, reply: str) -> Parsed:
        return replies.read_position(reply, self.blobs.text(self.state.captured.parts[max(sent.part - 1, 0)].text))

    def builtin(self, task: Task) -> Callable[[], tuple[str, Parsed]]:
        return lambda: (f"{NO_MODEL}position: ABSTAIN\n", _ABSTENTION)

    @cached_property
    def _examination(self) -> Examination:
        """Phases A to C share it."""
        return examine(self.session, self.state.policy, self.state.captured)

    def perform(self, task: LocalTask) -> None:
        match task.name:
            case "structure":
                self.record(ev.StructureChecked(analysis=analysis_of(self._examination)))
            case "election":
                found = self._examination
                self.record(ev.ChangeSized(modules=found.modules, interface_changes=found.interface_changes))
            case "verification":
                self.record(
                    ev.ChangeVerified(analysis=analysis_of(self._examination), debts=self.owed(self.state.captured))
                )
            case _:
                self._close_round()

    def owed(self, captured: ev.ChangeCaptured) -> tuple[ev.OwedDebt, ...]:
        debts = Debts(self.session, self.state.policy.base)
        for path, cause in debts.problems:
            self.session.warn(f"{path} is not counted as a debt, since {cause}")
        return debts.weigh(paths_of(captured))

    def _close_round(self) -> None:
        items = [
            ((member, index), matcher.Remark(item.title, item.path, member))
            for member, said in self.state.final_positions().items()
            for index, item in enumerate(said.fix_items)
            if said.position != "ABSTAIN"
        ]
        groups = tuple(tuple(items[at][0] for at in group) for group in matcher.group([item for _, item in items]))
        self.record(*filter(None, [self.changes_meanwhile()]), ev.RoundClosed(matcher=matcher.VERSION, groups=groups))

    def record(self, *observations: Observation) -> None:
        before = self.state.phase
        super().record(*observations)
        ended = self.state.outcome and self.state.phase != before
        if self.state.phase != "aborted" and (ended or any(isinstance(each, _WRITTEN_AFTER) for each in observations)):
            self.write_files()
        if ended and self.state.phase not in ("aborted", "failed"):
            self.post()

    def write_files(self) -> None:
        if self.is_on_its_branch():
            self.rewrite()
        if self.state.ended:
            self.snapshot.discard()

    def rewrite(self) -> list[str]:
        """The folder shows its branch's latest run. Debts are retired once the change has passed."""
        state = self.state
        latest = self.run.store.runs(
            f"project = ? AND subject = ? AND kind = 'committee' AND {OWN}",
            state.started.project,
            state.policy.folder,
            limit=1,
        )
        if latest[0]["run"] != state.id:
            return []
        if state.phase == "passed" and (repaid := state.repaid):
            debts = Debts(self.session, state.policy.base)
            debts.retire(repaid, state.id)
            debts.write()
        return write_folder(self.session, state.policy.folder, state.id, committee_files.files(state))

    def post(self, pr: int | None = None) -> None:
        """The verdict stands whether or not its comment can be posted."""
        if self.state.policy.scope == "pr" and self.is_on_its_branch():
            try:
                posted = github.upsert_comment(
                    self.workspace.root,
                    "relook:committee",
                    committee_files.comment(self.state),
                    pr or self.state.policy.pr,
                )
                self.session.tell(line(f"comment {posted['action']}: {posted['url']}"))
            except RelookError as error:
                self.session.warn(f"no comment was posted: {error.message} The same command tries again.")

    def log(self, windowed: bool) -> Json:
        files = committee_files.files(self.state)
        text = files.get("review-report.md") or "\n".join(files.values())
        return {"run": self.run.id, "files": files, "text": text or "No phase has ended yet."}
