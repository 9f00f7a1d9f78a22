"""The state machine: Hypothesis chooses the moves, and the oracle checks the gates after each.

A history is written `REVIEWER,TRUNK,early|late MOVE:LUCK ...`, where LUCK seeds the choices within a move.
"""

import os
import shutil
import tempfile
import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random
from unittest import mock

from histories import habits, savings  # noqa: F401
from histories.moves import MOVES, WEIGHTS
from histories.user import User
from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

STEPS = 8
_SETUPS = [
    f"{reviewer},{trunk},{ending}"
    for reviewer in ("once", "once", "always")
    for trunk in ("main", "main", "main", "develop")
    for ending in ("early", "late")
]
_DECK = [name for name, weight in WEIGHTS.items() for _ in range(weight)]


class History:
    """Stops at its first failure, and then keeps its folder."""

    def __init__(self, setup):
        reviewer, trunk, ending = setup.split(",")
        self.words, self.counts, self.failure = [setup], Counter({("histories", reviewer): 1}), None
        self.folder = Path(tempfile.mkdtemp(prefix="relook-history-")).resolve()
        self._user = User(self.folder, self.counts, reviewer, trunk, ending == "early")

    def move(self, name, luck):
        if not self.failure:
            self.words.append(f"{name}:{luck}")
            self._user.transcript.append(self.words[-1])
            self._user.random.seed(f"reviews of {name}:{luck}")
            with self._watched():
                MOVES[name](self._user, Random(f"{name}:{luck}"))

    def check(self):
        if not self.failure and len(self.words) > 1:
            with self._watched():
                self._user.check()

    def close(self):
        if self.failure:
            (self.folder / "transcript.txt").write_text(self.report())
        else:
            shutil.rmtree(self.folder)

    def report(self):
        is_fault = hasattr(self.failure, "kind")
        trace = [] if is_fault else traceback.format_exception(self.failure)
        return "\n".join([*self._user.transcript, "".join(trace), self.summary()])

    def summary(self):
        problem = str(self.failure) if hasattr(self.failure, "kind") else f"crash: {self.failure!r}"
        return f"{problem}\n  kept: {self._user.root}\n  replay: HISTORY='{' '.join(self.words)}' make histories"

    @contextmanager
    def _watched(self):
        with mock.patch.dict(os.environ, self._user.env, clear=True):
            try:
                yield
            except Exception as error:
                self.failure = error


def replay(text):
    setup, *words = text.split()
    history = History(setup)
    for word in words:
        name, _, luck = word.partition(":")
        history.move(name, luck or 0)
        history.check()
    history.close()
    return history


def generate(number, steps=STEPS):
    """The history that this seed gives. Each is a search of its own, since later examples would copy earlier ones."""
    made = []

    class Histories(RuleBasedStateMachine):
        history = None

        @initialize(setup=st.sampled_from([None, *_SETUPS * 8]))
        def begin(self, setup):
            # The first example that Hypothesis tries is always the simplest, which is the same for every seed.
            if setup and not made:
                self.history = History(setup)
                made.append(self.history)

        @rule(name=st.sampled_from(_DECK), luck=st.sampled_from(range(1000)))
        def move(self, name, luck):
            if self.history:
                self.history.move(name, luck)

        @invariant()
        def an_open_gate_is_earned(self):
            if self.history:
                self.history.check()

        def teardown(self):
            if self.history:
                self.history.close()

    options = settings(
        max_examples=4,
        stateful_step_count=steps + 1,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    run_state_machine_as_test(seed(number)(Histories), settings=options)
    return made[0]
