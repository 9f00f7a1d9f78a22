"""What can happen to a chunk and to its reviewer, and what must hold whatever does."""

from math import sqrt
from typing import ClassVar

from proof.chunks import Chunk, Reviewer, approve, escalate, feedback
from proof.explorer import Move
from proof.world import World
from relook.events import reviewer as trust
from relook.events.chunk import ChunkSubmitted
from relook.events.run import TaskDispatched


class ChunkWorld(World, Chunk):
    """The implementer's next submission counts as the run's own move, so the limit has to end that loop."""

    REPLIES: ClassVar = {
        "approve": approve(),
        "unsure": approve(confidence="low"),
        "A": feedback("A"),
        "B": feedback("B"),
        "escalate": escalate(),
    }

    def __init__(self, **terms):
        self.granted, self.decision = 0, None
        super().__init__(**terms)

    @property
    def iterations(self):
        return len(self.state.decided)

    def hear(self, agent, said):
        self.decision = said.decision

    def submit(self, **standing):
        self.abandon()
        self.heard, self.decision = {}, None
        return super().submit(**standing)

    def chore_moves(self, name, argument):
        return self.with_edits(name, lambda run: run.submit() if name == "capture" else run.check(), own=True)

    def operator_moves(self):
        yield from super().operator_moves()
        if self.state.policy.mode == "final" and self.allows(ChunkSubmitted):
            own = self.phase in ("changes_needed", "awaiting")
            yield from self.with_edits("submit", lambda run: run.submit(), own)
            if "switch" in self.acts:
                yield Move("switch", lambda run: run.submit(name="s", limits=trust.Limits(max_iterations=1)), own)

    def particulars(self):
        state, review = self.state, self.state.review
        issues = tuple((each.concern.description, each.flags, each.open) for each in state.issues.values())
        now = review.reviewer, review.disturbed, review.judgement, self.seats(review.number), self.decision
        return issues, state.limits, now

    def verify_pass(self):
        assert self.state.policy.mode == "final" and not self.open
        assert self.decision == "APPROVE" and self.was_heard(self.state.review.reviewer)

    def verify_limit(self):
        limit = min(review.submitted.reviewer.limits.max_iterations for review in self.state.reviews)
        assert all(sent.iteration <= max(limit, self.granted) for sent in self.all(TaskDispatched))


def earned(good, bad):
    """The rank that the marks earn, from the textbook form of Wilson's bound and not from the code under test."""
    count, z = good + bad, 1.96
    if not count:
        return 0
    share = good / count
    margin = z * sqrt(share * (1 - share) / count + z * z / (4 * count * count))
    bound = (share + z * z / (2 * count) - margin) / (1 + z * z / count)
    return sum(bound >= least for least in (0.70, 0.85, 0.92))


class ReviewerWorld(Reviewer):
    """Good marks come twenty at a time, up to sixty, which is enough for each level."""

    def __init__(self, most_bad, **profile):
        self.most_bad, self.good, self.bad, self.forced, self.owed = most_bad, 0, 0, 0, 0
        super().__init__(**profile)

    def mark(self, mark, times=1, decision="APPROVE"):
        before = self.state.rank
        super().mark(mark, times, decision)
        if mark == "good":
            self.good, self.owed = self.good + times, max(self.owed - times, 0)
            assert self.state.rank >= before
            return
        self.bad += times
        assert self.state.rank == max(min(earned(self.good, self.bad), before - (decision == "APPROVE")), 0)
        if self.state.rank < before:
            self.owed, self.forced = 20, min(self.forced, self.state.rank)

    def promote(self):
        if not self.state.eligible_for:
            self.forced, self.owed = self.state.rank + 1, 0
        super().promote()

    def moves(self):
        moves = {f"claim {level}": lambda run, level=level: run.claim(level) for level in trust.LEVELS}
        moves["profile"] = lambda run: run.observe(trust.ProfileRead(profile=run.state.profile, prompt=None))
        moves["files"] = lambda run: run.observe(trust.ReviewerFilesRead(branch=None, files={}))
        if self.phase != "full":
            moves["promote"] = lambda run: run.promote()
        if self.good < 60:
            moves["good"] = lambda run: run.mark("good", 20)
        for decision in ("APPROVE", "FEEDBACK") if self.bad < self.most_bad else ():
            moves[f"bad {decision}"] = lambda run, decision=decision: run.mark("bad", decision=decision)
        return [Move(label, play, own=False) for label, play in moves.items()]

    def fingerprint(self):
        state = self.state
        return self.phase, state.claimed, state.forced, state.probation, self.good, self.bad, self.forced, self.owed

    def is_at_rest(self):
        return not self.rules.conclude(self.state)

    def verify(self):
        if self.all(trust.Promoted):
            assert self.state.rank <= max(0 if self.owed else earned(self.good, self.bad), self.forced)
