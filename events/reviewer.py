"""Events of a chunk reviewer, which outlives its reviews and earns trust from the operator's marks."""

from typing import Annotated, Literal

from pydantic import Field

from .base import Blob, Conclusion, Observation, Value
from .policy import Mode
from .replies import Decision, Judgement
from .run import Actor, Mark

Level = Literal["observation", "calibration", "delegation", "full"]
Detail = Literal["full", "brief", "none"]
LEVELS: tuple[Level, ...] = ("observation", "calibration", "delegation", "full")


class Limits(Value):
    max_iterations: int = 3
    escalation_threshold: int = 2
    same_issue_threshold: int = 2


class Thresholds(Value):
    calibration: float = 0.70
    delegation: float = 0.85
    full: float = 0.92


class Profile(Value):
    """What METADATA.yaml sets, less the trust level."""

    description: str = ""
    domain_scope: tuple[str, ...] = ()
    delegated_categories: tuple[str, ...] = ()
    loop_detection: Limits = Limits()
    trust_thresholds: Thresholds = Thresholds()
    auto_promote: bool = False
    forked_from: str | None = None
    forked_at: str | None = None
    created_at: str | None = None


class Entry(Value):
    """A decision as the reviewer's log has it. The ID of one that relook made is RUN:ITERATION."""

    id: str
    chunk: str
    timestamp: str
    mode: Mode
    iteration: int
    decision: Decision
    reason: str | None = None
    goal: str = ""
    summary: str = ""
    file: Annotated[str, Field(pattern=r"^(DECISION_LOG\.md|decisions/[^/]+|)$")]
    imported: bool = False
    branch: str | None = None
    links: tuple[str, ...] = ()
    judgement: Judgement | None = None
    notes: tuple[str, ...] = ()
    surfaced: bool = True
    detail: Detail = "full"
    # What its file said of it, if that file is not in the project.
    text: Blob | None = None


class ReviewerOpened(Observation):
    """The record of one chunk reviewer begins."""

    project: str
    name: str


class ProfileRead(Observation):
    """The reviewer's settings or prompt are new, or have changed."""

    profile: Profile
    prompt: Blob | None


class TrustClaimed(Observation):
    """METADATA.yaml names this level and, after a demotion elsewhere, the good marks that are still owed."""

    level: Level
    probation: int = 0


class ReviewerFilesRead(Observation):
    """By name, the files that held something that relook could not have written again."""

    branch: str | None
    files: dict[str, Blob]


class DecisionLogged(Observation):
    """A decision joins the reviewer's log, from a run or from an import."""

    entry: Entry


class DecisionMarked(Observation):
    """The operator says whether a decision was right.

    `revision` counts this decision's marks, and tells a new tick from one that an older branch still shows.
    """

    id: str
    mark: Mark | None
    feedback: str
    revision: int
    source: str
    by: Actor
    branch: str | None = None
    # Its file had this mark when the decision was first read, so it may be of any age.
    as_found: bool = False


class PromotionGranted(Observation):
    """The operator asks for the next level of trust."""

    by: Actor
    forced: bool
    reason: str


class Promoted(Conclusion):
    """The reviewer's trust rises by a level."""

    cause: Literal["operator", "forced", "automatic", "metadata", "mark_corrected"]


class Demoted(Conclusion):
    """The reviewer's trust falls by a level."""

    cause: Literal["bad_mark", "metadata"]
