"""Reading a member's reply."""

import re
from typing import cast, get_args

from ...events.replies import FixItem, Grade, Position, Stance
from ..agents.fields import PLACEHOLDER, is_choice, items_of, location_of, mapping_of, says_nothing, text_of, word_of
from ..agents.reading import MOST_ISSUES, Unreadable, excerpt, find_mappings, require_at_most
from ..agents.schemas import TEXT, list_of, object_of, one_of

# Raise this when any reply would be read differently.

SCHEMA = object_of(
    position=one_of(*get_args(Stance)),
    reason=TEXT,
    fix_items=list_of(id=TEXT, title=TEXT, severity=one_of(*get_args(Grade)), path=TEXT, rule=TEXT, action=TEXT),
    compromise=TEXT,
    repaid={"type": "array", "items": TEXT},
)
_GRADES: dict[str, Grade] = {"": "MEDIUM", **{word: grade for grade in get_args(Grade) for word in (grade, grade[0])}}
_STRAY = re.compile(
    r"""\bposition(?: is)?\W{1,12}veto\b|\bI veto\b|(?:^[-> \t]*+|[{,] *+)["']?severity["']? *+:""", re.I | re.M
)


def read_position(text: str, quoted: str) -> Position:
    """Raises Unreadable."""
    reading = find_mappings(text, ("position", "reason", "fix_items", "compromise", "repaid"), quoted)
    blocks = [block.values for block in reading.blocks if not is_choice(block.values.get("position"))]
    stances = {word_of(block["position"]) for block in blocks if "position" in block}
    if len(stances) != 1:
        raise Unreadable(
            f"the positions conflict: {' and '.join(sorted(stances))}" if stances else "the reply has no position"
        )
    if (stance := stances.pop()) not in get_args(Stance):
        raise Unreadable(f"the position {excerpt(stance)} is not one of SYNTHESIS, VETO and ABSTAIN")
    if stance != "VETO" and (stray := _STRAY.search(reading.prose)):
        raise Unreadable(
            f"an objection stands outside the reply's fields, at {excerpt(reading.prose[stray.start() :])}"
        )
    fields = {key: value for block in reversed(blocks) for key, value in block.items()}
    offer = " ".join(f"{key}: {value}" for key, value in mapping_of(fields.get("compromise")).items())
    offer = offer or text_of(fields, "compromise")
    entries = [entry for block in blocks for entry in items_of(block.get("fix_items"))]
    live = [entry for entry in entries if word_of(mapping_of(entry).get("status")) not in ("RESOLVED", "FIXED")]
    items = tuple(dict.fromkeys(map(_item, live)))
    require_at_most(MOST_ISSUES, len(items), "fix items")
    if stance == "ABSTAIN" and any(item.severity in ("CRITICAL", "HIGH") for item in items):
        raise Unreadable("it abstains, yet asks for a grave fix")
    return Position(
        position=cast("Stance", stance),
        reason=text_of(fields, "reason"),
        fix_items=items,
        compromise=""
        if says_nothing(offer) or PLACEHOLDER.fullmatch(offer) or offer.lower() in ("false", "no")
        else offer,
        repaid=tuple(map(str, items_of(fields.get("repaid")))),
    )


def _item(entry: object) -> FixItem:
    fields = mapping_of(entry) or {"id" if re.fullmatch(r"(?i)FIX-\d+", str(entry)) else "title": entry}
    title, severity = text_of(fields, "title", "description", "action", "id"), word_of(fields.get("severity"))
    if not title or PLACEHOLDER.fullmatch(title):
        raise Unreadable(f"the fix item {excerpt(entry)} has no title")
    if severity not in _GRADES:
        raise Unreadable(f"the severity of {excerpt(title)} is not one of {', '.join(get_args(Grade))}")
    return FixItem(
        title=title,
        severity=_GRADES[severity],
        path=re.sub(r":\d+(-\d+)?$", "", location_of(fields).strip("`").removeprefix("./")),
        rule=text_of(fields, "rule"),
        action=text_of(fields, "action"),
        id=text_of(fields, "id").upper(),
    )


def schema() -> dict[str, object]:
    return SCHEMA
