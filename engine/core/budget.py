"""What a run may still spend. No call starts once any part of its budget is gone."""

from collections.abc import Sequence

from ...events.policy import Budget
from ...events.run import Escalated
from ...projections.state.run import RunState
from .tasks import Task

BUDGET = "budget"


def left(state: RunState) -> dict[str, float]:
    """Return what is left of each limit that is set."""
    limits = {name: limit for name, limit in vars(state.started.budget).items() if limit is not None}
    spent = state.spent() if limits else {}
    return {name: limit - (spent[name] - state.spent_before.get(name, 0)) for name, limit in limits.items()}


def affordable(state: RunState, tasks: Sequence[Task]) -> list[Task]:
    """Return the tasks that the budget allows. The built-in checks are free."""
    remaining = left(state)
    room = 0 if any(amount <= 0 for amount in remaining.values()) else int(remaining.get("calls", len(tasks)))
    paid = [task for task in tasks if not state.staff[task.agent].builtin][:room]
    return [task for task in tasks if task in paid or state.staff[task.agent].builtin]


def exhausted(state: RunState, agents: Sequence[str]) -> Escalated | None:
    """The escalation, if `agents` have yet to be asked and there is nothing left to ask them with."""
    budget: Budget = state.started.budget
    gone = [f"{name}={getattr(budget, name):g}" for name, amount in left(state).items() if amount <= 0]
    waiting = [agent for agent in dict.fromkeys(agents) if not state.staff[agent].builtin]
    if gone and waiting:
        return Escalated(
            reason=BUDGET, detail=f"the budget ({', '.join(gone)}) is spent; not asked: {', '.join(waiting)}"
        )
    return None
