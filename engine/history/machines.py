"""The pure side of imported logs, and of the notes on what was imported or forgotten."""

from ...events import archive
from ...projections.state.archive import ImportedLog, Note
from ..core.aggregate import AggregateType
from ..core.machine import Machine

LOG = AggregateType(1, Machine(("new imported", [archive.LogImported], "imported")), ImportedLog)
NOTE = AggregateType(1, Machine(("new", [archive.BlobsForgotten, archive.BundleImported], "noted")), Note)
