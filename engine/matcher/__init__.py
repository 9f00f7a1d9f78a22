"""Tells when two review findings describe the same problem."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

VERSION = 1


@dataclass(frozen=True)
class Finding:
    text: str
    location: str = ""
    source: str = ""
    key: str | None = None


def group(findings: Sequence[Finding]) -> list[list[int]]:
    """Partition the indexes by problem, ordered by first member."""
    groups: list[list[int]] = []
    for index, finding in enumerate(findings):
        for members in groups:
            if all(_joins(finding, findings[member]) for member in members):
                members.append(index)
                break
        else:
            groups.append([index])
    return groups


def match(findings: Sequence[Finding], known: Sequence[Finding]) -> list[int | None]:
    """For each finding of one reply, the known issue that it repeats."""
    return [next((i for i, issue in enumerate(known) if _same(finding, issue)), None) for finding in findings]


def _joins(a: Finding, b: Finding) -> bool:
    if a.source and a.source == b.source and (a.key is None or b.key is None):
        return (a.text, a.location) == (b.text, b.location)
    return _same(a, b)


def _same(a: Finding, b: Finding) -> bool:
    if a.key is not None and b.key is not None:
        return a.key == b.key
    if a.location.split(":")[0] != b.location.split(":")[0]:
        return False
    ours, theirs = (set(re.findall(r"\w+", finding.text.casefold())) for finding in (a, b))
    return len(ours & theirs) >= 0.7 * len(ours | theirs)
