"""The pure side of the review loop and of a folder's ledger."""

from ...events import ledger, loop
from ...projections.ledger import LedgerState
from ...projections.loop import LoopState
from ..runs.machine import SAME, Machine
from ..runs.stream import Rules
from .decisions import conclude, next_tasks
from .machine import MACHINE

LOOP = Rules(2, MACHINE, LoopState, conclude, next_tasks)

LEDGER = Rules(
    1,
    Machine(
        ("new", [ledger.LedgerOpened], "open"),
        ("open", [ledger.LogRead, ledger.LogSetAside, loop.IssueDismissed], SAME),
    ),
    LedgerState,
)
