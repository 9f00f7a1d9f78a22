"""The check for credentials."""

from collections.abc import Sequence
from pathlib import Path

from ..support.secrets import Secret, find_secrets
from .findings import CheckFinding, Outcome
from .source import read_source


def check_secrets(root: Path, paths: Sequence[str]) -> Outcome:
    findings = [_finding(path, secret) for path in paths for secret in find_secrets(path, read_source(root, path).text)]
    return Outcome(findings, len(paths))


def _finding(path: str, secret: Secret) -> CheckFinding:
    rule = secret.kind.lower().replace(" ", "-")
    return CheckFinding(rule, "C" if secret.certain else "M", path, secret.line, secret.title, secret.name)
