"""Events that every workflow's runs share."""

from typing import Annotated, Literal

from pydantic import SerializeAsAny

from .agents import AgentChoice, Failure, Role, Usage
from .base import Blob, Conclusion, Observation, Value
from .files import FileChange
from .policy import Budget, Policy
from .replies import Parsed

Mark = Literal["good", "bad"]


class Actor(Value):
    name: str
    host: str
    via: str


class RunStarted(Observation):
    rules: int
    project: str
    branch: str | None
    head: str | None
    by: Actor
    policy: Annotated[SerializeAsAny[Policy], Policy.by_kind()]
    staff: dict[str, AgentChoice]
    budget: Budget = Budget()
    # In step mode, the CLI whose tasks go to the host, or "*" for all.
    host: str | None = None
    # The commit that the config and the prompts were read from.
    policy_from: str | None = None
    warnings: tuple[str, ...] = ()
    # The trial that it is a case of. Such a run counts for nothing else.
    trial: str | None = None


class TaskDispatched(Observation):
    task: str
    agent: str
    role: Role
    iteration: int
    part: int
    cli: str
    model: str | None
    prompt: Blob
    host: bool = False


class ReplyReceived(Observation):
    """`parsed` is the reply as reader version `reader` read it, or None with the `problem`."""

    task: str
    reply: Blob
    reader: int
    parsed: Annotated[SerializeAsAny[Parsed] | None, Parsed.by_kind()]
    problem: str = ""
    usage: Usage
    seconds: float


class TaskFailed(Observation):
    task: str
    failure: Failure
    detail: str
    output: Blob | None
    usage: Usage
    seconds: float


class TaskCancelled(Observation):
    task: str
    reason: Literal["not_needed", "interrupted"]
    usage: Usage


class FilesChanged(Observation):
    """Edits made while reviewers ran. Those to the paths in `disturbing` void the iteration."""

    changes: tuple[FileChange, ...]
    disturbing: tuple[str, ...]


class EditsUndone(Observation):
    by: Actor
    changes: tuple[FileChange, ...]
    everything: bool


class RunResumed(Observation):
    by: Actor
    staff: dict[str, AgentChoice]
    changed: tuple[str, ...] = ()
    host: str | None = None


class OperatorContinued(Observation):
    by: Actor
    staff: dict[str, AgentChoice]
    changed: tuple[str, ...] = ()
    more: int
    reason: str = ""


class OperatorAccepted(Observation):
    by: Actor
    reason: str = ""


class OperatorAborted(Observation):
    by: Actor
    reason: str = ""


class RunMarked(Observation):
    """The operator's opinion of a verdict. A bad mark on a pass is a bug that escaped."""

    by: Actor
    mark: Mark | None
    feedback: str = ""


class ApprovalRevoked(Observation):
    by: Actor
    reason: str


class IterationStarted(Conclusion):
    iteration: int
    personas: tuple[str, ...]


class ReviewRequested(Conclusion):
    """The files are to be read afresh."""


class ReviewRetried(Conclusion):
    """The files are as they were, so only the missing answers are asked for."""


class Passed(Conclusion):
    pass


class ChangesNeeded(Conclusion):
    reason: str
    detail: str


class Escalated(Conclusion):
    reason: str
    detail: str


class RunFailed(Conclusion):
    reason: str
    detail: str


CALLS = (TaskDispatched, ReplyReceived, TaskFailed, TaskCancelled)
