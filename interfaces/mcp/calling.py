"""How a tool reaches the engine."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import anyio.to_thread
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from ...engine import RelookError
from ...engine.services import Services
from .paging import Json, as_text


@dataclass(frozen=True)
class Options:
    """The server's own options. No tool can change them, since naming a config allows its commands."""

    runtime: str | None
    store: str | None
    config: str | None


Call = Context[Options]


async def answer(call: Call, work: Callable[[Services], Json]) -> str:
    """Do the work on a thread and with an engine of its own, so that a long call holds up no other."""
    options = call.request_context.lifespan_context
    loop = asyncio.get_running_loop()
    steps = itertools.count(1)
    warnings: list[str] = []

    def report(note: Json) -> None:
        if note["kind"] == "warning":
            warnings.append(note["text"])
        asyncio.run_coroutine_threadsafe(call.report_progress(next(steps), message=note.get("text")), loop)

    def run() -> Json:
        with Services(store=options.store, config=options.config, on_progress=report, via="mcp") as relook:
            return work(relook)

    try:
        # If the host stops waiting, the work goes on and is recorded, and the next call finds it done.
        result = await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
    except RelookError as error:
        raise ToolError(error.message.encode(errors="backslashreplace").decode()) from error
    except OSError as error:
        raise ToolError(f"{error}. Check the path, its permissions and the disk.") from error
    if warnings:
        result = {**result, "warnings": list(dict.fromkeys([*result.get("warnings", ()), *warnings]))}
    return as_text(result)
