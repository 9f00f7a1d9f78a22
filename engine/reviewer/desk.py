"""A reviewer and its files. What a person wrote in them becomes events before relook writes them again."""

from collections.abc import Iterator
from functools import partial

from ...events import reviewer as ev
from ...events.base import Observation
from ...events.run import Mark
from ...projections.decision_log import decision_file, log_entry, log_header
from ...projections.reviewer import Logged, ReviewerState
from ..errors import RelookError
from ..session import Session
from ..text import digest_of, rewritten
from ..workspace.workspace import REVIEWERS_FOLDER
from .layouts import FILES, LOG, Written, read_decisions
from .metadata import new_metadata, updated
from .rules import REVIEWER
from .shelf import METADATA, NAME, PROMPT, Shelf, holds_decisions, stock_prompt


class Desk:
    def __init__(self, session: Session, name: str) -> None:
        if not NAME.fullmatch(name):
            raise RelookError("bad_reviewer", f"{name!r} cannot be a reviewer's name. Use letters, digits, _ and -.")
        self._session, self._workspace = session, session.workspace
        self.name, self.folder = name, f"{REVIEWERS_FOLDER}/{name}"
        self._id = "reviewer-" + digest_of(f"{session.project}\n{name}".encode())[:16]
        self.stream = REVIEWER.load(session.store, self._id)

    @property
    def state(self) -> ReviewerState:
        return self.stream.state

    def shelf(self) -> Shelf:
        return Shelf.of(self._workspace.root / self.folder)

    def exists(self) -> bool:
        return bool(self.state.version or (shelf := self.shelf()).files or shelf.problems)

    def record(self, *observations: Observation) -> None:
        store = self._session.create_store()
        with store.database.transaction():
            self.stream = REVIEWER.load(store, self._id) if store is not self.stream.store else self.stream
            self.stream.refresh()
            opening = [] if self.state.version else [ev.ReviewerOpened(project=self._session.project, name=self.name)]
            if opening or observations:
                self.stream.record(*opening, *observations)

    def read(self) -> Shelf:
        """Takes in this checkout's files. They are rewritten only if that leaves them out of date."""
        shelf, before = self.shelf(), {name: each.revision for name, each in self.state.decisions.items()}
        claimed = self.take_in(shelf, at_home=True)
        remarked = any(
            each.revision > max(before.get(name, 0), 1) for name, each in self.state.decisions.items() if name in before
        )
        if remarked or claimed not in (None, self.state.claimed):
            self.write()
        return shelf

    def take_in(self, shelf: Shelf, at_home: bool) -> ev.Level | None:
        """Returns the level that the files name. Marks come first, since that is honoured as far as they earn it."""
        metadata, written = shelf.metadata(), shelf.decisions(self.name)
        blobs = self._session.create_store().blobs
        with self._session.store.database.transaction():
            self.record()
            state = self.state
            claim = [ev.TrustClaimed(level=metadata[1])] if metadata and metadata[1] != state.claimed else []
            profile = metadata[2] if metadata else state.profile
            prompt = blobs.put(shelf.files[PROMPT]) if PROMPT in shelf.files else state.prompt
            same = (profile, prompt) == (state.profile, state.prompt)
            entries = {each.entry.id: each for each in reversed(written)}
            new = [
                each.entry
                for each in written
                if each.entry.id not in state.decisions and entries[each.entry.id] is each
            ]
            self.record(
                *([] if same else [ev.ProfileRead(profile=profile, prompt=prompt)]),
                *(ev.DecisionLogged(entry=entry) for entry in new),
            )
            self.record(*self._new_marks([each for each in written if entries[each.entry.id] is each], shelf), *claim)
            if at_home:
                self._keep(shelf)
        return metadata and metadata[1]

    def _new_marks(self, written: list[Written], shelf: Shelf) -> Iterator[ev.DecisionMarked]:
        by = None
        for each in written:
            logged = self.state.decisions[each.entry.id]
            ticked = each.ticked - {logged.opinion[0]} if len(each.ticked) > 1 else each.ticked
            if len(ticked) > 1:
                shelf.problems.append((each.entry.file, f"{each.entry.chunk} is ticked both good and bad; untick one"))
                continue
            mark: Mark | None = next(iter(ticked), None)
            opinion = (mark or logged.opinion[0], each.feedback)
            stale = (mark, each.feedback) == logged.opinion_at(each.revision)
            if (mark or each.feedback) and opinion != logged.opinion and not stale:
                by, revision = by or self._session.actor(), max(logged.revision + 1, each.revision)
                yield ev.DecisionMarked(
                    id=each.entry.id,
                    mark=opinion[0],
                    feedback=opinion[1],
                    revision=revision,
                    source="ticked box",
                    by=by,
                )

    def _keep(self, shelf: Shelf) -> None:
        """Records the files that could not be written again from the events so far."""
        news: dict[str, str] = {}
        for name, data in shelf.files.items():
            base = self._base(name)
            if data != base and self._rendered(name, data) != self._rendered(name, base):
                news[name] = self._session.store.blobs.put(data)
        if news:
            self.record(ev.ReviewerFilesRead(branch=self._workspace.branch, files=news))

    def write(self, restore: bool = False) -> list[str]:
        """Returns the paths that changed. With `restore`, files that relook only read come back too."""
        with self._session.store.database.lock(self._id):
            shelf, branch = self.shelf(), self._workspace.branch
            self.stream.refresh()
            names = {*shelf.files, METADATA, PROMPT, *(each.entry.file for each in self._own())}
            names |= {name for name, texts in self.state.files.items() if restore and branch in texts}
            changed: list[str] = []
            for name in sorted(names - {name for name, _ in shelf.problems}):
                on_disk, path = shelf.files.get(name), f"{self.folder}/{shelf.names.get(name, name)}"
                data = self._rendered(name, self._base(name) if on_disk is None else on_disk)
                if data is not None and data != on_disk:
                    self._workspace.write(path, data)
                    changed.append(path)
                    if name == LOG:
                        # An entry that was written late stands out of order.
                        self._keep(Shelf({name: data}))
            return changed

    def file_for(self, chunk: str, iteration: int, run: str, plain_name: bool) -> str:
        """In the layout that the reviewer already has."""
        folder, known = self._workspace.root / self.folder, {each.entry.file for each in self.state.decisions.values()}
        if not (folder / FILES).is_dir():
            return LOG
        name = f"{FILES}/{chunk.rpartition('/')[2]}_{iteration}"
        free = plain_name and f"{name}.md" not in known and not (folder / f"{name}.md").exists()
        return f"{name}.md" if free else f"{name}_{run}.md"

    def _own(self, file: str | None = None) -> list[Logged]:
        """This branch's decisions. One that trust left unwritten is written once it is marked, so that marks travel."""
        return [
            each
            for each in self.state.decisions.values()
            if file in (None, each.entry.file) and not each.entry.imported
            if each.entry.branch == self._workspace.branch and (each.entry.detail != "none" or each.marks)
        ]

    def _base(self, name: str) -> bytes | None:
        texts = self.state.files.get(name, {})
        # A log differs from branch to branch, and one branch must not get another's.
        digest = texts.get(self._workspace.branch) or (next(reversed(texts.values()), None) if name != LOG else None)
        return self._session.store.blobs.find(digest) if digest else None

    def _rendered(self, name: str, data: bytes | None) -> bytes | None:
        state = self.state
        if holds_decisions(name):
            return rewritten(data, partial(self._with_decisions, name)) or None
        if name == PROMPT and data is None:
            return self._session.store.blobs.find(state.prompt or "") or stock_prompt().encode()
        if name == METADATA:
            try:
                return rewritten(data or new_metadata(self.name, state.profile).encode(), partial(updated, state=state))
            except ValueError:
                return data
        return data

    def _with_decisions(self, name: str, text: str) -> str:
        held = {each.entry.id for each in read_decisions(self.name, name, text, [])} if name == LOG else set[str]()
        missing = (
            [each.entry for each in self._own(name) if each.entry.id not in held] if name == LOG or not text else []
        )
        if missing and name == LOG:
            text = "\n".join([text.rstrip("\n") + "\n" if text else log_header(self.name), *map(log_entry, missing)])
        elif missing:
            text = decision_file(missing[0])
        for each in reversed(read_decisions(self.name, name, text, [])):
            logged = self.state.decisions.get(each.entry.id)
            if logged and logged.marks and not _shows(each, logged):
                text = text[: each.span[0]] + each.write(logged.opinion, logged.revision) + text[each.span[1] :]
        return text


def _shows(written: Written, logged: Logged) -> bool:
    mark, feedback = logged.opinion
    return (written.ticked, written.feedback, written.revision) == ({mark} - {None}, feedback, logged.revision)
