"""The pure side of a reviewer."""

from ...projections.reviewer import ReviewerState
from ..runs.stream import Rules
from .decisions import conclude
from .machine import MACHINE

REVIEWER = Rules(1, MACHINE, ReviewerState, conclude)
