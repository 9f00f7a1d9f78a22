"""What a check finds, and how findings become reports."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...events.replies import SEVERITIES, Report, Severity
from ..support.text import digest_of

FOLD_ABOVE = 3
T = TypeVar("T")


class CheckError(Exception):
    """A check could not do its work, so nothing is known about the files."""


@dataclass(frozen=True)
class CheckFinding:
    rule: str
    severity: Severity
    path: str
    line: int
    message: str
    # The offending symbol or text. It identifies the finding when its line moves.
    subject: str
    # What else must be equal for it to be a finding that the base had. It is never shown, and no part of the key.
    fingerprint: str = ""
    # How many problems it stands for.
    count: int = 1
    preexisting: bool = False

    @property
    def blocks(self) -> bool:
        return self.severity in ("C", "H")


@dataclass(frozen=True)
class Outcome:
    findings: list[CheckFinding]
    examined: int


def for_each_file(check: Callable[[T, str], Iterable[CheckFinding]]) -> Callable[[T, Sequence[str]], Outcome]:
    """Turn a check of one file into a check of many."""
    return lambda files, paths: Outcome([finding for path in paths for finding in check(files, path)], len(paths))


def to_reports(check: str, findings: Iterable[CheckFinding]) -> list[Report]:
    """Make a report of each finding. Many advisory findings of one rule in one file share a report."""
    reports: list[Report] = []
    for group in _by_file_and_rule(findings):
        advisory = [finding for finding in group if not finding.blocks]
        folded = len(advisory) > FOLD_ABOVE
        for finding, key in _keyed(check, group):
            if finding.preexisting and finding.blocks:
                reports.append(_report(finding, "M", f"{finding.message} (it was there before this change)", key))
            elif not folded or finding.blocks:
                reports.append(_report(finding, finding.severity, finding.message, key))
        if folded:
            reports.append(_fold(check, advisory))
    return reports


def live_keys(check: str, findings: Iterable[CheckFinding]) -> set[str]:
    """Return every key that these findings could have been reported under, alone or folded."""
    keys: set[str] = set()
    for group in _by_file_and_rule(findings):
        keys.add(_key(check, group[0]))
        keys.update(key for _, key in _keyed(check, group))
    return keys


def check_and_rule(key: str) -> tuple[str, str]:
    check, _, rest = key.partition(":")
    return check, rest.partition(":")[0]


def _by_file_and_rule(findings: Iterable[CheckFinding]) -> Iterable[list[CheckFinding]]:
    groups: defaultdict[tuple[str, str], list[CheckFinding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: (finding.path, finding.line)):
        groups[finding.path, finding.rule].append(finding)
    return groups.values()


def _keyed(check: str, group: Sequence[CheckFinding]) -> Iterator[tuple[CheckFinding, str]]:
    seen: Counter[str] = Counter()
    for finding in group:
        subject = " ".join(finding.subject.split())
        seen[subject] += 1
        yield finding, _key(check, finding, subject, str(seen[subject]))


def _key(check: str, finding: CheckFinding, *details: str) -> str:
    identity = "\0".join((finding.path, *details)).encode(errors="backslashreplace")
    return f"{check}:{finding.rule}:{digest_of(identity)[:16]}"


def _fold(check: str, group: Sequence[CheckFinding]) -> Report:
    first, *others = group
    lines = [str(line) for line in dict.fromkeys(finding.line for finding in others)]
    listed = ", ".join(lines[:5]) + (", ..." if len(lines) > 5 else "")
    message = f"{first.message}; {len(others)} more like it in this file (lines {listed})"
    severity = SEVERITIES[min(SEVERITIES.index(finding.severity) for finding in group)]
    return _report(first, severity, message, _key(check, first))


def _report(finding: CheckFinding, severity: Severity, description: str, key: str) -> Report:
    return Report(severity=severity, description=description, location=f"{finding.path}:{finding.line}", key=key)
