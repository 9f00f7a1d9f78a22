"""The facade, with what only relook's own interfaces need of the engine. Unlike the facade, this is private."""

from collections.abc import Iterable

from .core.session import Json
from .facade import Relook


class Services(Relook):
    def unused_cli(self) -> str | None:
        """An agent CLI that is installed, where a review would fall to the built-in checks for want of a config."""
        from .setup.configuring import installed_clis

        installed = installed_clis()
        return installed[0] if installed and "opencode" not in installed and not self._session.config.name else None

    def browse(
        self, *, kind: str | None = None, state: str | None = None, before: str | None = None, limit: int = 50
    ) -> list[Json]:
        """A page of `runs`: those that are older than the run `before`."""
        return self._session.store.runs.page(kind, state, before, limit)

    def inbox_summary(self, seen: dict[str, object]) -> Json:
        """`{inbox, reviewers}`, quickly. Keep `seen` between calls: it notes which reviewers' files have been read."""
        from .history.inbox import inbox_summary

        return inbox_summary(self._session, seen)

    @staticmethod
    def event_summary(event: Json) -> str:
        """An event of `events`, in a line."""
        from ..projections.reports.timeline import event_summary

        return event_summary(event["type"], event["data"])

    @staticmethod
    def machine(kind: str) -> Json:
        """The states of a kind of run, and the transitions between them."""
        from .history.browsing import machine

        return machine(kind)

    @staticmethod
    def analysis_tools() -> list[Json]:
        """What `analyze` takes: each tool's name, summary and actions."""
        from .tools.catalog import describe_tools

        return describe_tools()

    def comment(self, body: str, *, marker: str = "relook", pr: int | None = None) -> Json:
        """Posts Markdown on a pull request through `gh`, in place of this account's comment with the same marker."""
        from .workspace.github import upsert_comment

        return upsert_comment(self._session.workspace.root, marker, body, pr)

    @staticmethod
    def stats_topics() -> dict[str, str]:
        """Each topic's name, and the question that it answers."""
        from .analytics.topics import TOPICS

        return dict(TOPICS)

    @staticmethod
    def views() -> dict[str, list[str]]:
        """The columns of each view that `sql` and `export_views` offer."""
        from .analytics.views import VIEWS

        return {name: view.columns for name, view in VIEWS.items()}

    @staticmethod
    def csv_line(cells: Iterable[object]) -> str:
        """A row of CSV whose text neither a spreadsheet nor a terminal will act on."""
        from .analytics.spreadsheet import csv_line

        return csv_line(cells)
