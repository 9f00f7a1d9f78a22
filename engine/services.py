"""The facade, with what only relook's own interfaces need of the engine. Unlike the facade, this is private."""

from collections.abc import Iterable

from .facade import Relook
from .session import Json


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
        from .history.browsing import browse

        return browse(self._session.store, kind, state, before, limit)

    def glance(self, seen: dict[str, object]) -> Json:
        """`{inbox, reviewers}`, quickly. Keep `seen` between calls: it notes which reviewers' files have been read."""
        from .inbox import glance

        return glance(self._session, seen)

    @staticmethod
    def gist(event: Json) -> str:
        """An event of `events`, in a line."""
        from ..projections.timeline import gist

        return gist(event["type"], event["data"])

    @staticmethod
    def machine(kind: str) -> Json:
        """The states of a kind of run, and the transitions between them."""
        from .history.browsing import machine

        return machine(kind)

    @staticmethod
    def analysis_tools() -> list[Json]:
        """What `analyze` takes: each tool's name, summary and actions."""
        from .analysis.tools import describe_tools

        return describe_tools()

    def comment(self, body: str, *, marker: str = "relook", pr: int | None = None) -> Json:
        """Posts Markdown on a pull request through `gh`, in place of this account's comment with the same marker."""
        from .github import upsert_comment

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
