"""Running a trial: each case under each config, within a budget.

A review's ID follows from its commit and its config, so any trial that needs it again finds it in the store.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...events.files import Span
from ...events.learning import Case, CaseReviewed, PersonaAnswer, TrialStarted, TriedConfig
from ...events.policy import Budget
from ...events.replies import Report, Review
from ...projections.reports.progress import line
from ...projections.state.loop import LoopState
from ...projections.state.phases import Phase
from ...projections.state.run import Json
from ...projections.words import counted
from ..core.aggregate import Aggregate, load
from ..core.session import Session
from ..loop.machine import LOOP
from ..loop.review_types import ReviewType, choose_type
from ..matcher.places import locate
from ..registry import own_run
from ..runner import agent_access, lifecycle, steps
from ..support.errors import RelookError
from ..support.text import digest_of, one_line, storable
from ..workspace.config import Config
from ..workspace.files import read_file, write_file
from .case_review import CaseSession, Setting, begin, reopened
from .cases import Sourced, from_file, from_history
from .machine import TRIAL
from .verdicts import earlier_ruling, with_figures

PRESENT = "present"
REACH = 5
# A finding that names more lines than this points at nothing in particular.
_WIDEST = 60
# These would fail every other case too.
_FATAL = ("run_busy", "store_", "operator_only")


@dataclass(frozen=True)
class TrialRequest:
    cases: int | str | Path
    against: Sequence[str | Path]
    repos: str | Path | None
    type: str | None
    budget: Mapping[str, float]
    host: str | None
    fresh: bool
    dry_run: bool


@dataclass(frozen=True)
class _Contender:
    tried: TriedConfig
    config: Config
    kind: ReviewType

    def personas(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the fewest and the most that a review may ask."""
        light, everyone = self.kind.named(self.kind.light_roles), self.kind.personas
        depth = self.kind.depth_for(self.config, None)
        return (light, everyone) if depth is None else (light, light) if depth == "light" else (everyone, everyone)


@dataclass(frozen=True)
class _Review:
    run: str
    case: Case
    source: Path
    contender: _Contender


def trial(session: Session, request: TrialRequest) -> Json:
    contenders, budget = _contenders(session, request), session.config.budget(request.budget)
    # The config's budget is for each run.
    budget = Budget(**budget.model_dump(include=set(request.budget)))
    sourced = _cases(session, request)
    started = TrialStarted(
        by=session.actor(),
        project=session.project,
        type=contenders[0].kind.name,
        cases=tuple(each.case for each in sourced),
        configs=tuple(each.tried for each in contenders),
        host=request.host,
        budget=budget,
        reach=REACH,
    )
    id, salt = _identity(session, started, request)
    reviews = [
        _Review("c" + _hash(salt, each.case.commit, it.tried.fingerprint)[:11], each.case, each.root, it)
        for each in sourced
        for it in contenders
        if not each.case.problem
    ]
    size = _size(session, started, reviews)
    session.tell(line(_headline(id, started, size)))
    if request.dry_run:
        if not (state := load(session.store, TRIAL, id).state).version:
            TRIAL.observe(state, started, "")
        return {**with_figures(state.describe()), "outcome": None, "size": size, "tasks": []}
    hold = session.create_store().database.lock(id)
    if not hold.acquire():
        raise RelookError("run_busy", f"{id} is being run by another process. Wait for it, or stop it.")
    try:
        return {**_Runner(session, id, started, reviews).run(), "size": size}
    finally:
        hold.release()


def _hash(*parts: str) -> str:
    return digest_of("\n".join(parts).encode())


def _identity(session: Session, started: TrialStarted, request: TrialRequest) -> tuple[str, str]:
    """Return the trial's ID, and what sets its reviews apart from another clone's and from those before `--fresh`."""
    file = session.workspace.local / "cases" / "fresh"
    terms = started.model_dump_json(include={"project", "cases", "configs"})
    salt, _, renewed_for = (read_file(file) or b"").decode(errors="replace").partition(" ")
    salt = salt or _hash(started.by.host, storable(str(file)))
    id = "trial-" + _hash(salt, terms)[:8]
    earlier = load(session.store, TRIAL, id).state
    # Repeating the command resumes a fresh trial too.
    if request.fresh and not (renewed_for == id and earlier.version and earlier.describe()["pending"]):
        salt = secrets.token_hex(8)
        id = "trial-" + _hash(salt, terms)[:8]
        if not request.dry_run:
            write_file(file, f"{salt} {id}".encode())
    return id, salt


