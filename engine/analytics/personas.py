"""Which persona, committee member or chunk reviewer earns its cost."""

from ..core.session import Json
from .credit import Credit
from .scope import Scope


def tables(scope: Scope) -> list[Json]:
    return Credit(scope, "agent").tables()
