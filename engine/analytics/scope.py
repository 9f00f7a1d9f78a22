"""The part of the history that a question is about."""

import re
from dataclasses import dataclass, field
from typing import Any

from ..core.session import Session

_MARKER = re.compile(r"\{(runs|own|debts):([\w.]*)\}")


@dataclass(frozen=True)
class Scope:
    session: Session
    since: str | None
    until: str | None
    project: str | None
    type: str | None
    reviewer: str | None
    # What a topic has to say beside its tables.
    notes: list[str] = field(default_factory=list[str], init=False)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run SQL in which each marker stands for this scope's filters.

        `{runs:COLUMN}` holds where COLUMN is a chosen run. `{own:COLUMN}` chooses a reviewer's rows and
        `{debts:COLUMN}` debts, by their own time if COLUMN names one.
        """
        parameters: list[str] = []

        def condition(marker: re.Match[str]) -> str:
            chosen = self._runs() if marker[1] == "runs" else self._others(marker[1], marker[2])
            chosen = {test: value for test, value in chosen.items() if value is not None}
            parameters.extend(chosen.values())
            tests = " AND ".join(chosen) or "1 = 1"
            return (
                f"{marker[2]} IN (SELECT stream FROM fact_runs WHERE {tests})"
                if chosen and marker[1] == "runs"
                else tests
            )

        return self.session.store.database.query(_MARKER.sub(condition, sql), *parameters)

    def _runs(self) -> dict[str, str | None]:
        asked = "stream IN (SELECT stream FROM fact_calls WHERE agent = ?)"
        names = {"project = ?": self.project, "? IN (type, REPLACE(type, 'review', ''))": self.type}
        return {**self._during("started_at"), **names, asked: self.reviewer}

    def _others(self, kind: str, time: str) -> dict[str, str | None]:
        chosen = {**(self._during(time) if time else {}), "project = ?": self.project}
        if kind == "debts":
            return {**chosen, "'committee' = ?": self.type, "'' = ?": self.reviewer}
        return {**chosen, "'chunk' = ?": self.type, "reviewer = ?": self.reviewer}

    def _during(self, column: str) -> dict[str, str | None]:
        return {f"{column} >= ?": self.since, f"{column} <= ?": self.until}
