"""Reads a free-text location, and says how two locations relate."""

import re
from dataclasses import dataclass

_FILE = re.compile(r"[\w./@+\[\]-]*\.[^\W\d]\w*|[\w.@-]*/[\w./@-]+|[\w.-]+(?=:\d)")
_LINES = re.compile(r"(?:lines? ?|l)?(\d{1,9})(?: ?[-–] ?l?(\d{1,9}))?(?:[:,] ?\d+)*")
_LONGEST = 500


@dataclass(frozen=True, slots=True)
class Place:
    path: str
    """Empty, or with a leading slash, so that a shortened path is a suffix of the full one."""
    lines: tuple[int, int] | None
    anchor: frozenset[str]
    """The words of a place that is not a line, such as "Section 3"."""


NOWHERE = Place("", None, frozenset())


def locate(location: str) -> Place:
    if not location:
        return NOWHERE
    rest = location[:_LONGEST].replace("\\", "/").strip(" `")
    path = ""
    if file := _FILE.search(rest):
        if rest[file.end() :].startswith(":"):  # all before the colon is the path, spaces included
            name, rest = rest[: file.end()], rest[file.end() :]
        else:
            name, rest = file[0], rest[: file.start()] + rest[file.end() :]
        path = "/" + name.removeprefix("./").lstrip("/")
    rest = rest.casefold().strip(" :,#()`")
    if lines := _LINES.fullmatch(rest):
        first, last = sorted((int(lines[1]), int(lines[2] or lines[1])))
        return Place(path, (first, last), frozenset())
    return Place(path, None, frozenset(re.findall(r"\w+(?:[.-]\d+)*", rest)))


def in_different_files(a: Place, b: Place) -> bool:
    return not (a.path.endswith(b.path) or b.path.endswith(a.path))


def under_different_anchors(a: Place, b: Place) -> bool:
    return not (a.anchor <= b.anchor or b.anchor <= a.anchor)


def lines_between(a: Place, b: Place) -> int | None:
    """Return the gap between two line ranges: 0 if they overlap, and None if either place has no lines."""
    if a.lines is None or b.lines is None:
        return None
    return max(a.lines[0] - b.lines[1], b.lines[0] - a.lines[1], 0)
