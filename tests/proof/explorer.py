"""Visits every state that a world's moves can reach, breadth first.

A world has `moves()`, `fingerprint()` and `verify()`. A move is `own` if it needs no word from the operator, and bounds
hold back only the others: if a run could go on for ever by itself, that shows as a cycle or as too many states.
"""

from collections import Counter, deque, namedtuple
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from proof.driver import Played
from relook.engine.core.machine import ANY, SAME
from relook.projections.state.phases import Phase

Move = namedtuple("Move", "label play own", defaults=[True])
MOST_STATES = 500_000
AUDIT_EVERY = 25


@dataclass
class Explored:
    states: int = 0
    moves: int = 0
    audited: int = 0
    transitions: set = field(default_factory=set)
    rests: Counter = field(default_factory=Counter)


def transitions_of(machine):
    """A row for any state counts once, under ANY."""
    return {
        (source, event.__name__): destination
        for sources, events, destination in machine.table
        for source in sources or [ANY]
        for event in events
    }


def clone(value, memo):
    """Shares what is frozen, and so takes a tenth of the time of a deep copy."""
    kind = type(value)
    if kind is dict:
        return {key: clone(each, memo) for key, each in value.items()}
    if kind is list:
        return [clone(each, memo) for each in value]
    if kind is set:
        return set(value)
    if kind not in _MUTABLE:
        dataclass_terms = getattr(kind, "__dataclass_params__", None)
        _MUTABLE[kind] = issubclass(kind, Played) or bool(dataclass_terms and not dataclass_terms.frozen)
    if not _MUTABLE[kind]:
        return value
    if id(value) not in memo:
        memo[id(value)] = object.__new__(kind)
        memo[id(value)].__dict__ = clone(value.__dict__, memo)
    return memo[id(value)]


_MUTABLE = {}


def successors(world, path):
    for move in world.moves():
        after = clone(world, {})
        try:
            move.play(after)
            after.verify()
        except Exception as error:
            error.add_note(f"after: {' > '.join([*path, move.label])}")
            raise
        yield move, after


def explore(start, found):
    table = transitions_of(start.rules.machine)

    def note(phase, world):
        for name in (type(event).__name__ for event in world.events):
            step = (phase, name) if (phase, name) in table else (ANY, name)
            found.transitions.add(step)
            phase = phase if table[step] == SAME else table[step]
        assert phase == world.phase
        world.events = []

    start.verify()
    note(Phase.NEW, start)
    numbers, queue, merges = {start.fingerprint(): 0}, deque([(0, start, ())]), 0
    onward, own, audits = {}, {}, []
    while queue:
        number, world, path = queue.popleft()
        onward[number], own[number] = [], set()
        for move, after in successors(world, path):
            note(world.phase, after)
            known = len(numbers)
            reached = numbers.setdefault(after.fingerprint(), known)
            if reached == known:
                queue.append((reached, after, (*path, move.label)))
            elif (merges := merges + 1) % AUDIT_EVERY == 0:
                audits.append((reached, after, (*path, move.label)))
            onward[number].append(reached)
            own[number] |= {reached} if move.own else set()
        if not own[number]:
            assert world.is_at_rest(), f"stuck in {world.phase} after: {' > '.join(path)}"
            found.rests[world.phase] += 1
        assert len(numbers) < MOST_STATES, "the states do not run out"
    TopologicalSorter(own).prepare()
    for number, world, path in audits:
        theirs = [numbers.get(after.fingerprint()) for _, after in successors(world, path)]
        assert sorted(theirs, key=str) == sorted(onward[number], key=str), f"wrongly merged: {' > '.join(path)}"
    found.states += len(numbers)
    found.moves += sum(map(len, onward.values()))
    found.audited += len(audits)
    return found
