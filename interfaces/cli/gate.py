"""The gate on a whole change."""

import click

from .options import Context, command, policy_option
from .output import Json, Piece, counted, say, table


@command("gate", "gate", "gate --strict --base origin/main --policy-from origin/main")
@click.option("--base", metavar="REF", help="What the change is measured against.")
@click.option("--strict", is_flag=True, help="Discount the built-in checks, and replies that a host submitted.")
@policy_option
def gate_command(context: Context, base: str | None, strict: bool) -> int:
    """Exit 0 only if every changed file, as it is now, has passed a review."""
    result = context.engine.gate(base=base, strict=strict)
    context.print(result, _print_gate)
    return 0 if result["open"] else 1


def _print_gate(result: Json) -> None:
    closed = [file for file in result["files"] if not file["open"]]
    rows: list[list[Piece]] = [
        [file["path"], file["reason"], (file["run"] or "", "dim")] for file in closed or result["files"]
    ]
    table(rows)
    covered = f"{len(result['files']) - len(closed)} of {counted(len(result['files']), 'changed file')} covered"
    say(("closed", "red") if closed else ("open", "green"), f" · {covered} · base {result['base']['name']}")
    base = f" --base {result['base']['commit'][:12]}" if result["base"]["commit"] else ""
    if any(not file["reason"].startswith("open:") for file in closed):
        say(("  next: ", "dim"), f"relook review{base}")
    if any(file["reason"].startswith("open:") for file in closed):
        say(("  next: ", "dim"), "mend each open issue and repeat the review that raised it, or dismiss it")
