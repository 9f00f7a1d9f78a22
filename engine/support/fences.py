"""Quoting text in a prompt."""

import re


def fenced(text: str, language: str = "") -> str:
    """Return the text in a Markdown fence that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"
