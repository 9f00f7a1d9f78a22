"""An action applies only to the version that the operator saw."""

from collections.abc import Callable
from typing import Any

from ...events.run import CALLS
from ...projections.reports.timeline import event_summary
from ..support.errors import RelookError
from .aggregate import Aggregate

Version = int | str | None
"""What a result gave as its `version`. None asks for no check."""
_MOST_NEWS = 4


def require_version(seen: Version, present: int | str, subject: str, news: Callable[[], str]) -> None:
    if seen is not None and str(seen) != str(present):
        message = f"{subject} has changed since you saw it, so nothing was done: {news().rstrip('.')}. Look again."
        raise RelookError("changed", message)


def require_run_version(seen: Version, run: Aggregate[Any]) -> None:
    """Calls that come and go are no news, and the lists of runs do not count them."""
    is_past = str(seen).isdecimal() and len(str(seen)) < 10 and 0 < int(str(seen)) <= run.state.version
    since = [event for event, _ in run.history[int(str(seen)) :] if not isinstance(event, CALLS)] if is_past else []

    def news() -> str:
        lines = [event_summary(type(event).__name__, event.model_dump(mode="json")) for event in since]
        raised = [line for line in lines[:-1] if line.startswith(("issue raised", "concern flagged", "fix request"))]
        return "; ".join([*raised[:_MOST_NEWS], *lines[-1:]]) or f"it is at version {run.state.version}"

    if since or not is_past:
        require_version(seen, run.state.version, f"run {run.id}", news)
