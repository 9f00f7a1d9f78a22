"""The SQLite file: opening it, its transactions, and its errors in plain words."""

import os
import sqlite3
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from eventsourcing.persistence import PersistenceError
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

from ..errors import RelookError
from . import schema
from .locks import FileLock

LOCK_TIMEOUT = 15


class _Datastore(SQLiteDatastore):
    """Transactions nest, so that events, blobs and the read model commit together.

    A writer takes the write lock before it reads, so what it read is still true when it commits.
    """

    def __init__(self, name: str, lock_timeout: int) -> None:
        super().__init__(name, lock_timeout=lock_timeout, originator_id_type="text")
        self._open = threading.local()

    @contextmanager
    def transaction(self, *, commit: bool) -> Generator[SQLiteCursor]:
        if cursor := getattr(self._open, "cursor", None):
            yield cursor
            return
        with self.get_connection(commit=commit) as connection:
            cursor = connection.cursor()
            cursor.execute("BEGIN IMMEDIATE" if commit else "BEGIN")
            self._open.cursor = cursor
            try:
                yield cursor
                connection.commit()
            finally:
                self._open.cursor = None
                connection.rollback()


class Database:
    """Without `create`, a store that does not exist reads as an empty one and leaves no file behind."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        self.exists = create or path.exists()
        if path.is_dir():
            raise RelookError("bad_store", f"the store {path} is a folder. Name a file, such as {path / 'events.db'}.")
        timeout = os.environ.get("RELOOK_LOCK_TIMEOUT", "")
        name = path.absolute().as_uri() if self.exists else ":memory:"
        self._datastore = _Datastore(name, int(timeout) if timeout.isdecimal() else LOCK_TIMEOUT)
        self.recorder = SQLiteApplicationRecorder(self._datastore)
        with self._explained():
            if not self.exists:
                self._create()
                return
            # Even switching a new file to WAL collides when two processes do it at once.
            with self.lock("open"):
                if not self._is_store():
                    self._create()
        self._check_format()

    def lock(self, name: str) -> FileLock:
        return FileLock(self.path.with_name(f"{self.path.name}.locks") / name)

    @contextmanager
    def transaction(self, write: bool = True) -> Generator[SQLiteCursor]:
        with self._explained(files=False), self._datastore.transaction(commit=write) as cursor:
            yield cursor

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self.transaction(write=False) as cursor:
            cursor.execute(sql, parameters)
            return [tuple(row) for row in cursor.fetchall()]

    def execute(self, sql: str, rows: Sequence[Sequence[object]] | None = None) -> None:
        with self.transaction() as cursor:
            if rows is None:
                cursor.execute(sql)
            else:
                cursor.executemany(sql, rows)

    def setting(self, name: str) -> int:
        return next((value for (value,) in self.query("SELECT value FROM meta WHERE name = ?", name)), 0)

    def reset_views(self) -> None:
        with self.transaction():
            for table, columns in schema.VIEWS.items():
                self.execute(f"DROP TABLE IF EXISTS {table}")
                self.execute(f"CREATE TABLE {table} ({columns})")
            for statement in schema.INDEXES:
                self.execute(statement)
            self.execute("UPDATE meta SET value = ? WHERE name = 'views'", [(schema.VIEWS_VERSION,)])

    def scrub(self) -> None:
        """Deleted rows stay readable in free pages and in the write-ahead log until both are written anew."""
        with self._explained(), closing(sqlite3.connect(self.path, timeout=LOCK_TIMEOUT, isolation_level=None)) as file:
            file.execute("VACUUM")
            file.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._datastore.close()

    def _is_store(self) -> bool:
        # Not through the pool, which would switch another program's database to WAL.
        connection = sqlite3.connect(self.path, timeout=self._datastore.pool.lock_timeout or LOCK_TIMEOUT)
        try:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        finally:
            connection.close()
        if tables and not {"meta", "stored_events"} <= tables:
            raise RelookError("bad_store", f"{self.path} is not a relook store. Name another file with --store.")
        return bool(tables)

    def _create(self) -> None:
        with self.transaction():
            self.recorder.create_table()
            for statement in schema.TABLES:
                self.execute(statement)
            self.execute("INSERT INTO meta VALUES (?, ?)", [("format", schema.FORMAT), ("views", 0)])
            self.reset_views()

    def _check_format(self) -> None:
        if (found := self.setting("format")) > schema.FORMAT:
            raise RelookError(
                "newer_store",
                f"the store {self.path} has format {found}, from a newer version of relook; this one reads format "
                f"{schema.FORMAT}. Upgrade relook.",
            )

    @contextmanager
    def _explained(self, files: bool = True) -> Generator[None]:
        try:
            yield
        except (sqlite3.Error, PersistenceError) as error:
            raise self._explain(str(error)) from error
        except OSError as error:
            if not files:
                raise
            raise self._explain(f"unable to open: {error.strerror}") from error

    def _explain(self, cause: str) -> RelookError:
        store = f"the store {self.path}"
        if "locked" in cause or "busy" in cause:
            way_out = "Close the program that is writing to it, or wait longer with RELOOK_LOCK_TIMEOUT (seconds)."
            return RelookError("store_locked", f"{store} is locked. {way_out}")
        if any(word in cause for word in ("full", "readonly", "unable to open", "I/O")):
            way_out = "Check the disk's free space and the file's permissions, or name another with --store."
            return RelookError("store_unwritable", f"{store} cannot be written ({cause}). {way_out}")
        if "no such table" in cause and cause.rpartition(" ")[2] in schema.VIEWS:
            return RelookError("store_damaged", f"{store} is damaged ({cause}). Run `relook rebuild`.")
        way_out = "It was left as it is. Restore it from a backup, or move it away to start a new one."
        return RelookError("store_damaged", f"{store} is damaged ({cause}). {way_out}")
