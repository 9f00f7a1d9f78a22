"""Finding a model's own answer among its prose, its thinking and its quotations."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from ..support.safe_yaml import load_yaml

CUT_SHORT = "the reply was cut short"
LONGEST_REPLY = 1_000_000
# Each is looked for in the reviewed text, as it may be a quotation.
MOST_LINES = 20_000
# The rest of a line is scanned again after each.
READER_VERSION = 3
MOST_OBJECTS = 1000
# Each is compared with every other.
MOST_ISSUES = 200


class Unreadable(Exception):
    """A reply that cannot be relied on. The message is a short reason, fit to show the model on a retry."""


@dataclass(frozen=True)
class Block:
    """One mapping of a reply. Keys are lower snake case, scalars are strings, and a missing value is ""."""

    values: dict[str, object]
    fenced: bool


@dataclass(frozen=True)
class Reading:
    blocks: tuple[Block, ...]
    # The model's other words, for the caller to check that nothing it needs was left there.
    prose: str
    # Whether a mapping was set aside as a copy of the reviewed text.
    quotes: bool
    # Whether the reply stops in the middle of a mapping's line, where a cut would leave no trace.
    open_ended: bool


def find_mappings(text: str, keys: Sequence[str], quoted: str = "", line_key: str | None = None) -> Reading:
    """The YAML and JSON mappings of a reply that have any of `keys` at their top level, with only those keys.

    `line_key` may be repeated, one line each; its value is the list of those lines, unparsed.
    A mapping copied from `quoted` is a quotation and is left out, unless it is the whole reply.
    """
    require_at_most(LONGEST_REPLY, len(text), "characters")
    text = _NOISE.sub("", re.sub("\r\n?|[\x85\u2028\u2029]", "\n", text))
    require_at_most(MOST_LINES, text.rstrip().count("\n") + 1, "lines")
    if not text.strip():
        raise Unreadable("the reply is empty")
    scanner = _Scanner(text, keys, line_key)
    scanner.scan()
    source = _words(quoted.replace("\\n", " "))
    drafts = scanner.drafts
    paragraphs = "".join(scanner.prose).split("\n\n")
    prose = [paragraph for paragraph in paragraphs if not _is_copy(paragraph, source)]
    alone = len(drafts) == 1 and not _words("".join(paragraphs)).strip() and _is_copy(drafts[0].text, source)
    blocks: list[Block] = []
    for draft in drafts:
        if alone or not _is_copy(_COMMENT.sub("", draft.text), source):
            values = draft.parse(line_key)
            blocks.append(Block({key: value for key, value in values.items() if key in scanner.keys}, draft.fenced))
            others = {key: value for key, value in values.items() if key not in scanner.keys}
            prose += [json.dumps(others, ensure_ascii=False)] if others else []
        elif not draft.fenced:
            # Nothing marks it as a quotation, so it may yet contradict the answer.
            prose.append(draft.text.partition("\n")[0])
    return Reading(tuple(blocks), "\n\n".join(prose), len(blocks) < len(drafts), scanner.open_ended)


def require_at_most(most: int, count: int, what: str) -> None:
    if count > most:
        raise Unreadable(f"the reply has over {most:,} {what}; give only the most important")


def excerpt(value: object) -> str:
    """Enough of a value for the model to recognise it in a reason."""
    return repr(" ".join(str(value).split())[:60])


_NOISE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\ud800-\udfff\ufeff\ufffe\uffff]"
)
_NOT_BLANK = re.compile(r"\S")
_COMMENT = re.compile(r"[ \t]#(?: .*)?$", re.M)
_THINKING = re.compile(r"[ \t]*<(think|thinking|thought|reasoning)>", re.I)
_FENCE = re.compile(r"(?:[^`]*[:.])?[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[^`]*")
_DATA_LANGUAGES = {"", "yaml", "yml", "json", "jsonc", "json5", "text", "txt", "plaintext", "markdown", "md"}
_WRAPPERS = {"review", "result", "response", "output", "answer"}
_OTHER_KEY = re.compile(r"[ \t]*+([a-z_]++):(?:[ \t]++(.*))?")
_LIST_ITEM = re.compile(r"[-*] |-$|\d+[.)] |[\[\]{}]")
_OBJECT_START = re.compile(r"""\{\s*+(?:["']|\w++ ?:|$)""")
_STRING = r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\n]|'')*+'?"""
_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.S)


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.lower()), ""])


