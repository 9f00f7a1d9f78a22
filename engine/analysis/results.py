"""What the examination of a change gives back. Plain data, so that pure code may import it."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["LOW", "MEDIUM", "HIGH", "CRITICAL"]
Result = Literal["PASS", "WARN", "FAIL", "SKIP"]
CheckName = Literal["boundary", "documents", "tests", "lcom4", "complexity", "dependencies", "secrets", "drift"]


@dataclass(frozen=True)
class Finding:
    check: CheckName
    rule: str
    severity: Severity
    path: str
    line: int
    title: str
    # The measured value, with secrets masked.
    current: str
    action: str
    # Stable across edits that leave the problem in place.
    key: str
    # Already so at the base, and no worse.
    preexisting: bool


@dataclass(frozen=True)
class CheckResult:
    name: CheckName
    result: Result
    detail: str


@dataclass(frozen=True)
class Examination:
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...]
    modules: tuple[str, ...]
    # Each is "path: name".
    interface_changes: tuple[str, ...]
    # Each is (path, reason).
    skipped: tuple[tuple[str, str], ...]
