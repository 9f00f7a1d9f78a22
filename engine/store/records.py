"""An event as it is stored: JSON under a fixed name, chained to the one before it."""

from dataclasses import dataclass
from typing import Any

import orjson
from eventsourcing.persistence import Mapper, StoredEvent

from ..errors import RelookError
from ..text import digest_of


class BrokenRecord(Exception):
    def __init__(self, stream: str, version: int, problem: str) -> None:
        super().__init__(f"{stream} version {version}: {problem}")

    def for_the_user(self) -> RelookError:
        return RelookError("store_damaged", f"the store is damaged at {self}. Run `relook audit`.")


@dataclass(frozen=True)
class Record:
    originator_id: str
    originator_version: int
    type: str
    at: str
    data: dict[str, Any]
    hash: str

    @classmethod
    def after(cls, previous: str, stream: str, version: int, type: str, at: str, data: dict[str, Any]) -> "Record":
        sealed = orjson.dumps([previous, stream, version, type, at, data], option=orjson.OPT_SORT_KEYS)
        return cls(stream, version, type, at, data, digest_of(sealed))

    def check(self, previous: str, version: int) -> None:
        stream = self.originator_id
        if self.originator_version != version:
            raise BrokenRecord(stream, version, "the event is missing")
        if self != Record.after(previous, stream, version, self.type, self.at, self.data):
            raise BrokenRecord(stream, version, f"{self.type} does not match its hash")


class RecordMapper(Mapper[str]):
    """eventsourcing's own mapper stores import paths, which a rename breaks and an edited row could abuse."""

    def __init__(self) -> None:
        pass

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        record: Record = domain_event
        state = orjson.dumps({"at": record.at, "data": record.data, "hash": record.hash})
        return StoredEvent(record.originator_id, record.originator_version, record.type, state)

    def to_domain_event(self, stored_event: StoredEvent) -> Record:
        stream, version = str(stored_event.originator_id), stored_event.originator_version
        try:
            state = orjson.loads(stored_event.state)
            return Record(stream, version, stored_event.topic, state["at"], state["data"], state["hash"])
        except (ValueError, KeyError, TypeError) as error:
            raise BrokenRecord(stream, version, "the event cannot be read") from error
