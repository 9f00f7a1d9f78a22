"""Every check, on a change."""

from collections.abc import Sequence

from ..workspace.workspace import Workspace
from .results import CheckResult, Examination, Finding

__all__ = ["CheckResult", "Examination", "Finding", "examine_change", "module_of", "rule_holds"]


def examine_change(
    workspace: Workspace, base_commit: str | None, paths: Sequence[str], conventions: bool
) -> Examination:
    raise NotImplementedError


def module_of(workspace: Workspace, path: str, conventions: bool) -> str:
    raise NotImplementedError


def rule_holds(workspace: Workspace, rule: str, path: str) -> bool | None:
    raise NotImplementedError
