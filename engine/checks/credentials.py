"""The check for credentials."""

from collections.abc import Iterator
from pathlib import Path

from ..support.secrets import find_secrets
from .findings import CheckFinding, for_each_file
from .source import read_source


@for_each_file
def check_secrets(root: Path, path: str) -> Iterator[CheckFinding]:
    for secret in find_secrets(path, read_source(root, path).text):
        rule = secret.kind.lower().replace(" ", "-")
        yield CheckFinding(rule, "C" if secret.certain else "M", path, secret.line, secret.title, secret.name)
