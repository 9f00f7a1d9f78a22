"""The check that the words around an approval do not take it back."""

import re

from .limits import Unreadable, excerpt
from .words import ANY_SEVERITY, GRAVE, NOTHING, OBJECTION, PROBLEM, severity_of

CODE = r"`[^`\n]*+`"
ISSUE_LINE = rf"\bissue\W{{1,6}}{ANY_SEVERITY}\W{{0,3}}\|"
_OUTSIDE = "{} reads as an issue, but stands outside the list; list it there, or leave it out"
_NOUN = rf"(?:{PROBLEM}|severity|priority|risks?|impact|errors?|holes?|gaps?|regressions?)"
_ALL_CLEAR = rf"(?:{NOTHING}|0|ok|not (?:present|found))[ *_\"'`]*+(?:[|,;)\]}}]|\.(?!\w)|$)"
_FILLER = r"a|any|or|and|nor|of|the|these|following|new|other|further|open|remaining|is|are|find|found|see|rated"
_HARMLESS = (
    # A count of none, unless it is just the next cell in a finding's row.
    rf"\b(?!(?<=\S \| )\w++ \|)(?:{GRAVE}s?(?:[ _-]{_NOUN}){{0,2}}|{PROBLEM})(?: found)?\W{{1,12}}{_ALL_CLEAR}",
    # A negation reaches only over words like these, since "No rollback step (HIGH)" is a finding.
    r"(?:\b(?:no|not|non|none|nothing|neither|without|zero|free of)|n't|(?<![\w:.])0"
    r"|\b(?:check|look|review|search|scann?)(?:ed)? for)"
    rf"(?:[ *_/-]{{1,4}}(?:{ANY_SEVERITY}|{_NOUN}|{_FILLER}|security)\b"
    rf"(?:,(?= {ANY_SEVERITY},? (?:or|and)\b))?)++",
    r"\b(?:confidence|coverage|quality|readability|maintainability|clarity)(?: is| level)?\W{1,8}high\b",
    # A sentence that only says that an earlier issue is gone.
    r"(?:^|(?<=[.;] ))(?:(?!\b(?:until|unless|once|if|when|before|after|not|no|but|still|only)\b|[.;] ).){0,200}?"
    r"(?:\b(?:is|are|was|were|been)|[:|—–-]) (?:now )?(?:fixed|resolved|addressed)[ *|]*+(?:\.(?!\w)|$)",
)
_WORD = rf"(?![ch]\b){GRAVE}"
_RATINGS = (
    # Set apart as a label: in brackets, a cell, a heading or bold, or before or after a colon or a dash.
    rf"(?:^|[^\w\s]|\d |\t|(?<!\w)_|  ) ?{_WORD}s?(?:[ _-]{_NOUN})?(?: ?#?\d++)? ?(?:[^\w\s-]|-+ |_(?!\w)|\t| {{2}}|$)",
    r"(?-i:(?:^[^A-Za-z\n]*+|[\[(|*] ?|[—–:-] )[CH](?:-?\d++)?[*` ]{0,3}(?:[:|\])*—–]|- |\S{1,99}:\d))",
    rf"\b(?:sev(?:erity)?|priority|risk|impact|level|rat(?:ed?|ing))(?: (?:this|it|is|as|of)){{0,2}}\W{{1,6}}{GRAVE}\b",
    rf"\b{_WORD}[ _-](?:(?:\w++ ){{1,2}}{PROBLEM}|{_NOUN})\b",
    rf"\b(?:is|are|as)(?: an?)? (?!important|high){_WORD}(?=[^\w\n]*+$|[.,;:])",
    rf"\b(?=(?-i:[A-Z]{{4}})){GRAVE}\b|:\d++\W{{1,4}}{GRAVE}\b|\b{_WORD} \S{{1,99}}:\d|^[^a-z\n]*+p[01]\b",
    r"[🔴🟥🚨⛔🛑❌]|\bmust[ -](?:be )?fix|\bcvss\W{1,4}(?:[789]|10)\b|\bseverity\W{1,6}(?:[01789]|10)\b",
    # An entry in the reply's own form, however it is rated.
    rf"""^[-* ]*+{ANY_SEVERITY} *+\||(?:^[-> \t]*+|[{{,] *+)["']?(?-i:sev(?:erity)?)["']? *+:""",
)
# Unrated findings under a heading. Beside listed issues they usually just explain them.
_UNRATED = (
    rf"""\b(?=\w++(?<=s)){PROBLEM}["'*]*+ ?:[\s*]*+(?:\[\s*+[^\s\]]|(?:[-*]|\d++\.) ++\S)""",
    r"^[#* ]*+(?:issues|fix[ _]items)[*: ]*+\n\W*+\w",
)
_OBJECTIONS = (
    r"(?<!previous )(?<!earlier )(?<!prior )(?<!last )"
    rf"\b(?:verdict|decision|position|answer|recommendation)(?: is)?\W{{1,12}}{OBJECTION}\b",
    r"\bI (?:must |would )?(?:veto|reject|object|request changes)\b",
    rf"^[#* ]*+(?:no[\W_]?go\b|(?-i:(?=[A-Z]{{4}})){OBJECTION}[^\w\n]*+$)",
)


def check_no_lost_issue(prose: str) -> None:
    """Refuse a reply with an `ISSUE` line that was not read."""
    _refuse((ISSUE_LINE, r"(?-i:^[^\w\n]*+ISSUE\b)"), _without_code(prose), _OUTSIDE)


def check_approval(prose: str, lists_issues: bool, has_reservations: bool) -> None:
    """Refuse a reply that would pass, if its other words rate something as grave or give another verdict."""
    prose = _without_code(prose)
    if not has_reservations:
        _refuse(_OBJECTIONS, prose, "the answers conflict: it approves, yet says {}")
    for pattern in _HARMLESS:
        prose = re.sub(pattern, " fine ", prose, flags=re.I | re.M)
    _refuse(_RATINGS if lists_issues else _RATINGS + _UNRATED, prose, _OUTSIDE)


def labels_in(text: str) -> str:
    """Return only the unmistakable grave ratings of a text, such as `[HIGH]`, a line each."""
    return "\n".join(re.findall(rf"\[{_WORD}\]|\b(?=(?-i:[A-Z]{{4}})){GRAVE}:|severity\W{{1,6}}{GRAVE}\b", text, re.I))


def _without_code(prose: str) -> str:
    return re.sub(rf"(?<=\S ){CODE}", lambda code: code[0] if severity_of(code[0]) else "code", prose)


def _refuse(patterns: tuple[str, ...], prose: str, reason: str) -> None:
    if found := re.search("|".join(patterns), prose, re.I | re.M):
        raise Unreadable(reason.format(excerpt(prose[found.start() :])))
