"""Who was shown what, and which of that counts. It shares no code with relook."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from histories.prompts import Shown

REUSE, RUNTIME, ALONE, FRESH = "reuse", "runtime", "alone", "fresh"
_ROLES = {
    "qualityreview": ("qa", "security", "testdesign", "code"),
    "planreview": ("pm", "critical", "risk", "value"),
    "phasereview": ("qa", "docs", "regression", "ux"),
}


def personas(kind, depth="standard"):
    return [f"{kind}-{role}" for role in _ROLES[kind][: 2 if depth == "light" else None]]


class Reader(NamedTuple):
    persona: str
    brief: str
    model: str


@dataclass
class Terms:
    """How a run was started."""

    run: str
    subject: str
    mode: str = ALONE
    targets: tuple[str, ...] = ()
    briefs: dict[str, str] = field(default_factory=dict)

    def reader(self, persona, model):
        return Reader(persona, self.briefs.get(persona, ""), model)

    def may_reuse(self, earlier):
        return earlier.run == self.run or self.mode == REUSE or self.mode == earlier.mode == RUNTIME


@dataclass
class Reading:
    """One answered prompt. A step is a file's name, its content and the diff that was shown."""

    terms: Terms
    reader: Reader
    shown: Shown
    steps: set[tuple[str, str, str]] = field(default_factory=set)
    revoked: bool = False


class Readings:
    """Those that were judged, by store."""

    def __init__(self):
        self._judged = defaultdict(list)

    def add(self, store, readings):
        self._judged[store] += readings

    def revoke(self, store, reviewer=None, model=None):
        for each in self._judged[store]:
            each.revoked |= reviewer in (None, each.reader.persona) and model in (None, each.reader.model)

    def of_anyone(self, store):
        return [each for each in self._judged[store] if not each.revoked]

    def of(self, store, reader, terms):
        return [each for each in self.of_anyone(store) if each.reader == reader and terms.may_reuse(each.terms)]

    def repeated(self, store, reading):
        """The files of which it shows a step again, with no cause that the user gave. A revocation has to be named."""
        terms = reading.terms
        if terms.mode == FRESH or terms.targets:
            return set()
        earlier = [each for each in self._judged[store] if each.reader == reading.reader and not each.terms.targets]
        return {step[0] for each in earlier if terms.may_reuse(each.terms) for step in each.steps & reading.steps}
