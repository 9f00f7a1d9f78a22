"""The commands that share history through a git remote."""

import click

from .options import Context, command
from .output import Json, counted, say, warn


@command("push", "push", "push origin --sign ~/.ssh/id_ed25519")
@click.argument("remote", required=False)
@click.option("--with-text", is_flag=True, help="Also send prompts, replies and files, uncommitted work included.")
@click.option("--sign", metavar="KEY", type=click.Path(), help="Sign the runs with this SSH key.")
def push_command(context: Context, remote: str | None, with_text: bool, sign: str | None) -> None:
    """Send this clone's new runs to a git remote, under refs/relook/."""
    context.print(context.engine.push(remote, with_text=with_text, sign=sign), _print_pushed)


@command("pull", "pull", "pull upstream")
@click.argument("remote", required=False)
def pull_command(context: Context, remote: str | None) -> None:
    """Take in the runs that others have pushed. Only those signed by an allowed key open a gate."""
    context.print(context.engine.pull(remote), _print_pulled)


def _print_pushed(result: Json) -> None:
    if not result["runs"]:
        say(f"nothing new to push to {result['remote']}")
        return
    how = ["with text" if result["with_text"] else "events only", "signed" if result["signed"] else "unsigned"]
    sent = f"{counted(result['runs'], 'run')} to {result['remote']}"
    say(("pushed ", "green"), " · ".join([sent, f"{result['bytes']:,} bytes", *how]))


def _print_pulled(result: Json) -> None:
    for problem in result["problems"]:
        warn(f"{problem['path']}: {problem['cause']}")
    news = counted(result["runs"], "run") if result["runs"] else "nothing new"
    say(("pulled ", "green"), f"{news} from {result['remote']} · {counted(result['refs'], 'ref')}")
