"""One way to ask any agent."""

from importlib import import_module
from pathlib import Path
from typing import cast

from ....events.agents import Agent
from ..contract import AgentCall, Answer
from .base import Diagnosis, Driver, locate

__all__ = ["DRIVERS", "Diagnosis", "ask", "diagnose", "has_tools", "locate", "missing"]

DRIVERS = ("claude", "codex", "command", "openai", "opencode")
"""Each is a module here, and is imported when it is first used."""


def _driver(agent: Agent) -> Driver:
    return cast("Driver", import_module(f".{agent.cli}", __package__))


def ask(request: AgentCall) -> Answer:
    """Call an agent, and mask any key in its answer. What goes wrong comes back as a failure, not an exception."""
    from .keys import scrubbed

    if problem := missing(request.agent, request.root):
        return Answer(failure="missing", detail=problem)
    return scrubbed(_driver(request.agent).ask(request), request.agent)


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
    """Whether the agent can read and edit files itself. If not, it knows only what its prompt holds."""
    return agent.cli != "openai"
