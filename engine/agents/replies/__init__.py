"""The one reader of agents' replies. It reads an objection generously, and an approval strictly."""

from .limits import Unreadable
from .reader import read

__all__ = ["READER_VERSION", "Unreadable", "read"]

# Raise this when a release would read any reply differently.
READER_VERSION = 3
