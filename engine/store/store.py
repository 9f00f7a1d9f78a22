"""The event store, with its blobs and its read model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import orjson
from eventsourcing.persistence import EventStore, StoredEvent

from ..errors import RelookError
from .blobs import Blobs
from .database import Database
from .records import Record, RecordMapper

Row = tuple[Any, ...]
PAGE = 2000
OWN = "stream NOT IN (SELECT run FROM imported)"
"""A condition for the runs that this store made itself. No other opens a gate, or can be driven."""


class Store:
    def __init__(self, path: Path, create: bool) -> None:
        self.database = Database(path, create)
        self.blobs = Blobs(self.database)
        self.mapper = RecordMapper()
        self._events = EventStore(self.mapper, self.database.recorder)

    def append(self, records: Sequence[Record], blobs: set[str]) -> None:
        with self.database.transaction():
            self._events.put(records)
            self.blobs.flush(blobs)

    def read(self, stream: str, after: int = 0) -> list[Record]:
        with self.database.transaction(write=False):
            return cast("list[Record]", list(self._events.get(stream, gt=after)))

    def scan(self, stream: str | None = None, after: int = 0) -> Iterator[tuple[int, StoredEvent]]:
        """Stored events with their positions, in the order of the store."""
        only, parameters = ("AND originator_id = ?", [stream]) if stream else ("", [])
        columns = "rowid, originator_id, originator_version, topic, CAST(state AS BLOB)"
        sql = f"SELECT {columns} FROM stored_events WHERE rowid > ? {only} ORDER BY rowid LIMIT {PAGE}"
        while page := self.database.query(sql, after, *parameters):
            for after, *event in page:
                yield after, StoredEvent(*event)

    def streams(self) -> list[str]:
        """Every aggregate, oldest first, from the events themselves."""
        sql = "SELECT originator_id FROM stored_events GROUP BY originator_id ORDER BY MIN(rowid)"
        return [stream for (stream,) in self.database.query(sql)]

    def first_position(self, stream: str) -> int:
        sql = "SELECT rowid FROM stored_events WHERE originator_id = ? ORDER BY originator_version LIMIT 1"
        return self.database.query(sql, stream)[0][0]

    def write_rows(self, stream: str, tables: Mapping[str, Sequence[Row]]) -> None:
        for table, rows in tables.items():
            self.database.execute(f"DELETE FROM {table} WHERE stream = ?", [(stream,)])
            if rows:
                slots = ", ?" * len(rows[0])
                self.database.execute(f"INSERT INTO {table} VALUES (?{slots})", [flat(stream, row) for row in rows])

    def runs(self, where: str = "1 = 1", *parameters: object, limit: int | None = None) -> list[dict[str, Any]]:
        """Summaries, newest first."""
        sql = f"SELECT data FROM streams JOIN runs USING (stream) WHERE {where} ORDER BY position DESC"
        found = self.documents(sql + (f" LIMIT {int(limit)}" if limit else ""), *parameters)
        imported = {run for (run,) in self.database.query("SELECT run FROM imported")} if found else set[str]()
        return [{**run, "imported": run["run"] in imported} for run in found]

    def is_imported(self, run: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM imported WHERE run = ?", run))

    def documents(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        try:
            return [orjson.loads(data) for (data,) in self.database.query(sql, *parameters)]
        except orjson.JSONDecodeError as error:
            raise RelookError("store_damaged", "the store's read model is damaged. Run `relook rebuild`.") from error

    def find_run(self, name: str, project: str) -> str:
        """`name` is an ID, a unique prefix of one, or `last`."""
        if name == "last":
            found = self.runs("project = ?", project, limit=1) or self.runs(limit=1)
            if not found:
                raise RelookError("unknown_run", "there is no run yet. Start one with `relook review`.")
        else:
            found = self.runs("stream >= ? AND stream < ?", name.lower(), name.lower() + "g", limit=4) if name else []
        if not found:
            raise RelookError("unknown_run", f"there is no run {name!r}. `relook runs` lists them.")
        if len(found) > 1:
            some = ", ".join(run["run"] for run in found)
            raise RelookError("ambiguous_run", f"more than one run starts with {name!r}: {some}. Give more of the ID.")
        return found[0]["run"]


def flat(stream: str, row: Row) -> Row:
    return (stream, *(orjson.dumps(value).decode() if isinstance(value, dict) else value for value in row))
