"""Reading what reviewers and the fixer answer: liberal about form, never about meaning."""

import re
from typing import Literal, cast, get_args

from ...events.replies import SEVERITIES, FixNote, FixSummary, Report, Review, Severity, Verdict
from ..agents.fields import PLACEHOLDER, location_of, says_nothing, text_of
from ..agents.reading import CUT_SHORT, MOST_ISSUES, Block, Reading, Unreadable, excerpt, find_mappings, require_at_most

# Raise this when any reply would be read differently.

_Status = Literal["fixed", "rejected", "cannot_fix", "remaining"]
_STATUSES: tuple[_Status, ...] = get_args(_Status)

_SEVERITY_WORDS: dict[str, Severity] = {
    **dict.fromkeys(("c", "critical", "crit", "blocker"), "C"),
    **dict.fromkeys(("h", "high", "major"), "H"),
    **dict.fromkeys(("m", "medium", "med", "moderate"), "M"),
    **dict.fromkeys(("l", "low", "minor", "nit"), "L"),
}
_SEVERITY = rf"\b({'|'.join(_SEVERITY_WORDS)})\b"
_ID = r"\b[a-z][a-z0-9]{0,15}-\d+(?:@[0-9a-z]+)?\b"
_CODE = r"`[^`\n]*+`"
_MARKER = re.compile(rf"{_CODE}| ?\( *(dup|still) *: *({_ID}) *\)", re.I)
_NO_GO = r"no[\W_]?go"
_ANY_VERDICT = rf"(?:{_NO_GO}|conditional|go)"

_ISSUE_LINE = rf"\bissue\W{{1,6}}{_SEVERITY}\W{{0,3}}\|"
# An entry in one of the reply's own forms, wherever it stands.
_STRAY_ENTRY = re.compile(
    rf"""{_ISSUE_LINE}|^[-* ]*+{_SEVERITY} *+\||(?-i:^[^\w\n]*+ISSUE\b)"""
    rf"""|(?:^[-> \t]*+|[{{,] *+)["']?(?-i:sev(?:erity)?)["']? *+:""",
    re.I | re.M,
)
# A finding in Markdown, which often only explains an entry that was read.
_STRAY_FINDING = re.compile(
    rf"(?:\bseverity\W{{1,6}}{_SEVERITY}|^[^a-z\n]*?{_SEVERITY}(?: issues?)?[* ]*+(?:[:|\])]|[-–—] ))"
    r"(?!\W*+(?:none|no|0)\b)",
    re.I | re.M,
)
# Findings under a heading of the model's own, or with a blocking severity in brackets.
_STRAY_BLOCKER = re.compile(
    r"""\b(?:findings|problems|concerns|blockers|bugs|defects|vulnerabilities|[a-z]+[_ ]issues)["'*]*+ ?:[\s*]*+"""
    r"""(?:\[\s*+[^\s\]]|(?:[-*]|\d+\.) ++(?!(?:none|no|n/a)\b)\S)|[(\[](?:critical|high|blocker)[)\]]""",
    re.I,
)
_STRAY_OBJECTION = re.compile(rf"\bverdict(?: is)?\W{{1,12}}(?:{_NO_GO}|conditional)\b|^[#* ]*+{_NO_GO}\b", re.I | re.M)


def read_review(text: str, quoted: str = "") -> Review:
    """A reviewer's reply, or Unreadable. `quoted` is the text under review: a verdict copied from it is none."""
    reading = find_mappings(text, ("verdict", "issues"), quoted, line_key="issue")
    blocks = [block for block in reading.blocks if not _echoes_format(block)]
    verdict = _only_verdict(blocks, reading)
    reports = tuple(dict.fromkeys(_report(entry) for block in blocks for entry in _entries(block)))
    require_at_most(MOST_ISSUES, len(reports), "issues")
    if not reports and verdict != "GO":
        raise Unreadable(f"the verdict is {verdict} but no issue is listed")
    if not reports and reading.prose.strip() and any(b.values.get("issues") == "" and not b.fenced for b in blocks):
        raise Unreadable("no list follows 'issues:'; write 'issues: []' if there are none")
    _check_prose(reading.prose, verdict, reports)
    # A lone blocking issue needs no location: whatever may have been cut after it, the reply cannot pass.
    if reading.open_ended and reports and not reports[-1].location and (len(reports) > 1 or not _blocks(reports)):
        raise Unreadable(f"{CUT_SHORT}: the last issue has no location")
    return Review(verdict=verdict, reports=reports)


