"""The pure side of the review loop and of a folder's ledger."""

from ...events import ledger, loop
from ...projections.state.ledger import LedgerState
from ...projections.state.loop import LoopState
from ..core.aggregate import AggregateType
from ..core.machine import SAME, Machine
from .decisions import conclude, next_tasks
from .machine import MACHINE

LOOP = AggregateType(2, MACHINE, LoopState, conclude, next_tasks)

LEDGER = AggregateType(
    1,
    Machine(
        ("new", [ledger.LedgerOpened], "open"),
        ("open", [ledger.LogRead, ledger.LogSetAside, loop.IssueDismissed], SAME),
    ),
    LedgerState,
)
