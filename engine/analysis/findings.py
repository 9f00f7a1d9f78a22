"""From what is wrong now, and what was wrong at the base, to findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from ...events.committee import Finding
from ..support.secrets import mask
from ..support.text import digest_of, storable
from .rules import RULES, Violation

_SEVERITIES = ("LOW", "MEDIUM", "HIGH", "CRITICAL")
# The same function, class or secret in another file has been moved, and is no new problem.
_MOVABLE = ("cyclomatic-complexity", "lcom4", "secret")


def against_base(
    now: Sequence[Violation], before: Iterable[Violation], old_name: Callable[[str], str]
) -> list[tuple[Violation, bool]]:
    """Pair each violation with whether the base had it at least as badly. One violation there excuses one here."""
    left: defaultdict[tuple[str, ...], list[Violation]] = defaultdict(list)
    for each in sorted(before, key=lambda each: each.measure):
        left[_identity(each, each.path)].append(each)

    def take(candidates: list[Violation], violation: Violation) -> bool:
        match = next((old for old in candidates if old.measure >= violation.measure), None)
        if match is None:
            return False
        candidates.remove(match)
        # A class is not made worse by exports beside it, but a secret is by leaving the tests.
        return violation.rule != "secret" or _rank(match) >= _rank(violation)

    worst_first = sorted(now, key=lambda each: -each.measure)
    matched = [(each, take(left[_identity(each, old_name(each.path))], each)) for each in worst_first]
    moved: defaultdict[tuple[str, ...], list[Violation]] = defaultdict(list)
    for group in left.values():
        for each in group:
            if each.rule in _MOVABLE:
                moved[_identity(each, "")].append(each)
    return [(each, old or take(moved[_identity(each, "")], each)) for each, old in matched]


def to_findings(judged: Iterable[tuple[Violation, bool]], old_name: Callable[[str], str] = str) -> tuple[Finding, ...]:
    """Turn violations into findings, with the new ones first and the gravest of those first."""
    findings: list[Finding] = []
    seen: Counter[str] = Counter()
    # Old ones are numbered first, so that mending a new one of the same name does not pass its key on.
    for each, preexisting in sorted(judged, key=lambda pair: (not pair[1], pair[0].path, pair[0].line)):
        rule = RULES[each.rule]
        identity = f"{each.rule}\0{'' if each.rule == 'import-cycle' else old_name(each.path)}\0{each.subject}"
        seen[identity] += 1
        digest = digest_of(storable(f"{identity}\0{seen[identity]}").encode())
        findings.append(
            Finding(
                check=rule.checks[0],
                rule=each.rule,
                severity=each.severity or rule.severity,
                path=storable(each.path),
                line=each.line,
                title=mask(storable(each.title)),
                current=mask(storable(each.current)),
                action=each.action or rule.action,
                key=f"{each.rule}:{digest[:16]}",
                preexisting=preexisting,
            )
        )
    return tuple(sorted(findings, key=lambda each: (each.preexisting, -_SEVERITIES.index(each.severity))))


def result_of(findings: Sequence[Finding]) -> Literal["PASS", "WARN", "FAIL"]:
    blocks = any(each.severity in ("CRITICAL", "HIGH") and not each.preexisting for each in findings)
    return "FAIL" if blocks else "WARN" if findings else "PASS"


def _identity(violation: Violation, path: str) -> tuple[str, ...]:
    return violation.rule, path, violation.fingerprint or violation.subject


def _rank(violation: Violation) -> int:
    return _SEVERITIES.index(violation.severity or RULES[violation.rule].severity)
