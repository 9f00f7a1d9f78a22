"""Going through a store from its events alone, without trusting the read model."""

from typing import Any

from ..runs.stream import Stream
from ..store.records import BrokenRecord, Record
from ..store.store import Store
from ..workflows import rules_for


def unfolded(store: Store, stream_id: str) -> tuple[Stream[Any], list[Record]]:
    records = store.read(stream_id)
    if not records:
        raise BrokenRecord(stream_id, 1, "the event is missing")
    return Stream(store, rules_for(records[0]), stream_id), records


def folded(store: Store, stream_id: str) -> Stream[Any]:
    """Raises BrokenRecord at the first bad event."""
    stream, records = unfolded(store, stream_id)
    for record in records:
        stream.take(record)
    return stream
