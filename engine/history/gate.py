"""Whether every changed file, as it is now, has passed a review."""

from collections.abc import Iterator

from ...events.policy import Base
from ...projections.state.phases import APPROVING
from ...projections.state.run import Json
from ...projections.words import listed
from ..core.session import Session
from ..loop.earlier_issues import EarlierIssues
from ..reviewers.files import is_stock_prompt
from ..store.queries import Covered
from ..support.errors import RelookError
from ..support.text import digest_of, storable
from ..workspace.change import changed_paths, find_base


def gate(session: Session, ref: str | None, strict: bool) -> Json:
    workspace = session.workspace
    base = find_base(workspace, ref, whole_branch=True)
    if base is None or workspace.git is None:
        raise RelookError("no_git", "the gate judges a change, so it needs a git repository. Run it in one.")
    paths = [path for path in changed_paths(workspace, base) if not is_stock_prompt(workspace, path)]
    if not paths and not workspace.git.changed(base.commit):
        message = f"the change against {base.name} is empty, so there is nothing to judge. Name another with --base."
        raise RelookError("nothing_to_review", message)
    files = list(_Gate(session, base, strict).judge(paths))
    return {"open": all(file["open"] for file in files), "base": base.model_dump(), "strict": strict, "files": files}


class _Gate:
    def __init__(self, session: Session, base: Base, strict: bool) -> None:
        assert session.workspace.git
        self._session, self._git, self._base, self._strict = session, session.workspace.git, base, strict
        self._ancestors: dict[str, bool] = {}

    def judge(self, paths: list[str]) -> Iterator[Json]:
        storable_paths = {storable(path) for path in paths}
        remembered = EarlierIssues(self._session, ".", paths).on_paths(storable_paths.__contains__)
        blocking = [each for each in remembered if each.issue.status == "open" and each.issue.severity in "CH"]
        for path in paths:
            covers = self._covers(storable(path), self._session.workspace.fingerprint(path))
            latest_by_type = {cover.type: cover for cover in reversed(covers)}
            overridden = {kind for kind, cover in latest_by_type.items() if cover.verdict == "accepted"}
            ids = [each.issue.id for each in blocking if each.issue.path == path and each.type not in overridden]
            ids += [name for cover in latest_by_type.values() for name in self._objections(cover)]
            cover, problem = self._decide(path, covers)
            reason = f"open: {listed(ids)}" if ids else problem
            run = cover.run if cover else None
            yield {
                "path": storable(path),
                "open": not reason,
                "run": run,
                "reason": reason or (cover and cover.verdict),
            }

    def _objections(self, cover: Covered) -> list[str]:
        """A chunk's or a committee's issues stay with their run, and another kind of review does not answer them."""
        if cover.type not in ("chunk", "committee") or cover.verdict not in ("changes_needed", "needs_operator"):
            return []
        return self._session.store.issues.blocking_in(cover.run)

    def _covers(self, path: str, digest: str | None) -> list[Covered]:
        return self._session.store.coverage.find(self._session.project, path=path, digest=digest or "")

    def _decide(
        self, path: str, covers: list[Covered], visited: tuple[str, ...] = ()
    ) -> tuple[Covered | None, str | None]:
        """The latest run decides, passing over the approvals that do not reach far enough."""
        passed_over: tuple[Covered, str] | None = None
        for cover in covers:
            if cover.verdict == "superseded":
                return cover, "its last review did not end on this content"
            if cover.verdict not in APPROVING:
                return cover, f"its last review is {cover.verdict}"
            if self._strict and not cover.independent:
                passed_over = passed_over or (cover, "passed only with the built-in checks or a host's replies")
            elif not self._saw_the_whole_change(path, cover, visited):
                passed_over = passed_over or (cover, f"reviewers saw only its change since {cover.base[:12]}")
            else:
                return cover, None
        return passed_over or (None, self._unreviewed(path))

    def _saw_the_whole_change(self, path: str, cover: Covered, visited: tuple[str, ...]) -> bool:
        """A diff from a later base will do only if the file as it was there had passed too."""
        if not cover.base or self._is_behind_the_base(cover.base):
            return True
        if cover.run in visited or not self._git.commit(cover.base):
            return False
        before = self._git.file_at(cover.base, path, checked_out=True)
        if before is None or before == self._git.file_at(self._base.commit, path, checked_out=True):
            return True
        return self._decide(path, self._covers(path, digest_of(before)), (*visited, cover.run))[1] is None

    def _is_behind_the_base(self, commit: str) -> bool:
        if commit not in self._ancestors:
            self._ancestors[commit] = self._git.is_ancestor(commit, self._base.commit)
        return self._ancestors[commit]

    def _unreviewed(self, path: str) -> str:
        seen = self._session.store.coverage.find(self._session.project, path=storable(path))
        return "changed since it was reviewed" if seen else "not reviewed"
