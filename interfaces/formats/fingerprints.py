"""Names for issues that outlast a new store, a moved line and a model's change of wording."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from .reading import Json, Place, place_of

_LINE_NUMBERS = re.compile(r"(?:(?<=\w:)|\blines? )\d+(?:(?:[-–:]|, | and )\d+)*")


class Fingerprint(NamedTuple):
    # By the text of its line, or by its words if it has none.
    line: str
    wording: str


def fingerprints(issues: list[Json], content: Json, read_blob: Callable[[str], bytes]) -> dict[str, Fingerprint]:
    """Return them by issue ID."""

    @cache
    def lines_of(path: str) -> list[bytes]:
        return read_blob(content[path]).split(b"\n") if content.get(path) else []

    seen: Counter[tuple[str, str]] = Counter()

    def numbered(kind: str, path: str, subject: bytes) -> str:
        digest = hashlib.sha256(os.fsencode(path) + b"\0" + subject).hexdigest()[:16]
        seen[kind, digest] += 1
        return f"{digest}:{seen[kind, digest]}"

    prints: dict[str, Fingerprint] = {}
    placed = [(place_of(issue) or Place(""), _wording(issue), issue["id"]) for issue in issues]
    for place, wording, issue_id in sorted(placed, key=lambda each: (each[0].lines or (0, 0), each[1])):
        line = b"".join(lines_of(place.path)[place.lines[0] - 1 : place.lines[0]]) if place.lines else b""
        prints[issue_id] = Fingerprint(
            numbered("line", place.path, b"".join(line.split()) or wording), numbered("wording", place.path, wording)
        )
    return prints


def _wording(issue: Json) -> bytes:
    return " ".join(re.findall(r"\w+", _LINE_NUMBERS.sub("", issue["description"].casefold()))).encode()