def read_fix(text: str) -> FixSummary:
    """The fixer's reply, or Unreadable."""
    notes: dict[str, FixNote] = {}
    answered = False
    for block in find_mappings(text, _STATUSES).blocks:
        for status in _STATUSES:
            entries = _fix_entries(block.values[status]) if status in block.values else None
            answered = answered or entries is not None
            for note in (_note(status, entry) for entry in entries or ()):
                if (first := notes.setdefault(note.id, note)).status != status:
                    raise Unreadable(f"{note.id} is listed as both {first.status} and {status}")
    if not answered:
        raise Unreadable(f"the reply has none of the lists {', '.join(_STATUSES)}")
    return FixSummary(notes=tuple(notes.values()))


def _only_verdict(blocks: list[Block], reading: Reading) -> Verdict:
    given = [block.values["verdict"] for block in blocks if "verdict" in block.values]
    verdicts: set[Verdict] = {_verdict(value) for value in given if not _is_choice(value)}
    if len(verdicts) > 1:
        raise Unreadable(f"the verdicts conflict: {' and '.join(sorted(verdicts))}")
    if verdicts:
        return verdicts.pop()
    if reading.quotes:
        raise Unreadable("the only verdict also stands in the reviewed text; give yours with nothing around it")
    raise Unreadable("the reply has no verdict")


def _verdict(value: object) -> Verdict:
    words = " ".join(re.findall(r"[^\W_]+|\?", value.lower())) if isinstance(value, str) else ""
    # A remark may follow an objection. After GO it could be a condition.
    if re.fullmatch(r"go(?: no issues(?: found)?)?", words):
        return "GO"
    if found := re.fullmatch(rf"(?:({_NO_GO})|conditional(?: go)?)(?!.*\b{_ANY_VERDICT}\b)(?: .*)?", words):
        return "NO-GO" if found[1] else "CONDITIONAL"
    raise Unreadable(f"the verdict {excerpt(value)} is not one of GO, CONDITIONAL and NO-GO")


def _is_choice(value: object) -> bool:
    choices = rf"<.*>|\W*+go(?:\W++(?:or )?{_ANY_VERDICT}){{2}}\W*+"
    return isinstance(value, str) and re.fullmatch(choices, value, re.I) is not None


def _echoes_format(block: Block) -> bool:
    """Whether a block is the prompt's example, with nothing of the reviewer's in it."""
    entries = [_fields(entry) for entry in _entries(block)]
    return bool(entries) and all(PLACEHOLDER.fullmatch(_description(entry)) for entry in entries)


def _entries(block: Block) -> list[object]:
    entries: list[object] = []
    for key in ("issues", "issue"):
        value = block.values.get(key, [])
        entries += cast(list[object], value) if isinstance(value, list) else [value] if value else []
    return [entry for entry in entries if not (says_nothing(entry) and re.search(r"\w|~", str(entry)))]


def _fields(entry: object) -> dict[str, object]:
    if isinstance(entry, dict):
        fields = cast(dict[str, object], entry)
        return _fields(fields["issue"]) if fields.keys() == {"issue"} else fields
    if not isinstance(entry, str):
        raise Unreadable(f"the issue {excerpt(entry)} cannot be read")
    if re.search(_ISSUE_LINE, re.sub(_CODE, "", entry), re.I):
        raise Unreadable(f"the line {excerpt(entry)} holds more than one issue")
    bars = [found.start() for found in re.finditer(rf"{_CODE}|^<[^<>]*>|\\\||\|\||\|", entry) if found[0] == "|"]
    if len(bars) > 2 and not entry[bars[-1] + 1 :].strip():
        entry = entry[: bars.pop()]
    if not bars:
        raise Unreadable(f"the issue {excerpt(entry)} does not give its severity, description and location")
    if re.match(r"\W*C\W+H\W+M\W+L\b", entry) and len(bars) > 3:
        bars = bars[3:]
    end = bars[-1] if len(bars) > 1 else len(entry)
    return {"severity": entry[: bars[0]], "description": entry[bars[0] + 1 : end], "location": entry[end + 1 :]}


def _description(fields: dict[str, object]) -> str:
    return text_of(fields, "description", "desc", "issue", "message", "problem", "summary", "title")


