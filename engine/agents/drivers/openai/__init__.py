"""Any server that speaks OpenAI's Chat Completions API. relook gives the model read-only tools."""

from pathlib import Path

from .....events.agents import Agent
from ...contract import AgentCall, Answer
from ..base import Diagnosis
from .endpoint import Endpoint


def ask(request: AgentCall) -> Answer:
    endpoint = Endpoint(request.agent)
    if problem := endpoint.key_problem():
        return Answer(failure="missing", detail=problem)
    # The SDK takes most of a second to import.
    from .conversation import Conversation

    return Conversation(request, endpoint).answer()


def missing(agent: Agent, root: Path) -> str | None:
    if not agent.model:
        return 'An "openai" agent names no model. Add the "model" that its server knows to the config.'
    if not Endpoint(agent).host:
        return f'{agent.base_url!r} is not a valid address. Correct "base_url" in the config.'
    return None


def diagnose(agent: Agent, root: Path) -> Diagnosis:
    endpoint = Endpoint(agent)
    if problem := endpoint.key_problem():
        return Diagnosis(False, problem)
    key = f"the key in {endpoint.key_name}" if endpoint.key_name else "no key"
    return Diagnosis(True, f"{agent.model} at {endpoint.url}, with {key} (the server was not contacted)")
