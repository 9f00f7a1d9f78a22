"""Going through a store from its events alone, without trusting the read model."""

from typing import Any

from ..core.aggregate import Aggregate
from ..registry import rules_for
from ..store.records import BrokenRecord, Record
from ..store.store import Store


def unfolded(store: Store, stream_id: str) -> tuple[Aggregate[Any], list[Record]]:
    records = store.read(stream_id)
    if not records:
        raise BrokenRecord(stream_id, 1, "the event is missing")
    return Aggregate(store, rules_for(records[0]), stream_id), records


def folded(store: Store, stream_id: str) -> Aggregate[Any]:
    """Raises BrokenRecord at the first bad event."""
    stream, records = unfolded(store, stream_id)
    for record in records:
        stream.take(record)
    return stream
