"""The pure side of a reviewer."""

from ...projections.state.reviewer import ReviewerState
from ..core.aggregate import AggregateType
from .decisions import conclude
from .machine import MACHINE

REVIEWER = AggregateType(1, MACHINE, ReviewerState, conclude)