def _is_copy(text: str, source: str) -> bool:
    """Compares words alone, so that diff signs, line numbers and markup do not hide a copy."""
    return all(words in source for line in text.split("\n") if (words := _words(line)).strip())


def _key(name: object) -> str:
    return re.sub(r"[ -]", "_", str(name).strip().lower())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


@dataclass
class _Draft:
    """A mapping that is found but not parsed yet: a quotation need not be valid."""

    fenced: bool
    text: str = ""
    # The key and the source of each value. Empty for a mapping in braces.
    fields: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])

    def parse(self, line_key: str | None) -> dict[str, object]:
        if not self.fields:
            return _parse_braces(self.text)
        values: dict[str, object] = {}
        for key, source in self.fields:
            if key == line_key:
                cast(list[str], values.setdefault(key, [])).append(source)
            elif key in values:
                raise Unreadable(f"the key {key!r} is given twice")
            else:
                values |= _parse_yaml(_quote_block(f"{key}: {source}"))
        return values


class _Scanner:
    """Sorts a reply, in one pass, into drafts and prose."""

    def __init__(self, text: str, keys: Sequence[str], line_key: str | None) -> None:
        self.text, self.line_key = text, line_key
        self.keys = {*keys, line_key} if line_key else set(keys)
        names = "|".join(re.escape(key).replace("_", "[ _-]") for key in sorted(self.keys))
        self.field = re.compile(
            r"(?P<lead>[ \t]*+(?:(?:[-*+•]|\d+[.)]) ++)?)(?:#++ ++)?(?P<bold>[*_]*+)(?P<quote>[\"']?)"
            rf"(?:(?:final|overall|my) )?(?P<key>{names})(?: ?#?\d+)?(?P=quote)"
            r"[*_]*+ ?[:：](?:(?P=bold))?(?P<value>.*)",
            re.I,
        )
        self.named_key = re.compile(rf"""[{{,]\s*+["']?(?:{names})["']?\s*+:""", re.I)
        self.object_or_code = re.compile(rf"""(?<!`)`[^`\n]++`|(\{{)(?=\s*+(?:["']\w++["']|{names})\s*+:|$)""", re.I)
        self.drafts: list[_Draft] = []
        self.prose: list[str] = []
        self.open_ended = False
        self.at = 0
        self.fence = self.language = ""
        self.current: _Draft | None = None

    def scan(self) -> None:
        objects = 0
        while self.at < len(self.text):
            objects += self.at > 0 and self.text[self.at - 1] != "\n"
            require_at_most(MOST_OBJECTS, objects, "separate objects")
            start, line = self.at, self._line(self.at)
            self.at += len(line) + 1
            if self._skip_thinking(start, line) or self._cross_fence(line):
                self.current = None
                self.prose.append("\n\n")
            elif line.lstrip().startswith(">"):
                self.current = None
                self.prose.append(f"\n\n{line}\n\n")
            elif not line.strip() or self.language not in _DATA_LANGUAGES:
                self.prose.append(f"{line if line.strip() else ''}\n")
            elif found := self.field.fullmatch(line):
                self._take_field(found)
            elif not self._take_object(start, line):
                self._take_prose(line)
        if self.fence:
            raise Unreadable(f"{CUT_SHORT}: a code fence is never closed")

    def _line(self, start: int) -> str:
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None]

    def _skip_thinking(self, start: int, line: str) -> bool:
        if self.fence:
            return False
        if opening := _THINKING.match(line):
            closing = re.compile(f"</{opening[1]}>", re.I).search(self.text, start)
            if not closing:
                raise Unreadable(f"{CUT_SHORT}: <{opening[1]}> is never closed")
            self.at = closing.end()
            return True
        if line.rstrip() == "</think>":  # Some chat templates supply the opening tag themselves.
            self.drafts.clear()
            self.prose.clear()
            return True
        return False

    def _cross_fence(self, line: str) -> bool:
        if "```" not in line and "~~~" not in line:
            return False
        if self.fence:
            if line.strip().startswith(self.fence) and not line.strip().strip(self.fence[0]):
                self.fence = self.language = ""
                return True
        elif (opening := _FENCE.fullmatch(line)) and "{" not in line and not self.field.match(line):
            self.prose.append(line[: opening.start(1)])
            self.fence, self.language = opening[1], opening[2].lower()
            return True
        return False

    def _take_field(self, found: re.Match[str]) -> None:
        key, head, column = _key(found["key"]), found["value"].strip(), len(found["lead"])
        body = [] if key == self.line_key else self._take_body(head, column)
        if not head and not body and not _NOT_BLANK.search(self.text, self.at):
            raise Unreadable(f"{CUT_SHORT}: nothing follows '{key}:'")
        if self.current is None or key == self.current.fields[0][0] != self.line_key:
            self.current = _Draft(bool(self.fence))
            self.drafts.append(self.current)
        self.current.fields.append((key, "\n".join([head, *(line[min(column, _indent(line)) :] for line in body)])))
        self.current.text += "\n".join([found[0], *body, ""])
        self.open_ended = self.at > len(self.text) and self.text[-1] not in "]}\"'.)"

    def _take_body(self, head: str, column: int) -> list[str]:
        """The further lines of a value whose key is at `column`."""
        head = _COMMENT.sub("", f" {head}").strip()
        is_list, is_plain = head[:1] in ("", "["), head[:1] not in ("", *"[{|>\"'")
        lines: list[str] = []
        kept, at = 0, self.at
        while at < len(self.text):
            line = self._line(at)
            at += len(line) + 1
            lines.append(line)
            bare, found = line.strip(), self.field.fullmatch(line)
            if found and (is_plain or (not kept and _key(found["key"]) == self.line_key and "|" in line)):
                break
            if not bare and (is_plain or head == "[]"):
                break
            if not bare:
                continue
            is_item = _LIST_ITEM.match(bare) and (not found or _key(found["key"]) == self.line_key)
            if _indent(line) <= column and not (is_list and is_item):
                break
            kept, self.at = len(lines), at
        return lines[:kept]

    def _take_object(self, start: int, line: str) -> bool:
        opening = next((found for found in self.object_or_code.finditer(line) if found[1]), None)
        if opening is None or not _OBJECT_START.match(self.text, start + opening.start()):
            return False
        begin, depth = start + opening.start(), 0
        for token in _BRACE.finditer(self.text, begin):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                source, self.at, self.current = self.text[begin : token.end()], token.end(), None
                self.prose.append(line[: opening.start()])
                if self.named_key.search(source):
                    self.drafts.append(_Draft(bool(self.fence), source))
                else:
                    self.prose.append(source)
                return True
        raise Unreadable(f"{CUT_SHORT}: a '{{' is never closed")

    def _take_prose(self, line: str) -> None:
        if self.current and self.at > len(self.text) and any(key.startswith(_key(line)) for key in self.keys):
            raise Unreadable(CUT_SHORT)
        other = _OTHER_KEY.fullmatch(line)
        if other is None:
            self.current = None
        elif other[1] not in _WRAPPERS and (other[2] or "|")[0] in "|>":
            # What is nested under another key is not at the top level.
            line = "\n".join([line, *self._take_body(other[2] or "", _indent(line))])
        self.prose.append(f"{line}\n")


