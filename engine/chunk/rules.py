"""The pure side of a chunk's reviews."""

from ...projections.state.chunk import ChunkState
from ..core.aggregate import AggregateType
from .decisions import conclude, next_tasks
from .machine import MACHINE

CHUNK = AggregateType(1, MACHINE, ChunkState, conclude, next_tasks)