def _contenders(session: Session, request: TrialRequest) -> list[_Contender]:
    configs = {PRESENT: session.config}
    for name in map(str, request.against):
        label = storable(name) if name != PRESENT else f"./{name}"
        configs[label] = Config.load(session.workspace, name, session.policy_from)
    contenders: dict[str, _Contender] = {}
    for name, config in configs.items():
        kind = choose_type(config, request.type, ())
        tried = TriedConfig(name=name, fingerprint=kind.fingerprint(config) + (request.host or ""))
        if (twin := contenders.setdefault(tried.fingerprint, _Contender(tried, config, kind))).tried != tried:
            message = f"{name} asks the same agents the same as the config {twin.tried.name}, for {kind.name}."
            raise RelookError("bad_config", f"{message} Change its models, personas or depth, or leave it out.")
        staff = kind.staff(config, request.host)
        if all(staff[persona].builtin for persona in kind.personas):
            session.warn(f"under the config {name}, no model takes part: this tries the built-in checks alone")
        agent_access.require(config, staff, twin.personas()[1], request.host)
        for warning in config.warnings:
            session.warn(warning)
    return list(contenders.values())


def _cases(session: Session, request: TrialRequest) -> list[Sourced]:
    if not isinstance(request.cases, int):
        sourced = from_file(session, request.cases, request.repos)
    elif request.cases < 1 or request.repos:
        raise RelookError("usage", "give --cases a number from 1, or a file. --repos goes with a file.")
    else:
        sourced = from_history(session, request.cases)
    if all(each.case.problem for each in sourced):
        first = sourced[0].case
        raise RelookError("no_cases", f"no case can be reviewed. The first is {first.id}: {first.problem}")
    for case in (each.case for each in sourced if each.case.problem):
        session.warn(f"case {case.id} is left out: {case.problem}")
    return sourced


def _size(session: Session, started: TrialStarted, reviews: Sequence[_Review]) -> Json:
    cases = [case for case in started.cases if not case.problem]
    due = {each.run: each for each in reviews if not _state(session, each.run).ended}.values()
    return {
        "bugs": sum(case.has_bug for case in cases),
        "clean": sum(not case.has_bug for case in cases),
        "changed_lines": sum(case.changed_lines for case in cases),
        "to_review": len(due),
        "fewest_calls": sum(len(each.contender.personas()[0]) for each in due),
        "most_calls": sum(len(each.contender.personas()[1]) for each in due),
    }


def _headline(id: str, started: TrialStarted, size: Json) -> str:
    calls = " to ".join(dict.fromkeys(str(size[key]) for key in ("fewest_calls", "most_calls")))
    limits = ", ".join(f"{name}={limit:g}" for name, limit in started.budget.model_dump(exclude_none=True).items())
    facts = [
        id,
        f"{counted(size['bugs'], 'bug')} and {counted(size['clean'], 'clean commit')}, {size['changed_lines']:,} lines",
        counted(len(started.configs), "config"),
        f"{counted(size['to_review'], 'review')} to do, about {calls} calls" if size["to_review"] else "all reviewed",
        f"budget {limits}" if limits else "no budget",
    ]
    return " · ".join(facts)


def _state(session: Session, run: str) -> LoopState:
    return load(session.store, LOOP, run).state


