"""The narrow rows that statistics are computed from. `engine/store/schema.py` names their columns."""

from ..state.archive import ImportedLog
from ..state.debt import DebtState
from ..state.reviewer import ReviewerState
from ..state.run import AggregateState, Rows, RunState
from .findings import History
from .runs import log_facts, run_facts
from .standing import debt_facts, reviewer_facts


def facts_of(state: AggregateState, history: History) -> Rows:
    match state:
        case RunState():
            return run_facts(state, history)
        case ImportedLog():
            return log_facts(state)
        case ReviewerState():
            return reviewer_facts(state)
        case DebtState():
            return debt_facts(state)
        case _:
            return {}
