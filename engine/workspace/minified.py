"""Telling text that a tool has packed onto a few lines from text that a person reads."""

_SHORTEST = 1000
_MEAN_LINE = 250
_PUNCTUATION = '{}[]();:,="'


def is_minified(text: str) -> bool:
    """Whether the lines are very long and dense with code. Unwrapped prose has more spaces, or less punctuation."""
    size = len(text)
    if size < _SHORTEST or size < _MEAN_LINE * (max(text.count("\n"), text.count("\r")) + 1):
        return False
    return text.count(" ") < 0.08 * size and sum(map(text.count, _PUNCTUATION)) > 0.05 * size
