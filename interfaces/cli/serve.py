"""The web console's command."""

import sys

import click

from .options import Context, command
from .output import Json, say


@command("serve", "serve", "serve --port 8080")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 7413, or a free one]")
def serve_command(context: Context, port: int | None) -> None:
    """Serve the web console, to this machine only."""
    for module in ("flask", "markdown_it", "pygal", "pygments", "waitress"):
        context.engine.require_extra("web", module)
    from ..web.continuing import Location
    from ..web.server import serve

    def announce(url: str) -> None:
        context.print({"url": url}, _print_address)
        sys.stdout.flush()

    # A store that cannot be read is reported here, and not on every page.
    context.engine.browse(limit=1)
    for run in serve(Location(context.store, context.config), port, announce):
        say(f"run {run} was interrupted. Go on with `relook resume {run}`.", err=True)


def _print_address(result: Json) -> None:
    say("the console is at ", (result["url"], "bold"))
    say(("Ctrl-C stops it", "dim"))
