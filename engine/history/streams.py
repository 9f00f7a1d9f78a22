"""Going through a store from its events alone, without trusting the read model."""

from typing import Any

from ..runs.stream import Stream
from ..store.records import BrokenRecord
from ..store.store import Store
from ..workflows import rules_for


def folded(store: Store, stream_id: str) -> Stream[Any]:
    """Raises BrokenRecord at the first bad event."""
    records = store.read(stream_id)
    if not records:
        raise BrokenRecord(stream_id, 1, "the event is missing")
    stream = Stream(store, rules_for(records[0]), stream_id)
    for record in records:
        stream.take(record)
    return stream
