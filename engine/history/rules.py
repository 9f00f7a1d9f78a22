"""The pure side of imported logs, and of the notes on what was imported or forgotten."""

from ...events import archive
from ...projections.archive import ImportedLog, Note
from ..runs.machine import Machine
from ..runs.stream import Rules

LOG = Rules(1, Machine(("new imported", [archive.LogImported], "imported")), ImportedLog)
NOTE = Rules(1, Machine(("new", [archive.BlobsForgotten, archive.BundleImported], "noted")), Note)
