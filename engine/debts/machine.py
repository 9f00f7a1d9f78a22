"""A debt's machine."""

from ...events import debt
from ...projections.state.debt import DebtState
from ..core.aggregate import AggregateType
from ..core.machine import SAME, Machine

DEBT = AggregateType(
    1,
    Machine(
        ("new repaid", [debt.DebtIssued], "open"),
        ("open", [debt.DebtRead, debt.DebtTouched], SAME),
        ("open repaid", [debt.DebtRepaid], "repaid"),
    ),
    DebtState,
)
