"""The pure side of a chunk's reviews."""

from ...projections.chunk import ChunkState
from ..runs.stream import Rules
from .decisions import conclude, next_tasks
from .machine import MACHINE

CHUNK = Rules(1, MACHINE, ChunkState, conclude, next_tasks)
