"""What relook finds out about reports: where they point, and which are the same problem."""

import re
from collections.abc import Iterable
from posixpath import normpath

from ...events.loop import Issue
from ...events.replies import FixSummary, Report, Review
from ...projections.loop import LoopState
from .. import matcher
from ..checks.secrets import find_secrets, mask
from ..runs.stream import Stream
from ..text import decode, one_line, split_lines
from ..workspace.workspace import Workspace
from .seats import unjudged

_PLACE = re.compile(r"`?(?P<name>.*?)`?(?:(?::L?|#L|,? \(?lines? )(?P<line>\d{1,9})(?P<rest>.*))?", re.I)


class Examiner:
    def __init__(self, workspace: Workspace, run: Stream[LoopState]) -> None:
        self._workspace, self._blobs, self._run = workspace, run.store.blobs, run
        self._scanned: dict[str, list[str]] = {}

    @property
    def _state(self) -> LoopState:
        return self._run.state

    def review(self, review: Review, agent: str) -> Review:
        known = sorted(self._state.issues.known(), key=lambda issue: issue.status != "open")
        secrets = self._secrets() if review.reports and not self._state.staff[agent].builtin else []
        reports = [self._locate(_masked(report, secrets)) for report in review.reports]
        # The dismissed or fixed twin of an open issue must not swallow its report, so open issues come first.
        matches = matcher.match([_finding(report, agent) for report in reports], [_finding(issue) for issue in known])
        ids = [None if index is None else known[index].id for index in matches]
        return review.model_copy(
            update={"reports": tuple(r.model_copy(update={"matches": i}) for r, i in zip(reports, ids, strict=True))}
        )

    def fix(self, summary: FixSummary) -> FixSummary:
        secrets = self._secrets()
        notes = [
            note.model_copy(update={"id": one_line(note.id), "note": one_line(mask(note.note, secrets))})
            for note in summary.notes
        ]
        return FixSummary(notes=tuple(notes))

    def masked(self, text: str) -> str:
        return mask(text, self._secrets())

    def _secrets(self) -> list[str]:
        """A model may quote a credential without the words around it that would give it away."""
        for path, digest in self._state.iteration.captured.content.items():
            if digest and digest not in self._scanned:
                text = decode(self._blobs.get(digest)) or ""
                self._scanned[digest] = [secret.value for secret in find_secrets(path, text)]
        return [secret for secrets in self._scanned.values() for secret in secrets]

    def _locate(self, report: Report) -> Report:
        place = _PLACE.fullmatch(report.location)
        assert place
        content = self._state.content
        name = report.location if report.location in content else place["name"]
        path = self._resolve([name, name.split(":")[0], name.split("#")[0], *name.split()[:1]])
        if path is None:
            return report
        data = self._blobs.get(digest) if (digest := content.get(path)) else self._workspace.read(path)
        lines = len(split_lines(decode(data or b"") or ""))
        exists = data is None or not place["line"] or 1 <= int(place["line"]) <= max(lines, 1)
        location = report.location
        if place["line"] and name == place["name"]:
            location = f"{path}:{place['line']}{place['rest'].rstrip(')`')}"
        return report.model_copy(
            update={"location": location, "path": path if path in content else None, "verified": exists}
        )

    def _resolve(self, names: Iterable[str]) -> str | None:
        content, root = self._state.content, self._workspace.root
        for given in filter(None, names):
            name = normpath(given.removeprefix(f"{root}/"))
            near = normpath(f"{self._state.policy.folder}/{name}")
            if reviewed := next((path for path in (name, near) if path in content), None):
                return reviewed
            if len(endings := [path for path in content if path.endswith(f"/{name}")]) == 1:
                return endings[0]
            for path in (name, near):
                if len(path.encode()) < 250 and self._workspace.holds(path) and (root / path).is_file():
                    return path
        return None


def collate(state: LoopState) -> tuple[tuple[tuple[str, int], ...], ...]:
    reports = [
        ((task, index), _finding(report, agent))
        for task, (agent, review) in unjudged(state).items()
        for index, report in enumerate(review.reports)
    ]
    groups = matcher.group([finding for _, finding in reports])
    return tuple(tuple(reports[member][0] for member in group) for group in groups)


def _masked(report: Report, secrets: list[str]) -> Report:
    description, location = (mask(text, secrets) for text in (report.description, report.location))
    return report.model_copy(update={"description": one_line(description), "location": one_line(location, 500)})


def _finding(source: Report | Issue, agent: str = "") -> matcher.Finding:
    return matcher.Finding(source.description, source.location, agent, source.key)
