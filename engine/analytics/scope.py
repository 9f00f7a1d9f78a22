"""The part of the history that a question is about."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ..errors import RelookError
from ..session import Session

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_MARKER = re.compile(r"\{(runs|own|debts):([\w.]*)\}")


@dataclass(frozen=True)
class Scope:
    session: Session
    since: str | None
    until: str | None
    project: str | None
    type: str | None
    reviewer: str | None

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """`{runs:COLUMN}` in the SQL holds where COLUMN is a chosen run.

        `{own:COLUMN}` chooses a reviewer's rows and `{debts:COLUMN}` debts, by their own time if COLUMN names one.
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
        return {**self._during("started_at"), "project = ?": self.project, "type = ?": self.type, asked: self.reviewer}

    def _others(self, kind: str, time: str) -> dict[str, str | None]:
        chosen = {**(self._during(time) if time else {}), "project = ?": self.project}
        if kind == "debts":
            return {**chosen, "'committee' = ?": self.type, "'' = ?": self.reviewer}
        return {**chosen, "'chunk' = ?": self.type, "reviewer = ?": self.reviewer}

    def _during(self, column: str) -> dict[str, str | None]:
        return {f"{column} >= ?": self.since, f"{column} < ?": self.until}


def moment(text: str | None, option: str) -> str | None:
    """In the form that events have. A date given for `until` is included."""
    if not text:
        return None
    try:
        if ago := re.fullmatch(r"(\d+)([hdw])", text):
            time = datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        else:
            time = datetime.fromisoformat(text) + timedelta(days=option == "until" and len(text) <= 10)
        time = time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError) as error:
        message = (
            f"--{option} {text!r} is not a time. Write 2026-03-01, 2026-03-01T14:00, or 12h, 30d or 8w for so long ago."
        )
        raise RelookError("usage", message) from error
    return time.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
