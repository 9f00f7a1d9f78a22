"""The facade, with what only relook's own interfaces need of the engine. Unlike the facade, this is private."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from .core.session import BACKGROUND, Json, Session
from .facade import Relook


class Services(Relook):
    def unused_cli(self) -> str | None:
        """Return an installed agent CLI, if for want of a config a review would use only the built-in checks."""
        from .setup.configuring import installed_clis

        installed = installed_clis()
        return installed[0] if installed and "opencode" not in installed and not self._session.config.name else None

    def is_in_git(self) -> bool:
        return self._session.workspace.git is not None

    def has_config(self) -> bool:
        return bool(self._session.config.name)

    def browse(
        self, *, kind: str | None = None, state: str | None = None, before: str | None = None, limit: int = 50
    ) -> list[Json]:
        """Return a page of `runs`, starting after the run `before`."""
        return self._session.store.runs.page(kind, state, before, limit)

    def revoked_among(self, runs: Iterable[str]) -> set[str]:
        """Return the runs that a revocation file in this checkout names, and those that rest on such a run."""
        from .workspace.records import revoked_at

        named = revoked_at(self._session.workspace, None)
        return {run for run in runs if named and named.intersection(self._session.store.runs.resting_on(run))}

    def inbox_summary(self, seen: dict[str, object], keep: Collection[str] = ()) -> Json:
        """Return `{inbox, reviewers}`. Keep `seen` between calls: it notes which reviewers' files have been read."""
        from .history.inbox import inbox_summary

        return inbox_summary(self._session, seen, keep)

    def reviewers(self, seen: dict[str, object]) -> list[Json]:
        from .history.inbox import reviewers

        return reviewers(self._session, seen)

    def decisions(self, reviewer: str) -> list[Json]:
        from .history.decision_view import decisions

        return decisions(self._session, reviewer)

    def decision(self, name: str) -> Json:
        """Return a decision by its whole ID, with all that the reviewer said as its `document`."""
        from .history.decision_view import decision

        return decision(self._session, name)

    def decisions_in(self, run: str) -> list[Json]:
        from .history.decision_view import decisions_in

        return decisions_in(self._session, run)

    def run_change(self, run: str, at: int | None) -> Json:
        """Return what a run reviewed, with each issue at its line: as of an event, or with None as it stands."""
        from .history.run_change import run_change
        from .history.showing import as_it_was

        loaded = self._run(run)
        is_present = at is None and not self._session.store.runs.is_imported(loaded.id)
        return run_change(self._session, (as_it_was(loaded, at) if at else loaded).state, is_present)

    def left_open(self, run: str, branch: str | None) -> list[Json]:
        """Return the issues that a run left open and that still are, each with its thread and its code."""
        from .history.issue_view import left_open

        return left_open(self._session, run, branch)

    def start_times(self, run: str | None = None) -> dict[str, str]:
        """Return when each of this store's runs started, or only one of them."""
        runs = self._session.store.runs
        return {each["run"]: each["started_at"] for each in ([runs.get(run)] if run else runs.page()) if each}

    def known_escapes(self) -> list[Json]:
        """Return the escapes on record, without looking through the history for more."""
        return self._session.store.learning.escapes(self._session.project)

    def known_escape(self, fix: str) -> Json:
        from .learning.escapes import on_record

        return on_record(self._session, fix)

    def activity(self, run: Mapping[str, Any]) -> str | None:
        """Return what a run with no outcome is doing, or whom it waits for."""
        from .history.activity import activity

        return activity(self._session.store, run)

    def is_driven(self, run: str) -> bool:
        from .history.activity import is_driven

        return is_driven(self._session.store, self._session.find_run(run))

    def change_stamp(self) -> str:
        from .history.activity import change_stamp

        return change_stamp(self._session)

    def stats_filters(self) -> dict[str, list[str]]:
        from .analytics.topics import filter_values

        return filter_values(self._session)

    def enqueue(self, hook: str, arguments: Sequence[str]) -> None:
        """Queue the commit that a git hook was called for, if it needs a review."""
        from .background.triggers import enqueue

        enqueue(self._session, hook, arguments)

    def queued(self) -> list[str]:
        """Return the commits that are queued or under review. An agent gets none, as it may be reviewing one."""
        from .background.queue import Queue

        jobs = () if os.environ.get("RELOOK_RUN") else Queue(self._session.workspace).waiting().values()
        return [job.commit for job in jobs]

    def review_queued(self) -> None:
        from .background.queue import Job, Queue
        from .background.reviewing import review_queued

        def open_session(job: Job) -> Session:
            root = job.root if Path(job.root).is_dir() else self._session.workspace.root
            return Services(root, store=job.store, config=job.config, via=BACKGROUND)._session

        if self.queued():
            review_queued(Queue(self._session.workspace), open_session)

    def background_findings(self) -> list[Json]:
        from .background.findings import findings

        return [*findings(self._session).values()]

    @staticmethod
    def event_summary(event: Mapping[str, Any]) -> str:
        from ..projections.reports.timeline import event_summary

        return event_summary(event["type"], event["data"])

    @staticmethod
    def preload() -> None:
        """Import what commands import on demand, so that a server's first request does not wait for it."""
        from .registry import WORKFLOWS, workflow

        for kind in WORKFLOWS:
            workflow(kind)
        for name in ("issue_view", "inbox"):
            import_module(f".history.{name}", __package__)

    @staticmethod
    def kinds() -> tuple[str, ...]:
        """Return the kind of run that each workflow makes."""
        from .registry import WORKFLOWS

        return tuple(WORKFLOWS)

    @staticmethod
    def machine(kind: str) -> Json | None:
        """Return the states and transitions of a kind of run, or None for an unknown kind."""
        from .history.diagram import machine
        from .registry import WORKFLOWS

        return machine(kind) if kind in WORKFLOWS else None

    @staticmethod
    def analysis_tools() -> list[Json]:
        """Return the name, summary and actions of each tool of `analyze`."""
        from .tools.catalog import describe_tools

        return describe_tools()

    def comment(self, body: str, *, marker: str = "relook", pr: int | None = None) -> Json:
        """Post Markdown on a pull request through `gh`, in place of this account's comment with the same marker."""
        from .workspace.github import upsert_comment

        return upsert_comment(self._session.workspace.root, marker, body, pr)

    @staticmethod
    def stats_topics() -> dict[str, str]:
        """Return the question that each topic of `stats` answers."""
        from .analytics.topics import TOPICS

        return dict(TOPICS)

    @staticmethod
    def views() -> dict[str, list[str]]:
        """Return the columns of each view that `sql` and `export_views` offer."""
        from .analytics.views import VIEWS

        return {name: view.columns for name, view in VIEWS.items()}

    @staticmethod
    def csv_line(cells: Iterable[object]) -> str:
        """Return a row of CSV whose text neither a spreadsheet nor a terminal will act on."""
        from .analytics.spreadsheet import csv_line

        return csv_line(cells)

    @staticmethod
    def missing_extra(extra: str, module: str) -> str | None:
        """Return a message on how to install `extra`, if its `module` is missing."""
        from .support.extras import missing_extra

        return missing_extra(extra, module)

    @staticmethod
    def require_extra(extra: str, module: str) -> None:
        from .support.extras import require_extra

        require_extra(extra, module)
