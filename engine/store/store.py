"""The event store, with its blobs and its read model."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import orjson

from ..support.errors import RelookError
from .addresses import Address
from .blobs import Blobs
from .database import Database, Row
from .records import Record
from .schema import COLUMNS
from .sqlite import SQLite

Stored = tuple[str, int, str, bytes]
"""What `Record.decoded` takes."""
PAGE = 2000
OWN = "stream NOT IN (SELECT run FROM imported)"
"""A condition for the runs that this store made itself. No other opens a gate, or can be driven."""


class Packed(dict[str, Any]):
    """A document that the read model keeps compressed."""


class Store:
    def __init__(self, place: Path | Address, create: bool) -> None:
        self.database = SQLite(place, create) if isinstance(place, Path) else _postgres(place)
        self.blobs = Blobs(self.database)

    @cached_property
    def _events(self) -> Any:
        """Loaded late, since plain reads need only SQL."""
        from .mapper import event_store

        return event_store(self.database.explained(self.database.make_recorder))

    def append(self, records: Sequence[Record], blobs: set[str]) -> None:
        """Within a transaction."""
        if records:
            self.database.explained(self._events.put, records)
        self.blobs.flush(blobs)

    def read(self, stream: str, after: int = 0) -> list[Record]:
        return self.database.explained(lambda: list(self._events.get(stream, gt=after)))

    def scan(self, stream: str | None = None, after: int = 0) -> Iterator[tuple[int, Stored]]:
        """Stored events with their positions, in the order of the store."""
        database, only = self.database, "AND originator_id = ?" if stream else ""
        sql = (
            f"SELECT {database.position}, originator_id, originator_version, topic, {database.state}"
            f" FROM stored_events WHERE {database.position} > ? {only} ORDER BY 1 LIMIT {PAGE}"
        )
        while page := database.query(sql, after, *filter(None, [stream])):
            yield from ((row[0], row[1:]) for row in page)
            after = page[-1][0]

    def streams(self) -> list[str]:
        """Every aggregate, oldest first, from the events themselves."""
        sql = f"SELECT originator_id FROM stored_events GROUP BY originator_id ORDER BY MIN({self.database.position})"
        return [stream for (stream,) in self.database.query(sql)]

    def first_position(self, stream: str) -> int:
        sql = f"SELECT {self.database.position} FROM stored_events WHERE originator_id = ?"
        return self.database.query(f"{sql} ORDER BY originator_version LIMIT 1", stream)[0][0]

    def write_rows(
        self, stream: str, tables: Mapping[str, Sequence[Row]], before: Mapping[str, Sequence[Row]] | None
    ) -> None:
        """`before` is what the tables hold of this stream, if that is known."""
        for table, rows in tables.items():
            held = None if before is None else before.get(table, [])
            if rows == held:
                continue
            if held and len(held) == len(rows) == 1:
                self._update(stream, table, held[0], rows[0])
                continue
            kept = len(held) if held is not None and rows[: len(held)] == held else None
            if kept is None:
                self.database.execute(f"DELETE FROM {table} WHERE stream = ?", [(stream,)])
            if new := [flat(stream, row) for row in rows[kept:]]:
                self.database.execute(f"INSERT INTO {table} VALUES (?{', ?' * len(rows[0])})", new)

    def _update(self, stream: str, table: str, old: Row, new: Row) -> None:
        """Only what differs, which leaves most indexes alone."""
        changes = {name: value for name, was, value in zip(COLUMNS[table][1:], old, new, strict=True) if was != value}
        sql = f"UPDATE {table} SET {' = ?, '.join(changes)} = ? WHERE stream = ?"
        self.database.execute(sql, [(*flat(stream, tuple(changes.values()))[1:], stream)])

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
            # CROSS JOIN makes SQLite walk back from the newest, and not sort all of a project's runs.
            sql = "SELECT data FROM streams CROSS JOIN runs WHERE runs.stream = streams.stream AND project = ?"
            found = self.documents(f"{sql} ORDER BY position DESC LIMIT 1", project) or self.runs(limit=1)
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


def _postgres(address: Address) -> Database:
    from ..support.extras import require_extra

    require_extra("postgres", "psycopg_pool")
    from .postgres import Postgres

    return Postgres(address)


def flat(stream: str, row: Row) -> Row:
    return (stream, *(_encoded(cast("dict[str, Any]", value)) if isinstance(value, dict) else value for value in row))


def _encoded(document: dict[str, Any]) -> str | bytes:
    return zlib.compress(orjson.dumps(document)) if isinstance(document, Packed) else orjson.dumps(document).decode()


def unpacked(value: object) -> object:
    """A value of the read model, with None for a damaged one."""
    try:
        return orjson.loads(zlib.decompress(value)) if isinstance(value, bytes) else value
    except (zlib.error, ValueError):
        return None
