"""Which model should review."""

from ..core.session import Json
from .credit import Credit
from .scope import Scope


def tables(scope: Scope) -> list[Json]:
    return Credit(scope, "model").tables()
