"""One way to ask any agent."""

from pathlib import Path

from ....events.agents import Agent
from ..contract import AgentCall, Answer
from . import claude, codex, command, openai, opencode
from .base import Diagnosis, Driver
from .keys import scrubbed

__all__ = ["DRIVERS", "Diagnosis", "ask", "diagnose", "has_tools", "missing"]

DRIVERS: dict[str, Driver] = {
    "claude": claude,
    "codex": codex,
    "command": command,
    "openai": openai,
    "opencode": opencode,
}


def ask(request: AgentCall) -> Answer:
    """Call an agent, and mask any key in its answer. What goes wrong comes back as a failure, not an exception."""
    if problem := missing(request.agent, request.root):
        return Answer(failure="missing", detail=problem)
    return scrubbed(DRIVERS[request.agent.cli].ask(request), request.agent)


def missing(agent: Agent, root: Path) -> str | None:
    """Return why this agent cannot be started, and the way out. It runs nothing."""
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
