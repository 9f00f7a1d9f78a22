"""Reading a chunk reviewer's reply. An approval has to account for every criterion."""

import re
from collections.abc import Sequence
from typing import cast, get_args

from ...events.replies import Assessment, Concern, Confidence, Decision, Judgement, Reason
from ..agents.fields import PLACEHOLDER, is_choice, items_of, location_of, mapping_of, text_of, word_of
from ..agents.reading import CUT_SHORT, MOST_ISSUES, Unreadable, excerpt, find_mappings, require_at_most
from ..agents.schemas import TEXT, list_of, object_of, one_of

# Raise this when any reply would be read differently.
MOST_CRITERIA = 200

SCHEMA = object_of(
    decision=one_of(*get_args(Decision)),
    reason=one_of("", *get_args(Reason)[2:]),
    summary=TEXT,
    category=TEXT,
    confidence=one_of(*get_args(Confidence)),
    criteria_assessment=list_of(
        criterion={"type": "integer"}, status=one_of("satisfied", "gap", "unclear"), evidence=TEXT
    ),
    issues=list_of(
        id=TEXT, location=TEXT, concern=TEXT, suggestion=TEXT, severity=one_of("architectural", "functional", "style")
    ),
    questions={"type": "array", "items": TEXT},
    answers={"type": "array", "items": TEXT},
)
_KEYS = (
    "decision",
    "reason",
    "summary",
    "category",
    "confidence",
    "criteria_assessment",
    "issues",
    "questions",
    "answers",
    "context",
)
_OTHER_DECISION = re.compile(
    r"(?<!previous )(?<!earlier )(?<!prior )(?<!last )"
    r"\b(?:decision|verdict|answer)(?: is)?\W{1,12}(?:feedback|escalate)\b",
    re.I,
)
_LISTS = ("issues", "concerns", "findings")
_MET = ("met", "pass", "passed", "fully_satisfied", "fully_met")
_MINOR = ("STYLE", "L", "LOW", "MINOR", "NIT")
_SAME_WORDS = 0.6


def read_judgement(text: str, criteria: Sequence[str], final: bool, quoted: str) -> Judgement:
    """Raises Unreadable."""
    reading = find_mappings(text, (*_KEYS, *_LISTS), quoted)
    blocks = [block.values for block in reading.blocks if not is_choice(block.values.get("decision"))]
    decision, fields = _decision(blocks), {key: value for block in reversed(blocks) for key, value in block.items()}
    entries = [entry for block in blocks for key in _LISTS for entry in items_of(block.get(key))]
    live = [entry for entry in entries if word_of(mapping_of(entry).get("status")) not in ("RESOLVED", "FIXED")]
    concerns = tuple(dict.fromkeys(map(_concern, live)))
    require_at_most(MOST_ISSUES, len(concerns), "issues")
    assessed = _assessed([entry for block in blocks for entry in items_of(block.get("criteria_assessment"))], criteria)
    reason = next((each for each in get_args(Reason) if word_of(fields.get("reason")).startswith(each)), None)
    context = mapping_of(fields.get("context"))
    if decision == "ESCALATE" and not reason:
        raise Unreadable(f"an escalation needs one of these reasons: {', '.join(get_args(Reason)[2:])}")
    if decision == "FEEDBACK" and final and not concerns:
        raise Unreadable("the decision is FEEDBACK but no issue is listed")
    if decision == "APPROVE":
        _check_approval(assessed, criteria if final else None, concerns, reading.prose)
    if decision == "APPROVE" and reading.open_ended and concerns and not concerns[-1].location:
        raise Unreadable(f"{CUT_SHORT}: the last issue has no location")
    confidence, category = word_of(fields.get("confidence")).lower(), text_of(fields, "category")
    return Judgement(
        decision=decision,
        reason=cast("Reason", reason) if decision == "ESCALATE" else None,
        summary=text_of(fields, "summary"),
        category="" if PLACEHOLDER.fullmatch(category) else category,
        confidence=cast("Confidence", confidence) if confidence in get_args(Confidence) else None,
        criteria=tuple(assessed),
        concerns=concerns,
        questions=_sentences(fields.get("questions") or context.get("questions")),
        answers=_sentences(fields.get("answers")),
    )


