"""`relook analyze`: a subcommand for each of the engine's analysis tools."""

from collections import defaultdict
from typing import Any, cast

import click

from ...engine import RelookError
from .options import Context, command
from .output import Json, counted, paragraph, say, table

_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "red", "CRITICAL": "red", "HIGH": "red", "MEDIUM": "yellow"}
_COMMON_KEYS = ("tool", "action", "result", "entries", "findings", "skipped")


class _Tools(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_tools())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        tools = _tools()
        if tool := tools.get(cmd_name.replace("-", "_")):
            return _command_for(tool)
        if ctx.resilient_parsing:
            return None
        raise RelookError("usage", f"there is no tool {cmd_name!r}. Use one of: {', '.join(tools)}.")


@click.group("analyze", cls=_Tools)
def analyze_command() -> None:
    """Measure Python, TypeScript and JavaScript, as the committee does.

    \b
    Example:
      relook analyze ast_analyze dependency-graph src
    """


def _tools() -> dict[str, Json]:
    from ...engine.services import Services

    return {tool["name"]: tool for tool in Services.analysis_tools()}


def _command_for(tool: Json) -> click.Command:
    actions = "|".join(tool["actions"])

    @click.argument("words", nargs=-1, metavar=f"{actions if '|' in actions else f'[{actions}]'} [PATH]...")
    @click.option("--base", metavar="REF", help="What a change is measured against.")
    def run(context: Context, words: tuple[str, ...], base: str | None) -> int:
        has_action = bool(words) and (len(tool["actions"]) > 1 or words[0].replace("_", "-") in tool["actions"])
        answer = context.engine.analyze(tool["name"], words[0] if has_action else None, words[has_action:], base=base)
        context.print(answer, _print_answer)
        return 1 if answer.get("result") == "FAIL" else 0

    run.__doc__ = tool["summary"]
    return command(tool["name"], f"analyze {tool['name']} {tool['example']}")(run)


def _print_answer(answer: Json) -> None:
    entries: list[Json] = answer.get("entries", [])
    findings: list[Json] = answer.get("findings", [])
    table([[(key.replace("_", " "), "dim"), _text(value)] for key, value in answer.items() if key not in _COMMON_KEYS])
    if entries:
        header = [key.replace("_", " ") for key in entries[0]]
        table([[_text(value) for value in each.values()] for each in entries], header)
    if entries and findings:
        say()
    for each in findings:
        severity = (each["severity"].ljust(10), _COLOURS.get(each["severity"], "dim"))
        say(severity, f"{each['path']}:{each['line']}  ", (each["title"], "bold"))
        paragraph(each["current"], 10)
        paragraph(each["action"], 10, "dim")
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    for each in answer.get("skipped", ()):
        skipped[each["reason"]].append(each["path"])
    for reason, paths in skipped.items():
        say(("SKIP", "dim"), f" {paths[0] if len(paths) == 1 else counted(len(paths), 'file')}: {reason}")
    if result := answer.get("result"):
        summary = "nothing to look at" if result == "SKIP" else counted(len(findings), "finding")
        say((result, _COLOURS.get(result, "dim")), f" · {summary}")
    elif "entries" in answer and not entries:
        say("Nothing to list.")


def _text(value: object) -> str:
    if isinstance(value, list):
        items = cast("list[object]", value)
        return (" | " if items and isinstance(items[0], list) else ", ").join(map(_text, items)) or "-"
    if isinstance(value, dict):
        first, *others = map(_text, cast("dict[str, Any]", value).values() or [None])
        return f"{first} ({', '.join(others)})" if others else first
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else str(value)
