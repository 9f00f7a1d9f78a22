"""What reviewers are told beside the content: its intent, the project's rules, precedents and the code around it."""

from typing import Literal

from pydantic import Field

from .base import Blob, Value

ContextKind = Literal["intent", "document", "rules", "precedents", "importers"]


class Given(Value):
    """A text that came with the command: `--intent`, a `--context` file, or a pull request's description."""

    kind: Literal["intent", "document"]
    name: str
    text: Blob


class Source(Value):
    kind: ContextKind
    name: str
    characters: int
    # The characters that did not fit its kind's budget.
    cut: int = 0


class Context(Value):
    # The project's own word, which reviewers follow, and all else, which is data.
    rules: Blob
    data: Blob
    sources: tuple[Source, ...]
    # By path: the hash of the house rules that apply to it.
    rules_of: dict[str, str] = Field(default_factory=dict[str, str])
