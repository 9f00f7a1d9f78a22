"""A module's document against its limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from ..support.text import split_lines
from .rules import Violation

MAX_LINES = 100
_WARN_FROM = 90
_REQUIRED = ("Always do", "Ask first", "Never do")


@dataclass(frozen=True)
class Section:
    title: str
    line: int
    lines: int


@dataclass(frozen=True)
class Document:
    lines: int
    sections: list[Section]

    @property
    def state(self) -> str:
        return "over" if self.lines > MAX_LINES else "near" if self.lines >= _WARN_FROM else "ok"

    @property
    def missing(self) -> list[str]:
        titles = [section.title.casefold() for section in self.sections]
        return [name for name in _REQUIRED if not any(name.casefold() in title for title in titles)]


def is_limited(path: str) -> bool:
    return path.rpartition("/")[2] == "CLAUDE.md"


def read_document(text: str) -> Document:
    from ..support.markdown import parse_blocks

    length = len(split_lines(text))
    starts = [(block.text, block.lines[0].number) for block in parse_blocks(text) if block.kind == "heading"]
    spans = pairwise([*starts, ("", length + 1)])
    return Document(length, [Section(title, line, end - line) for (title, line), (_, end) in spans])


def document_violations(path: str, text: str) -> Iterator[Violation]:
    document = read_document(text)
    lines = document.lines
    length = f"{lines} lines of {MAX_LINES}"
    if document.state == "over":
        yield Violation("claude-md-length", path, MAX_LINES + 1, "CLAUDE.md is too long", length, measure=lines)
    elif document.state == "near":
        yield Violation("claude-md-margin", path, _WARN_FROM, "CLAUDE.md nears its limit", length, measure=lines)
    if missing := document.missing:
        current = f"missing: {', '.join(missing)}"
        yield Violation("claude-md-sections", path, 1, "CLAUDE.md lacks sections", current, measure=len(missing))
