"""The pure side of a committee review and of a debt."""

from ...projections.state.committee import CommitteeState
from ..core.aggregate import AggregateType
from .decisions import conclude, next_tasks
from .machine import MACHINE

COMMITTEE = AggregateType(1, MACHINE, CommitteeState, conclude, next_tasks)
