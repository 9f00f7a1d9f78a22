"""An MCP tool for each of the engine's analysis tools."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated

from mcp.types import ToolAnnotations
from pydantic import Field

from ...engine.services import Services
from .calling import Call, answer
from .paging import PAGE, Json, abridged, page
from .tools import Base, Offset

Paths = Annotated[tuple[str, ...], Field(description="Files or folders. With none, the whole project.")]
_LISTS = ("findings", "entries", "skipped")


def analysis_tools() -> Iterator[tuple[ToolAnnotations, Callable[..., Awaitable[str]]]]:
    for tool in Services.analysis_tools():
        yield ToolAnnotations(read_only_hint=tool["read_only"], open_world_hint=False), _function_for(tool)


def _function_for(tool: Json) -> Callable[..., Awaitable[str]]:
    async def run(
        call: Call, action: str | None = None, paths: Paths = (), base: Base = None, offset: Offset = 0
    ) -> str:
        return await answer(call, lambda relook: _paged(relook.analyze(tool["name"], action, paths, base=base), offset))

    run.__name__ = tool["name"]
    run.__doc__ = f"{tool['summary']} `action` is {' or '.join(tool['actions'])}."
    return run


def _paged(result: Json, offset: int) -> Json:
    """Return a page of an answer. The findings come first, then the entries, then what was skipped."""
    names = [name for name in _LISTS if name in result]
    owners = [name for name in names for _ in result[name]]
    taken = page("items", (item for name in names for item in result[name]), offset, room=PAGE * 3 // 4)
    shown = list(zip(owners[offset:], taken["items"], strict=False))
    return {
        **abridged({key: value for key, value in result.items() if key not in names}, PAGE // 4),
        **{name: [item for owner, item in shown if owner == name] for name in names},
        "next_offset": taken["next_offset"],
    }
