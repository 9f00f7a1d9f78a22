"""The pure side of a committee review and of a debt."""

from ...events import debt
from ...projections.committee import CommitteeState
from ...projections.debt import DebtState
from ..runs.machine import SAME, Machine
from ..runs.stream import Rules
from .decisions import conclude, next_tasks
from .machine import MACHINE

COMMITTEE = Rules(1, MACHINE, CommitteeState, conclude, next_tasks)

DEBT = Rules(
    1,
    Machine(
        ("new repaid", [debt.DebtIssued], "open"),
        ("open", [debt.DebtRead, debt.DebtTouched], SAME),
        ("open repaid", [debt.DebtRepaid], "repaid"),
    ),
    DebtState,
)