def _report(entry: object) -> Report:
    fields = _fields(entry)
    named = " ".join(text_of(fields, key) for key in ("severity", "sev"))
    severities: set[Severity | None] = {_SEVERITY_WORDS.get(word) for word in re.findall(r"[^\W_]+", named.lower())}
    description, location = _description(fields), location_of(fields)
    severity = severities.pop() if len(severities) == 1 else None
    if severity is None:
        raise Unreadable(f"the severity of the issue {excerpt(description or entry)} is not one of C, H, M and L")
    if not description or PLACEHOLDER.fullmatch(description):
        raise Unreadable(f"the issue {excerpt(entry)} has no description")
    if any(isinstance(fields.get(key), list | dict) and fields[key] for key in ("issues", "findings")):
        raise Unreadable(f"the issue {excerpt(description)} has other issues nested in it")
    markers = [found for part in (description, location) for found in _MARKER.finditer(part) if found[1]]
    if not markers:
        return Report(severity=severity, description=description, location=location.strip("`"))
    # A dup can be discarded, so "still" wins.
    marker = min(markers, key=lambda found: found[1].lower() != "still")
    marked_id = _issue_id(marker[2])
    return Report(
        severity=severity,
        description=description.replace(marker[0], "").strip() or f"Same as {marked_id}",
        location=location.replace(marker[0], "").strip("` "),
        marker="still" if marker[1].lower() == "still" else "dup",
        marked_id=marked_id,
    )


def _issue_id(text: str) -> str:
    number, at, run = text.partition("@")
    return number.upper() + at + run.lower()


def _blocks(reports: tuple[Report, ...]) -> bool:
    return any(report.severity in ("C", "H") for report in reports)


def _check_prose(prose: str, verdict: Verdict, reports: tuple[Report, ...]) -> None:
    """Refuses a reply whose other words hold an issue or an objection that its answer lacks."""
    prose = re.sub(rf"(?<=\S ){_CODE}", "", prose)
    worst = min((SEVERITIES.index(report.severity) for report in reports), default=len(SEVERITIES))
    stray = _STRAY_ENTRY.search(prose) or (None if reports else _STRAY_BLOCKER.search(prose))
    for found in _STRAY_FINDING.finditer(prose):
        severity = _SEVERITY_WORDS.get((found[1] or found[2]).lower())
        if severity and SEVERITIES.index(severity) < worst:
            stray = stray or found
    if stray:
        line = prose[stray.start() :].partition("\n")[0]
        raise Unreadable(f"the issue at {excerpt(line)} stands outside the list of issues")
    if verdict == "GO" and not _blocks(reports) and _STRAY_OBJECTION.search(prose):
        raise Unreadable("the verdicts conflict: GO, and another in the text around it")


def _fix_entries(value: object) -> list[object] | None:
    """The entries of one of the fixer's lists; None for a sentence or the prompt's example."""
    if isinstance(value, str):
        if re.fullmatch(rf"(?:{_ID}[, ]*+)+", value, re.I):
            return list(re.findall(_ID, value, re.I))
        return [] if says_nothing(value) else [value] if re.match(rf"\W*{_ID}", value, re.I) else None
    if isinstance(value, dict):
        fields = cast(dict[str, object], value)
        value = [fields] if "id" in fields or not fields else [{key: item} for key, item in fields.items()]
    entries = [entry for entry in cast(list[object], value) if entry != {} and not says_nothing(entry)]
    ids = [text_of(cast(dict[str, object], entry), "id") if isinstance(entry, dict) else "" for entry in entries]
    return None if ids and all(re.search(r"<[^<>]*>|-NNN$", text) for text in ids) else entries


def _note(status: _Status, entry: object) -> FixNote:
    name, note = str(entry), ""
    if isinstance(entry, dict):
        fields = cast(dict[str, object], entry)
        name, note = text_of(fields, "id"), text_of(fields, "desc", "reason", "description", "note")
        if not name and len(fields) == 1:
            (key,) = fields
            name, note = key.replace("_", "-"), text_of(fields, key)
    found = re.fullmatch(rf"\W*+({_ID})[\s*`\]:|–—-]*+(.*)", name, re.I | re.S)
    if not found or re.match(rf"[,/& ]*+(?:and )?{_ID}", found[2], re.I):
        raise Unreadable(f"the entry {excerpt(cast(object, entry))} under '{status}' does not give one issue's id")
    return FixNote(id=_issue_id(found[1]), status=status, note=note or found[2])


def schema(role: str, with_edits: bool) -> dict[str, object]:
    from . import schemas

    return schemas.REVIEW if role == "review" else schemas.FIX_WITH_EDITS if with_edits else schemas.FIX