def _decision(blocks: list[dict[str, object]]) -> Decision:
    words = {word_of(block["decision"]).replace("APPROVED", "APPROVE") for block in blocks if "decision" in block}
    if len(words) != 1:
        raise Unreadable(
            f"the decisions conflict: {' and '.join(sorted(words))}" if words else "the reply has no decision"
        )
    if (word := words.pop()) not in get_args(Decision):
        raise Unreadable(f"the decision {excerpt(word)} is not one of APPROVE, FEEDBACK and ESCALATE")
    return cast("Decision", word)


def _check_approval(
    assessed: list[Assessment], criteria: Sequence[str] | None, concerns: tuple[Concern, ...], prose: str
) -> None:
    if _OTHER_DECISION.search(prose):
        raise Unreadable("the decisions conflict: APPROVE, and another in the text around it")
    if grave := [concern for concern in concerns if concern.kind != "style"]:
        raise Unreadable(
            f"it approves, yet lists {excerpt(grave[0].description)}, which is more than a matter of style"
        )
    if criteria is None:
        return
    if unmet := [
        each for each in assessed if each.status != "satisfied" and (each.criterion in criteria or each.status != "n_a")
    ]:
        raise Unreadable(
            f"it approves, yet {excerpt(unmet[0].criterion)} is {unmet[0].status or 'not assessed'}, not satisfied"
        )
    covered = {each.criterion for each in assessed}
    if skipped := [str(number) for number, criterion in enumerate(criteria, 1) if criterion not in covered]:
        raise Unreadable(f"it approves without assessing criterion {', '.join(skipped)}; give each by its number")


def _assessed(entries: list[object], criteria: Sequence[str]) -> list[Assessment]:
    """Each under the goal's own words, where it can be told which criterion is meant."""
    require_at_most(2 * MOST_CRITERIA, len(entries), "assessments")
    assessed: list[Assessment] = []
    for fields in map(mapping_of, entries):
        said = text_of(fields, "criterion", "number", "id", "text", "name")
        status = word_of(text_of(fields, "status")).lower()
        status = "satisfied" if status in _MET else status
        assessed.append(
            Assessment(criterion=_meant(said, criteria), status=status, evidence=text_of(fields, "evidence"))
        )
    return assessed


def _meant(said: str, criteria: Sequence[str]) -> str:
    words, theirs = _words(said), [_words(criterion) for criterion in criteria]
    if words in theirs:
        return criteria[theirs.index(words)]
    number = re.match(r"(?:criterion|c|sc)?\W*(\d{1,4})\s*(?:[.:)]|[-–—] |$)", said, re.I)
    if number and 0 < int(number[1]) <= len(criteria):
        return criteria[int(number[1]) - 1]
    scores = [2 * len({*words} & {*each}) / max(len({*words}) + len({*each}), 1) for each in theirs]
    best = max(scores, default=0)
    return criteria[scores.index(best)] if best >= _SAME_WORDS and scores.count(best) == 1 else said


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _concern(entry: object) -> Concern:
    fields = mapping_of(entry) or {"concern": entry}
    description, severity = (
        text_of(fields, "concern", "description", "desc", "issue", "problem"),
        word_of(fields.get("severity")),
    )
    if not description or PLACEHOLDER.fullmatch(description):
        raise Unreadable(f"the issue {excerpt(entry)} has no concern")
    name = text_of(fields, "id")
    return Concern(
        id=name if re.fullmatch(r"[\w.:-]{1,80}", name) and name.lower() not in ("null", "none", "new") else "",
        description=description,
        location=location_of(fields).strip("`"),
        suggestion=text_of(fields, "suggestion", "fix"),
        kind="style" if severity in _MINOR else "architectural" if severity == "ARCHITECTURAL" else "functional",
    )


def _sentences(value: object) -> tuple[str, ...]:
    texts = [" ".join(map(str, mapping_of(item).values())) or str(item) for item in items_of(value)]
    return tuple(text for text in texts if not PLACEHOLDER.fullmatch(text))


def schema() -> dict[str, object]:
    return SCHEMA