def _parse_braces(source: str) -> dict[str, object]:
    try:
        values = cast(dict[str, object], _plain(json.loads(source, object_pairs_hook=_mapping, strict=False)))
    except (ValueError, RecursionError):
        values = _parse_yaml(_quote_flow(source))
    inner = next(iter(values.values())) if len(values) == 1 and values.keys() <= _WRAPPERS else None
    return cast(dict[str, object], inner) if isinstance(inner, dict) else values


def _parse_yaml(source: str) -> dict[str, object]:
    try:
        return cast(dict[str, object], _plain(load_yaml(source, as_text=True)))
    except ValueError as error:
        raise Unreadable(f"the part that starts {excerpt(source)} is not valid YAML or JSON ({error})") from None


def _mapping(pairs: Sequence[tuple[object, object]]) -> dict[str, object]:
    values: dict[str, object] = {}
    for name, value in pairs:
        if _key(name) in values:
            raise Unreadable(f"the key {excerpt(name)} is given twice")
        values[_key(name)] = value
    return values


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return _mapping([(key, _plain(item)) for key, item in cast(dict[object, object], value).items()])
    if isinstance(value, list):
        return [_plain(item) for item in cast(list[object], value)]
    return "" if value is None else _NOISE.sub("", str(value))


# Models leave sentences unquoted. YAML would refuse their colons, and silently drop what follows a '#' or a comma.
_SENTENCE_KEYS = "description|desc|issue|message|title|reason|note|summary|concern|suggestion|criterion|evidence|action"
_KNOWN_KEYS = f"{_SENTENCE_KEYS}|severity|sev|location|loc|file|path|line|id|status|confidence|first_flagged|rule"
_ENTRY = re.compile(r"(?P<lead> *+(?:- ++)?)(?:(?P<key>[\w@-]++):(?: ++|$))?(?P<value>.*)")
_WELL_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')\s*+(?:#.*)?""", re.S)
_FLOW_END = r"\} *+(?:, *+\{|[\]}]|,? *+(?:# |$))|$"
_FLOW_VALUE = re.compile(
    rf"{_STRING}|(?P<key>\b(?:(?P<sentence>{_SENTENCE_KEYS})|location|loc): ++)"
    r"(?P<value>(?(sentence)|(?![{\[]))[^\"'\n].*?)"
    rf"(?=, *+(?:(?(sentence)(?:{_KNOWN_KEYS})|\w++): |$)|{_FLOW_END})",
    re.I | re.M,
)