class _Runner:
    def __init__(self, session: Session, id: str, started: TrialStarted, reviews: Sequence[_Review]) -> None:
        self._session, self._started, self._reviews = session, started, reviews
        self._trial = Aggregate(session.store, TRIAL, id)
        self._trial.record(opening=started)
        self._spent = {each.run: _state(session, each.run).spent() for each in reviews}

    def run(self) -> Json:
        tasks, stopped = list[Json](), ""
        for done, review in enumerate(self._reviews):
            text = f"{review.case.id} under {review.contender.tried.name}"
            self._session.tell({"kind": "progress", "done": done, "total": len(self._reviews), "text": text})
            state, problem = _state(self._session, review.run), ""
            if not state.ended and not tasks and not stopped:
                stopped = "" if state.version and state.outcome is None and state.host else self._spent_limit(review)
                tasks, problem = ([], "") if stopped else self._attempt(review, state)
                state = _state(self._session, review.run)
                self._spent[review.run] = state.spent()
                if state.reason == "budget":
                    stopped = self._spent_limit(review)
            if problem or (state.outcome and not (stopped and state.reason == "budget")):
                self._record(review, state, problem)
        described = with_figures(self._trial.state.describe())
        if stopped:
            described["notes"].append(f"The budget ({stopped}) is spent. Run this again with a larger one to go on.")
        has_result = described["failed"] < described["reviews"]
        outcome = None if tasks else "needs_operator" if stopped else "finished" if has_result else "failed"
        return {**described, "outcome": outcome, "tasks": tasks}

    def _left(self) -> dict[str, float]:
        limits = self._started.budget.model_dump(exclude_none=True)
        return {name: limit - sum(spent[name] for spent in self._spent.values()) for name, limit in limits.items()}

    def _spent_limit(self, review: _Review) -> str:
        """A review is not begun with fewer calls than it is sure to need."""
        needed = {"calls": max(len(review.contender.personas()[0]) - self._spent[review.run]["calls"], 1)}
        gone = [name for name, left in self._left().items() if left <= 0 or left < needed.get(name, 0)]
        return ", ".join(f"{name}={getattr(self._started.budget, name):g}" for name in gone)

    def _attempt(self, review: _Review, state: LoopState) -> tuple[list[Json], str]:
        """Return the host's tasks, or why the review could not go on."""
        try:
            return self._advance(review, state), ""
        except RelookError as error:
            if error.code == "interrupted":
                message = "interrupted. Run the same command again to go on: no reply is paid for twice."
                raise RelookError(error.code, message, error.exit_code) from error
            if error.code.startswith(_FATAL):
                raise
            return [], one_line(error.message, 600)

    def _advance(self, review: _Review, state: LoopState) -> list[Json]:
        session, contender, host = self._session, review.contender, self._started.host
        if not state.version:
            config = contender.config
            setting = Setting(
                session.project,
                str(review.source),
                review.case.commit,
                config.named and str(config.named),
                config.commit,
            )
            own = config.budget().model_dump(exclude_none=True)
            budget = config.budget({name: min(left, own.get(name, left)) for name, left in self._left().items()})
            begin(CaseSession(session, review.run, setting), self._trial.id, contender.kind, host, budget)
        elif state.phase == Phase.NEEDS_OPERATOR:
            lifecycle.resolve(reopened(session, own_run(session.store, review.run)), "continue", 1, "")
        elif state.outcome or not host:
            lifecycle.resume(reopened(session, own_run(session.store, review.run)), host)
        if not host or (run := own_run(session.store, review.run)).state.outcome:
            return []
        worker = reopened(session, run)
        return [{**task, "run": run.id, "folder": str(worker.root())} for task in steps.next_step(worker)["tasks"]]

    def _record(self, review: _Review, state: LoopState, problem: str) -> None:
        trial, key = self._trial, (review.case.id, review.contender.tried.name)
        event = CaseReviewed(
            case=key[0],
            config=key[1],
            run=state.id if state.version else None,
            answers=tuple(_answers(state)),
            problem=problem or _problem(state),
        )
        if trial.state.reviews.get(key) != event:
            scored = (review.run, review.case.fix)
            ruling = None if scored in trial.state.rulings else earlier_ruling(self._session, *scored)
            trial.record(event, *filter(None, [ruling]))
            if event.problem:
                self._session.warn(f"case {key[0]} under {key[1]} failed, and is not counted: {event.problem}")


def _problem(state: LoopState) -> str:
    """A persona that never answered might have caught the bug, so its silence is no miss."""
    if state.phase not in (Phase.PASSED, Phase.CHANGES_NEEDED):
        return state.detail or f"its run is {state.phase}"
    if state.iteration.ended and state.iteration.ended.complete:
        return ""
    return "not every persona answered: " + next((call.problem for call in state.calls.values() if call.problem), "")


def _answers(state: LoopState) -> Iterator[PersonaAnswer]:
    for persona in sorted({call.sent.agent for call in state.calls.values()}):
        calls = [call for call in state.calls.values() if call.sent.agent == persona]
        reviews = [call.parsed for call in calls if isinstance(call.parsed, Review) and not call.void]
        grave = [report for review in reviews for report in review.reports if state.blocks(report.severity)]
        costs = [call.usage.cost_usd for call in calls if call.usage and call.usage.cost_usd is not None]
        yield PersonaAnswer(
            persona=persona,
            blocks=bool(grave),
            places=tuple(filter(None, map(_place, grave))),
            calls=len(calls),
            unpriced_calls=len(calls) - len(costs),
            cost_usd=round(sum(costs), 9),
        )


def _place(report: Report) -> Span | None:
    place = locate(report.location)
    if place.lines is None or place.lines[1] - place.lines[0] > _WIDEST:
        return None
    return Span(path=report.path or place.path[1:], first=place.lines[0], last=place.lines[1])
