"""The policy that a what-if replay puts in the place of a run's own."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError

from ...events.base import Event, Value
from ...events.chunk import ChunkSubmitted
from ...events.policy import CommitteePolicy, Depth, LoopPolicy
from ...events.run import RunStarted
from ..loop.depth import MAX_ITERATIONS
from ..support.errors import RelookError


def _share(value: object) -> float:
    try:
        return float(Fraction(str(value)))
    except ZeroDivisionError:
        raise ValueError("it divides by zero") from None


Count = Annotated[int, Field(gt=0, le=1000)]
Share = Annotated[float, BeforeValidator(_share), Field(ge=0, le=1)]


class Settings(Value):
    max_iterations: Count | None = None
    depth: Depth | None = None
    early_termination: bool | None = None
    blocking_severity: Annotated[Literal["C", "H", "M", "L"], BeforeValidator(lambda it: str(it).upper())] | None = None
    without_persona: Annotated[
        tuple[str, ...], BeforeValidator(lambda it: str(it).split(",") if isinstance(it, str) else it)
    ] = ()
    same_issue_threshold: Count | None = None
    quorum: Share | None = None
    majority: Share | None = None

    @classmethod
    def of(cls, given: Mapping[str, object]) -> "Settings":
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            if key not in cls.model_fields:
                raise RelookError(
                    "bad_setting", f"{key!r} cannot be set. Use: {', '.join(cls.model_fields)}."
                ) from None
            raise RelookError("bad_setting", f"{key} cannot be {given[key]!r}: {first['msg'].lower()}.") from None

    def drops(self, persona: str) -> bool:
        """Return whether a persona is left out, by its name or by its role alone."""
        return any(name in (persona, persona.partition("review-")[2]) for name in self.without_persona)

    def applied(self, event: Event) -> Event:
        match event:
            case RunStarted(policy=LoopPolicy() as policy):
                changes = {"max_iterations": MAX_ITERATIONS[self.depth]} if self.depth else {}
                kept = {
                    key: tuple(each for each in getattr(policy, key) if not self.drops(each))
                    for key in ("personas", "light_personas")
                }
                chosen = self._given("max_iterations", "depth", "early_termination", "blocking_severity")
                return event.model_copy(update={"policy": policy.model_copy(update={**changes, **kept, **chosen})})
            case RunStarted(policy=CommitteePolicy() as policy):
                changes = {
                    "excluded": tuple(filter(self.drops, event.staff)),
                    **self._given("max_iterations", "quorum", "majority"),
                }
                return event.model_copy(update={"policy": policy.model_copy(update=changes)})
            case ChunkSubmitted():
                limits = event.reviewer.limits.model_copy(update=self._given("max_iterations", "same_issue_threshold"))
                return event.model_copy(update={"reviewer": event.reviewer.model_copy(update={"limits": limits})})
            case _:
                return event

    def _given(self, *keys: str) -> dict[str, object]:
        return self.model_dump(include=set(keys), exclude_none=True)
