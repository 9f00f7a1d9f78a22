"""The replies as JSON Schemas, within what OpenAI's strict mode accepts."""

from typing import get_args

from ...events.replies import SEVERITIES, Verdict

Schema = dict[str, object]


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _list_of(**properties: Schema) -> Schema:
    return {"type": "array", "items": _object(**properties)}


_TEXT: Schema = {"type": "string"}
_NOTES = {
    "fixed": _list_of(id=_TEXT, desc=_TEXT),
    **dict.fromkeys(("rejected", "cannot_fix", "remaining"), _list_of(id=_TEXT, reason=_TEXT)),
}

REVIEW = _object(
    verdict={**_TEXT, "enum": list(get_args(Verdict))},
    issues=_list_of(severity={**_TEXT, "enum": list(SEVERITIES)}, description=_TEXT, location=_TEXT),
)
FIX = _object(**_NOTES)
FIX_WITH_EDITS = _object(**_NOTES, edits=_list_of(path=_TEXT, old=_TEXT, new=_TEXT))
