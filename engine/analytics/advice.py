"""Cheaper policies, each tried on the recorded runs by what-if replay."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...projections.state.committee import CommitteeState
from ...projections.state.loop import LoopState
from ...projections.state.run import RunState
from ...projections.tables.findings import findings_of
from ..core.aggregate import Aggregate
from ..core.session import Json
from ..history.replay import first_difference
from ..history.settings import Settings
from ..history.what_if import what_if
from ..registry import load_run
from .scope import Scope
from .tables import Column, cost, rate, table

FEWEST_RUNS = 20
_LATEST_RUNS = 200
_MOST_UNKNOWN = 0.1
_MOST_PASSES_LOST = 0.05
_SUPPORTED = "supported"

Change = tuple[str, Any]


@dataclass
class Trial:
    """One change of policy, on the runs of one type."""

    type: str
    change: Change
    runs: int = 0
    unknown: int = 0
    missing: int = 0
    changed: int = 0
    passes_lost: int = 0
    passes_gained: int = 0
    calls: int = 0
    unpriced: int = 0
    usd: float = 0
    settings: Settings = field(init=False)

    def __post_init__(self) -> None:
        self.settings = Settings.of(dict([self.change]))

    def add(self, stream: Aggregate[Any]) -> None:
        answer = what_if(stream, self.settings)
        self.runs += 1
        if answer.unknown:
            # The runs in which a persona mattered are the very ones that cannot be replayed without it.
            self.missing += self._drops_a_sole_reporter(stream)
            self.unknown += 1
            return
        self.missing += bool(answer.missed)
        self.changed += answer.was != answer.now
        self.passes_lost += answer.was == "passed" != answer.now
        self.passes_gained += answer.now == "passed" != answer.was
        self.calls += answer.calls_saved
        self.unpriced += answer.saved_of_unknown_cost
        self.usd += answer.cost_saved

    def _drops_a_sole_reporter(self, stream: Aggregate[Any]) -> bool:
        state: RunState = stream.state
        dropped = set(self.settings.without_persona)
        if self.settings.depth and isinstance(state, LoopState):
            dropped = set(state.policy.personas) - set(state.policy.light_personas)
        return any(each.severe and set(each.by) <= dropped for each in findings_of(state, stream.history))

    @property
    def known(self) -> int:
        return self.runs - self.unknown

    @property
    def verdict(self) -> str:
        objections = {
            "misses C/H": self.missing,
            "passes what did not pass": self.passes_gained,
            "stops runs that passed": self.passes_lost > _MOST_PASSES_LOST * self.known,
            "too much is unknown": self.unknown > _MOST_UNKNOWN * self.runs,
            "too few runs": self.known < FEWEST_RUNS,
            "saves nothing": not self.calls,
        }
        return next((objection for objection, holds in objections.items() if holds), _SUPPORTED)

    @property
    def setting(self) -> str:
        return "{}={}".format(*self.change)

    def advice(self) -> str:
        key, value = self.change
        action = {"max_iterations": f"Stop after iteration {value}", "depth": f"Review at {value} depth"}
        money = f" and {'at least ' * bool(self.unpriced)}${self.usd:,.2f}" if self.usd else ""
        money = money or " of unknown cost" * bool(self.unpriced)
        outcomes = f"{self.changed or 'no'} outcome{'s' * (self.changed > 1)}"
        others = f" {self.unknown} more could not be replayed that way." if self.unknown else ""
        return (
            f"{action.get(key, f'Drop {value}')}. In {self.known} {self.type} runs, that would have missed no C/H, "
            f"changed {outcomes}, and saved {self.calls:,} calls{money}.{others}"
        )

    def evidence(self) -> list[Any]:
        rates = [rate(self.missing, self.runs), rate(self.changed, self.known)]
        return [*rates, self.unknown, self.calls, cost(self.usd, self.unpriced)]


def tables(scope: Scope) -> list[Json]:
    runs: dict[str, list[str]] = defaultdict(list)
    # A chunk's limits decide when you are called, and not what is spent.
    for review_type, run in scope.query(
        "SELECT type, stream FROM fact_runs WHERE imported = 0 AND kind <> 'chunk' AND {runs:stream}"
        " AND outcome IN ('passed', 'accepted', 'changes_needed', 'needs_operator') ORDER BY type, started_at DESC"
    ):
        runs[review_type].append(run)
    enough = {name: each[:_LATEST_RUNS] for name, each in runs.items() if len(each) >= FEWEST_RUNS}
    trials = [trial for name, each in enough.items() for trial in _trials(scope, name, each)]
    advised = _best(trials)
    if not enough:
        most = max(map(len, runs.values()), default=0)
        scope.notes.append(
            f"Too little history: advice needs {FEWEST_RUNS} finished runs of one type, and there are {most}."
        )
    elif not advised:
        scope.notes.append("The history supports none of the changes that were tried.")
    which = [Column("type", "text"), Column("setting", "text")]
    evidence = [
        Column("missed", "rate", "runs that miss a C/H"),
        Column("changed", "rate", "outcomes changed"),
        Column("unknown"),
        Column("calls_saved"),
        Column("cost_saved", "cost"),
    ]
    history = [(name, len(each), len(enough.get(name, ()))) for name, each in runs.items()]
    return [
        table(
            "advice",
            "Changes that the history supports",
            [*which, Column("advice", "text", prose=True), *evidence],
            [(each.type, each.setting, each.advice(), *each.evidence()) for each in advised],
            note="Each was tried alone. Make one change at a time: two personas may each be covering for the other.",
        ),
        table(
            "tried",
            "Every change that was tried",
            [*which, Column("verdict", "text"), *evidence],
            [(each.type, each.setting, each.verdict, *each.evidence()) for each in trials],
        ),
        table("history", "History", [which[0], Column("finished_runs"), Column("tried_on")], history),
    ]


def _trials(scope: Scope, review_type: str, runs: list[str]) -> list[Trial]:
    streams = [load_run(scope.session.store, run) for run in runs]
    sound = [each for each in streams if each.state.rules in each.type.rules and not first_difference(each)]
    longest = max((each.state.summary()["iterations"] for each in sound), default=0)
    trials: dict[Change, Trial] = {}
    for stream in sound:
        for change in _changes(stream.state, longest):
            trials.setdefault(change, Trial(review_type, change)).add(stream)
    return [trials[change] for change in sorted(trials)]


def _changes(state: RunState, longest: int) -> Iterator[Change]:
    if isinstance(state, LoopState | CommitteeState):
        yield from (("max_iterations", limit) for limit in range(1, min(longest, state.limit)))
    if isinstance(state, LoopState):
        yield from [("depth", "light")] * (state.policy.depth != "light")
        asked = {persona for iteration in state.iterations for persona in iteration.personas}
        yield from (("without_persona", persona) for persona in asked if len(asked) > 1)


def _best(trials: list[Trial]) -> list[Trial]:
    """Of the limits on iterations that a type supports, only the lowest."""
    best: dict[object, Trial] = {}
    for trial in trials:
        if trial.verdict == _SUPPORTED:
            best.setdefault((trial.type, trial.settings.max_iterations is None and trial.change), trial)
    return sorted(best.values(), key=lambda trial: (-trial.usd, -trial.calls))
