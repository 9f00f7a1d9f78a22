"""How a reply is refused, and how large it may be."""

CUT_SHORT = "the reply was cut short"
LONGEST_REPLY = 1_000_000
MOST_LINES = 20_000  # Each is looked for in the reviewed text, as it may be a quotation.
MOST_OBJECTS = 1000  # The rest of a line is scanned again after each.
MOST_ISSUES = 200  # Each is compared with every other.


class Unreadable(Exception):
    """A reply that cannot be relied on. The message is a short reason, fit to show the model on a retry."""


def require_at_most(most: int, count: int, what: str) -> None:
    if count > most:
        raise Unreadable(f"the reply has over {most:,} {what}; give only the most important")


def excerpt(value: object) -> str:
    """Return enough of a value for the model to recognise it in a reason."""
    return repr(" ".join(str(value).split())[:60])
