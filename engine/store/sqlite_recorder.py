"""eventsourcing's SQLite recorder, inside relook's own transactions."""

import sqlite3
from contextlib import nullcontext
from typing import Any

from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore


class _Datastore(SQLiteDatastore):
    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(":memory:", originator_id_type="text")
        cursor = connection.cursor()
        cursor.row_factory = sqlite3.Row
        self._cursor = nullcontext(SQLiteCursor(cursor))

    def transaction(self, *, commit: bool) -> Any:
        return self._cursor


def recorder_on(connection: sqlite3.Connection) -> SQLiteApplicationRecorder:
    return SQLiteApplicationRecorder(_Datastore(connection))
