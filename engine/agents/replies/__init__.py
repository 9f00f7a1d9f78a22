"""The one reader of reviewers' replies. It reads an objection generously, and an approval strictly.

A fixer's reply has no verdict to read, so the loop's `read_fix` shares only the scanner and the models.
"""

from .limits import Unreadable
from .reader import read

__all__ = ["READER_VERSION", "Unreadable", "read"]

# Raise this when a release would read any reply differently.
READER_VERSION = 3
