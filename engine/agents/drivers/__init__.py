"""One way to ask any agent."""

from pathlib import Path

from ....events.agents import Agent
from ..contract import Answer, Request
from . import claude, command, opencode
from .base import Diagnosis, Driver

__all__ = ["DRIVERS", "Diagnosis", "ask", "diagnose", "has_tools", "missing"]

DRIVERS: dict[str, Driver] = {"claude": claude, "command": command, "opencode": opencode}


def ask(request: Request) -> Answer:
    """Whatever the agent does wrong comes back as a failure, never as an exception."""
    if problem := missing(request.agent, request.root):
        return Answer(failure="missing", detail=problem)
    return DRIVERS[request.agent.cli].ask(request)


def missing(agent: Agent, root: Path) -> str | None:
    """Why this agent cannot be started, and the way out. Runs nothing."""
    if agent.cli not in DRIVERS:
        return f'There is no driver for {agent.cli!r}. Set "cli" to one of: {", ".join(sorted(DRIVERS))}.'
    return DRIVERS[agent.cli].missing(agent, root)


def diagnose(agent: Agent, root: Path) -> Diagnosis:
    """Whether relook can work with the installed program. Calls no model."""
    if problem := missing(agent, root):
        return Diagnosis(False, problem)
    return DRIVERS[agent.cli].diagnose(agent, root)


def has_tools(agent: Agent) -> bool:
    """Whether the agent can read and edit files itself. If not, it knows only what its prompt holds."""
    return agent.cli != "openai"