def _quote(text: str) -> str:
    return "'" + text.strip().replace("'", "''") + "'"


def _quote_flow(source: str) -> str:
    def quoted(found: re.Match[str]) -> str:
        return found["key"] + _quote(found["value"]) if found["key"] else _mend(found[0])

    return _FLOW_VALUE.sub(quoted, source)


def _mend(string: str) -> str:
    """Takes backslashes literally where they cannot all be escapes, as in "\\d+"."""
    if string[0] == string[-1] == '"' and not re.fullmatch(r'(?:[^\\]|\\["\\/nt \n]|\\[xuU][0-9a-fA-F]{2})*+', string):
        return _quote(string[1:-1].replace('\\"', '"'))
    return string


def _quote_block(source: str) -> str:
    lines = [line[: _indent(line)].expandtabs(4) + line.lstrip() for line in source.split("\n")]
    out: list[str] = []
    at = 0
    while at < len(lines):
        entry = _ENTRY.fullmatch(lines[at])
        assert entry
        key, value, lead = entry["key"] or "", entry["value"].strip(), entry["lead"]
        start, at = at, at + 1
        if not value or (value[0] == "#" and not re.match(r"#\w", value)) or not (key or "-" in lead):
            out.append(_quote_flow(lines[start]) if value.startswith(("{", "[")) else lines[start])
            continue
        column = len(lead) if key else _indent(lead)
        while at < len(lines) and (not lines[at] or _indent(lines[at]) > column):
            at += 1
        prefix = lines[start][: entry.start("value")]
        out.append(prefix + _quote_value(key, "\n".join([value, *lines[start + 1 : at]]).rstrip()))
    return "\n".join(out)


def _quote_value(key: str, value: str) -> str:
    is_sentence = re.fullmatch(_SENTENCE_KEYS, key, re.I)
    if re.match(r"[|>][-+\d]* *(?:#.*)?(?:\n|$)", value):
        return value
    if string := _WELL_QUOTED.fullmatch(value):
        return _mend(string[1])
    if value[0] in "[{" and not is_sentence and not re.match(r"\[[\w@-]+\] *[^\s#]", value):
        return _quote_flow(value)
    if re.match(r"""["']\w+["']:""", value) or (value[0] in "\"'" and value.count(value[0]) == 1):
        return value
    if re.search(rf"\n *(?:- +[{{]|(?:- +)?(?:{_KNOWN_KEYS}):)", value, re.I):
        raise Unreadable(f"the lines after {excerpt(value)} are wrongly indented")
    return _quote(value if is_sentence else _COMMENT.sub("", value))
