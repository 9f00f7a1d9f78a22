"""Plain reads. They come straight from the store, and do not load pydantic."""

from collections.abc import Iterator
from typing import Any

from ..store.records import BrokenRecord
from ..store.store import Store


def events(store: Store, run: str | None) -> Iterator[dict[str, Any]]:
    for position, stored in store.scan(run):
        try:
            record = store.mapper.to_domain_event(stored)
        except BrokenRecord as error:
            raise error.for_the_user() from error
        yield {
            "position": position,
            "run": record.originator_id,
            "version": record.originator_version,
            "type": record.type,
            "at": record.at,
            "data": record.data,
            "hash": record.hash,
        }
