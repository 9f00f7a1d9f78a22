"""What every event has in common."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class _BlobId(str):
    __slots__ = ()


_PLAIN: frozenset[object] = frozenset((str, int, float, bool, type(None)))

Blob = Annotated[str, AfterValidator(_BlobId)]
"""The SHA-256 of a large text that is stored beside the events."""


class Event(Value):
    """An event is stored under its class name, so a released class is never renamed."""

    by_name: ClassVar[dict[str, type["Event"]]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__ != __name__ and Event.by_name.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two events are named {cls.__name__}")


class Observation(Event):
    """Something that came from outside: a reply, a time-out, a patch, an operator's word."""


class Conclusion(Event):
    """Something that follows from the observations and the policy alone, and that replay derives again."""


def blobs_in(value: Any) -> Iterator[str]:
    pending: list[Any] = [value]
    while pending:
        item = pending.pop()
        kind: object = item.__class__
        if kind is _BlobId:
            yield str(item)
        elif kind not in _PLAIN:
            fields: Any = getattr(item, "__dict__", item)
            pending += fields.values() if hasattr(fields, "values") else fields
