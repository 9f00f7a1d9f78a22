"""Who is asked, and what asking cost."""

from typing import Literal

from .base import Value

Role = Literal["review", "fix"]
Failure = Literal["missing", "exit", "timeout", "api", "quota", "cut_off", "too_large"]


class Agent(Value):
    cli: str
    model: str | None = None
    command: tuple[str, ...] = ()
    base_url: str | None = None
    api_key_env: str | None = None
    context_tokens: int | None = None


class Usage(Value):
    """None is unknown, which is not the same as free."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class AgentChoice(Value):
    """The agent behind one name, and the config key that chose it."""

    agent: Agent
    fallback: Agent | None = None
    key: str = ""

    @property
    def builtin(self) -> bool:
        return self.agent.cli == "checks"
