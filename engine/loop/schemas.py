"""The replies as JSON Schemas."""

from typing import get_args

from ...events.replies import SEVERITIES, Verdict
from ..agents.schemas import TEXT, list_of, object_of, one_of

_NOTES = {
    "fixed": list_of(id=TEXT, desc=TEXT),
    **dict.fromkeys(("rejected", "cannot_fix", "remaining"), list_of(id=TEXT, reason=TEXT)),
}

REVIEW = object_of(
    verdict=one_of(*get_args(Verdict)),
    issues=list_of(severity=one_of(*SEVERITIES), description=TEXT, location=TEXT),
)
FIX = object_of(**_NOTES)
FIX_WITH_EDITS = object_of(**_NOTES, edits=list_of(path=TEXT, old=TEXT, new=TEXT))
