"""A run as a GitLab Code Quality report."""

from collections.abc import Callable

from .fingerprints import fingerprints
from .reading import Json, conclusion, has_verdict, issues_of, located, printable, some_file

_SEVERITIES = {"C": "blocker", "H": "critical", "M": "major", "L": "minor"}


def to_code_quality(run: Json, read_blob: Callable[[str], bytes]) -> list[Json]:
    check, issues = f"relook/{run.get('type', run['kind'])}", issues_of(run, "open")
    prints, entries = fingerprints(issues, run.get("content", {}), read_blob), list[Json]()
    for issue in issues:
        path, (line, _), text = located(run, issue)
        severity, fingerprint = _SEVERITIES[issue["severity"]], prints[issue["id"]].line
        entries.append(_entry(check, f"{issue['id']}: {text}", severity, fingerprint, path, line))
    # The format cannot say that an analysis failed, and an empty report would read as a clean one.
    if not has_verdict(run):
        entries.append(_entry(check, conclusion(run), "blocker", "no-verdict", some_file(run), 1))
    return entries


def _entry(check: str, text: str, severity: str, fingerprint: str, path: str, line: int) -> Json:
    return {
        "description": printable(text),
        "check_name": check,
        "fingerprint": f"{check}:{fingerprint}",
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    }
