"""What a driver is given, and what it gives back."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...events.agents import Agent, Failure, Role, Usage


@dataclass(frozen=True)
class AgentCall:
    agent: Agent
    name: str
    role: Role
    prompt: str
    root: Path
    env: Mapping[str, str]
    idle_timeout: float
    max_timeout: float
    cancel: threading.Event = field(default_factory=threading.Event)
    # The JSON Schema of the reply, for a driver that can enforce one.
    schema: Mapping[str, object] | None = None
    # What is left of the run's money budget, for a driver that can cap a call.
    max_cost: float | None = None


@dataclass(frozen=True)
class Answer:
    """With a failure, `detail` says why in a sentence, and `text` is whatever had come by then."""

    text: str = ""
    failure: Failure | None = None
    detail: str = ""
    usage: Usage = field(default_factory=Usage)
