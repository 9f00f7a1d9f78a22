"""Times as users type them, and as the store has them."""

import re
from datetime import UTC, datetime, timedelta

from .errors import RelookError

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: str) -> str:
    """Parse an ISO 8601 time, or an age such as 30m, 12h, 7d or 2w. A time with no zone is in UTC."""
    try:
        if ago := re.fullmatch(r"(\d{1,5})([mhdw])", text):
            return stamp(datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])}))
        moment = datetime.fromisoformat(text)
        return stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise RelookError("bad_time", f"{text!r} is not a time. Write 2026-03-01, 2026-03-01T14:30Z or 7d.") from None
