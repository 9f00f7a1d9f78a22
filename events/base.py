"""What every event has in common."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, cast

from pydantic import AfterValidator, BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class _BlobId(str):
    __slots__ = ()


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


def blobs_in(value: object) -> Iterator[str]:
    if isinstance(value, _BlobId):
        yield str(value)
    elif isinstance(value, BaseModel):
        yield from blobs_in(value.__dict__)
    elif isinstance(value, dict):
        yield from blobs_in(list(cast("dict[str, object]", value).values()))
    elif isinstance(value, list | tuple):
        for item in cast("list[object]", value):
            yield from blobs_in(item)
