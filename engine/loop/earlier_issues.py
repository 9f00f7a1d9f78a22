"""The issues that outlive a run: from this store, and from the logs of runs that it lacks."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import normpath

from pydantic import ValidationError

from ...events.loop import Issue
from ...projections.state.run import Json
from ..core.session import Session
from ..support.secrets import mask
from ..support.text import decode, one_line
from ..workspace.files import read_file
from .folder import KEPT, LOG, Folder
from .log_text import mappings, salvaged

ISSUE_ID = re.compile(r"(?P<prefix>[A-Z]{1,8})-(?P<number>\d{1,9})(?:@(?P<origin>\w+))?")
MOST_CLOSED = 200
MOST_BULLETS = 5


@dataclass(frozen=True)
class Remembered:
    type: str
    issue: Issue
    imported: bool


class EarlierIssues:
    """What the present branch knows: its own runs, the runs that its logs name, and every dismissal."""

    def __init__(self, session: Session, folder: str, paths: Iterable[str]) -> None:
        self._session, self._project = session, session.project
        folders = {str(parent) for path in paths for parent in PurePosixPath(path).parents} - {folder}
        # With --policy-from the logs come from that commit too, so that a change cannot dismiss its own issues.
        texts = [session.config.own_file(normpath(f"{each}/{LOG}")) or "" for each in [folder, *sorted(folders)]]
        if not session.policy_from:
            texts[0] = Folder(session, self._project, folder).log_text()
            # A log that was set aside, as after a merge conflict, still holds a teammate's open issues.
            kept = [file for each in [folder, *sorted(folders)] for file in (session.workspace.root / each).glob(KEPT)]
            texts += [decode(read_file(file) or b"") or "" for file in kept]
        self._own = salvaged(texts[0])
        self._logs = [*self._own, *(log for text in texts[1:] if text for log in salvaged(text))]
        self._held = {str(entry.get("run")) for log in self._logs for entry in mappings(log.get("iterations"))}

    def on_paths(self, covers: Callable[[str], bool]) -> list[Remembered]:
        issues = self._session.store.issues
        # By ID, since a later copy of an issue may follow another file.
        paths = filter(covers, issues.paths(self._project))
        ids = {row for path in paths for row in issues.numbers_on(self._project, path)}
        stored = [each for row in sorted(ids) for each in self._stored(*row)]
        return [each for each in _latest([*stored, *self._imported()]) if covers(each.issue.path)]

    def numbered(self, prefix: str, number: int) -> list[Remembered]:
        imported = [each for each in self._imported() if each.issue.number == f"{prefix}-{number:03}"]
        return _latest([*self._stored(None, prefix, number), *imported])

    def earlier_fixes(self) -> tuple[str, ...]:
        """What the fixers of earlier reviews in this folder did, the latest last."""
        fixes = dict(fix for log in self._own for entry in mappings(log.get("iterations")) for fix in _fixes(entry))
        lines = [f"{issue_id}: {one_line(mask(note), 200)}" for issue_id, note in fixes.items() if note]
        return tuple(lines[-MOST_BULLETS:])

    def _stored(self, home: str | None, prefix: str, number: int) -> Iterator[Remembered]:
        branch = self._session.workspace.branch or ""
        for copy in self._session.store.issues.copies(self._project, home, prefix, number):
            # With --policy-from, only that commit's dismissals count, and a bundle may be the change's own work.
            if copy.status == "dismissed" and copy.imported and self._session.policy_from:
                continue
            if copy.branch == branch or copy.run in self._held or copy.status == "dismissed":
                yield Remembered(copy.type, Issue.model_validate_json(copy.data), bool(copy.imported))

    def _imported(self) -> Iterator[Remembered]:
        ours = {run for run in self._held if self._session.store.known_version(run)}
        for log in self._logs:
            foreign = [entry for entry in mappings(log.get("iterations")) if str(entry.get("run")) not in ours]
            written = [(entry, issue) for entry in foreign for issue in mappings(entry.get("issues"))]
            for entry, fields in [*written, *((entry, entry) for entry in mappings(log.get("dismissed")))]:
                if issue := _issue_from(fields):
                    yield Remembered(str(entry.get("type")), issue, imported=True)


def for_a_run(remembered: Iterable[Remembered], review_type: str, folder: Folder, prefix: str) -> tuple[Issue, ...]:
    """Each under its own ID, unless that could be another issue's in this folder."""
    issues = [each.issue for each in remembered if each.type == review_type]
    closed = [issue for issue in issues if issue.status in ("fixed", "rejected")][-MOST_CLOSED:]
    kept = [issue for issue in issues if issue.status in ("open", "dismissed")] + closed
    used, named = folder.highest_raised(prefix), dict[str, Issue]()
    for issue in sorted(kept, key=lambda issue: issue.home != folder.path):
        clash = issue.number in named or (issue.home != folder.path and number_of(issue) <= used)
        name = issue.identity if clash else issue.number
        named[name] = issue.model_copy(update={"id": name})
    return tuple(sorted(named.values(), key=number_of))


def number_of(issue: Issue) -> int:
    return int(issue.number.rpartition("-")[2])


def _latest(copies: Iterable[Remembered]) -> list[Remembered]:
    """A dismissal stands. Otherwise this store's word beats a file's, which cannot close what is open here."""

    def standing(each: Remembered) -> tuple[bool, bool, int, bool]:
        return each.issue.status == "dismissed", not each.imported, each.issue.revision, each.issue.status == "open"

    latest: dict[str, Remembered] = {}
    for each in copies:
        latest[each.issue.identity] = max(latest.get(each.issue.identity, each), each, key=standing)
    return list(latest.values())


def _issue_from(fields: Json) -> Issue | None:
    """Only relook's own entries have `tracking`. The issues of other tools' logs are history, and no more."""
    tracked = next(iter(mappings([fields.get("tracking")])), None)
    if tracked is None or not ISSUE_ID.fullmatch(str(fields.get("id"))):
        return None
    given = {key: fields[key] for key in ("id", "raised_by", "regression_of") if key in fields}
    given |= {"severity": str(fields.get("severity"))[:1].upper(), "status": str(fields.get("status", "open")).lower()}
    given |= {key: one_line(mask(str(fields.get(key, "")))) for key in ("description", "location", "note")}
    given |= {key: tracked.get(key) for key in ("origin", "home", "path", "digest", "revision", "key")}
    try:
        issue = Issue.model_validate({**given, "verified": "unverified" not in fields})
    except ValidationError:
        return None
    return issue if issue.origin.isalnum() and 0 < issue.revision < 10**9 else None


def _fixes(entry: Json) -> Iterator[tuple[str, str]]:
    """An empty note takes an earlier one back."""
    for issue in mappings(entry.get("issues")):
        done = "fixed" in (issue.get("status"), issue.get("claim"))
        yield (
            str(issue.get("id")),
            str(issue.get("fix") or issue.get("note") or issue.get("desc") or "") if done else "",
        )
    for fix in mappings(entry.get("fixes_applied")) + mappings(entry.get("fixed")):
        yield str(fix.get("id")), str(fix.get("fix") or fix.get("desc") or fix.get("description") or "")
