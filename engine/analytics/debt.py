"""What has been put off, where it lies, and how much of it is repaid."""

from datetime import datetime
from statistics import median

from ..core.session import Json
from ..workspace.workspace import FILID
from .scope import Scope
from .tables import Column, bars, rate, table

_MOST_ROWS = 20
_OPEN = "FROM fact_debts WHERE status = 'open' AND {debts:issued_at}"


def tables(scope: Scope) -> list[Json]:
    if any((scope.session.workspace.root / FILID / "debt").glob("*")):
        from ..debts.repository import Debts

        for path, cause in Debts(scope.session).problems:
            scope.session.warn(f"{path} is not counted as a debt, since {cause}")
    return [_totals(scope), _grouped(scope, "module"), _grouped(scope, "rule"), _heaviest(scope)]


def _totals(scope: Scope) -> Json:
    found = scope.query("SELECT weight, imported, issued_at, repaid_at FROM fact_debts WHERE {debts:issued_at}")
    owed = [weight for weight, *_, repaid in found if not repaid]
    spans = [datetime.fromisoformat(repaid) - datetime.fromisoformat(issued) for *_, issued, repaid in found if repaid]
    took = median(span.total_seconds() for span in spans) if spans else None
    row = (len(found), len(owed), sum(owed), rate(len(spans), len(found)), took, sum(each[1] for each in found))
    repayment = [Column("repaid", "rate"), Column("median_time_to_repay", "seconds")]
    columns = [Column("debts"), Column("open"), Column("weight"), *repayment, Column("imported")]
    note = "Of every branch. `relook debt list` has what this checkout owes, and its bias."
    return table("totals", "Totals", columns, [row] if found else [], note=note)


def _grouped(scope: Scope, by: str) -> Json:
    rows = scope.query(
        f"SELECT {by}, COUNT(*), SUM(weight) {_OPEN} GROUP BY {by} ORDER BY 3 DESC, 1 LIMIT {_MOST_ROWS}"
    )
    columns = [Column(by, "text"), Column("open"), Column("weight")]
    return table(f"{by}s", f"Open debt by {by}", columns, rows, bars(by, "weight"))


def _heaviest(scope: Scope) -> Json:
    rows = scope.query(
        f"SELECT id, weight, touches, issued_at, title {_OPEN} ORDER BY weight DESC, issued_at, id LIMIT {_MOST_ROWS}"
    )
    columns = [Column("debt", "text"), Column("weight"), Column("touches"), Column("since", "time")]
    return table("heaviest", "The heaviest open debts", [*columns, Column("title", "text")], rows)
