"""The states that workflows share. A workflow declares any further ones beside its own state class."""

from enum import StrEnum, auto


class Phase(StrEnum):
    NEW = auto()

    # A run rests in these while it waits for files or for agents.
    CAPTURING = auto()
    REVIEWING = auto()

    # These are left in the commit that enters them: here the conclusions are drawn from what was just observed.
    OPENING = auto()
    JUDGING = auto()
    RESUMING = auto()

    PASSED = auto()
    ACCEPTED = auto()
    CHANGES_NEEDED = auto()
    ABORTED = auto()
    ADVISED = auto()
    NEEDS_OPERATOR = auto()
    FAILED = auto()
    # A log that another tool wrote, which is listed among the runs.
    IMPORTED = auto()


APPROVING = (Phase.PASSED, Phase.ACCEPTED)
FINAL = (*APPROVING, Phase.CHANGES_NEEDED, Phase.ABORTED, Phase.ADVISED)
OUTCOMES = (*FINAL, Phase.NEEDS_OPERATOR, Phase.FAILED, Phase.IMPORTED)
