"""One way to ask any agent."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import cast

from ....events.agents import Agent
from ..contract import AgentCall, Answer
from .base import Diagnosis, Driver, locate

__all__ = ["DRIVERS", "Diagnosis", "ask", "can_edit", "diagnose", "has_tools", "locate", "missing"]

DRIVERS = ("acp", "claude", "codex", "command", "openai", "opencode")
"""Each is a module here, and is imported when it is first used."""


def _driver(agent: Agent) -> Driver:
    return cast("Driver", import_module(f".{agent.cli}", __package__))


def ask(request: AgentCall) -> Answer:
    """Call an agent, price its answer and mask any key in it. What goes wrong comes back as a failure."""
    from ..prices import priced
    from .keys import scrubbed

    if problem := missing(request.agent, request.root):
        return Answer(failure="missing", detail=problem)
    answer = _driver(request.agent).ask(request)
    return scrubbed(replace(answer, usage=priced(answer.usage, answer.billing, request.agent)), request.agent)


def missing(agent: Agent, root: Path) -> str | None:
    """Return why this agent cannot be started, and the way out. It runs nothing."""
    if agent.cli not in DRIVERS:
        return f'There is no driver for {agent.cli!r}. Set "cli" to one of: {", ".join(sorted(DRIVERS))}.'
    return _driver(agent).missing(agent, root)


def diagnose(agent: Agent, root: Path) -> Diagnosis:
    """Whether relook can work with the installed program. Calls no model."""
    if problem := missing(agent, root):
        return Diagnosis(False, problem)
    return _driver(agent).diagnose(agent, root)


def has_tools(agent: Agent) -> bool:
    """Whether the agent is given a way to read files. If not, it knows only what its prompt holds."""
    return agent.cli != "openai" or agent.max_turns != 1


def can_edit(agent: Agent) -> bool:
    """Whether the agent edits files itself. If not, it answers with edits that relook applies."""
    return agent.cli != "openai"
