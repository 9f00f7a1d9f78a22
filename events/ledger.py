"""Events of a feature folder's ledger."""

from typing import Annotated

from pydantic import Field

from .base import Blob, Observation


class LedgerOpened(Observation):
    """The record of one feature folder begins."""

    project: str
    folder: str


class LogRead(Observation):
    """The review log held something that relook could not have written again: from now on it builds on this text."""

    branch: str | None
    text: Blob


class LogSetAside(Observation):
    """The review log could not be extended, and is kept under another name."""

    branch: str | None
    name: Annotated[str, Field(pattern=r"(^|/)review-log\.kept-\w+\.yaml$")]
    text: Blob
