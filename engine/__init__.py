"""relook's Python API. All else in this package is private."""

from typing import TYPE_CHECKING

from .support.errors import RelookError

if TYPE_CHECKING:
    from . import results
    from .facade import Relook

__all__ = ["Relook", "RelookError", "results"]


def __getattr__(name: str) -> object:
    if name == "Relook":
        from .facade import Relook

        return Relook
    raise AttributeError(name)
