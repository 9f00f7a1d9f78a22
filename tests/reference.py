"""The pages that are written from the code: `make reference`."""

import inspect
import re
from pathlib import Path

import click
from relook.engine.chunk.machine import CHUNK
from relook.engine.committee.machine import COMMITTEE
from relook.engine.debts.machine import DEBT
from relook.engine.loop.machine import LOOP
from relook.engine.reviewers.machine import REVIEWER
from relook.events.base import Event, Observation
from relook.events.catalog import MODULES
from relook.interfaces.cli.app import relook

DOCS = Path(__file__).parent.parent / "docs"
COMMON = ("--store", "--config", "--json", "--help")
DRAWN = (LOOP, CHUNK, REVIEWER, COMMITTEE, DEBT)


def commands(command=relook, name="relook", parent=None):
    """(name, command, context), groups included."""
    context = click.Context(command, parent, name.split()[-1])
    yield name, command, context
    for each in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, each), f"{name} {each}", context)


def examples(command):
    return re.findall(r"^ +(relook .*)", command.help, re.M)


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


COMMANDS = """# Commands

Every command takes `--json`, `--store PATH|URL` and `--config FILE`. `RUN` is an ID, a unique prefix of one, or
`last`. With `--json`, stdout holds only JSON, and an error is `{error: {code, message}}`.

| Exit | Meaning |
|---|---|
| 0 | Passed or accepted, or a query that succeeded |
| 1 | Changes are needed, a gate is closed, or an audit or a replay failed |
| 2 | Wrong usage or bad input |
| 3 | The run waits for the operator |
| 4 | The review could not be done |
| 130 | Interrupted |

To complete commands and the IDs of runs and issues, add
`eval "$(_RELOOK_COMPLETE=bash_source relook)"` to `~/.bashrc`; there are also `zsh_source` and
`fish_source`. `NO_COLOR` turns colour off."""

EVENTS = """# Events

`relook events --json` prints one a line: `{position, run, version, type, at, data, hash}`. These are the types, and
the keys of `data`, beside `format`: the store format in which the event was written, absent for format 1.
An observation came from outside. A conclusion follows from the observations, and `replay` derives
it again. `IssueRaised` is the loop's: a chunk has `ConcernFlagged`, and a committee `RequestRaised`."""


def commands_page():
    sections = [COMMANDS]
    for name, command, context in commands():
        if not isinstance(command, click.Group):
            usage = " ".join([name, *filter(None, command.collect_usage_pieces(context)[1:])])
            records = [each.get_help_record(context) for each in command.params if each.opts[0] not in COMMON]
            rows = [f"| `{cell(option)}` | {cell(text)} |" for option, text in filter(None, records)]
            sections += [f"## {name.removeprefix('relook ')}", f"`{usage}`", command.help.partition("\n\n\b")[0]]
            sections += ["\n".join(["| Option | |", "|---|---|", *rows])] if rows else []
    return "\n\n".join(sections) + "\n"


def events_page():
    sections = [EVENTS]
    for module in MODULES:
        rows = [
            f"| `{name}` | {'observation' if issubclass(event, Observation) else 'conclusion'} "
            f"| {', '.join(event.model_fields)} | {cell(inspect.cleandoc(event.__doc__ or ''))} |"
            for name, event in Event.by_name.items()
            if event.__module__ == module.__name__
        ]
        title = module.__name__.rpartition(".")[2].title()
        sections += [f"## {title}", "\n".join(["| Type | Kind | Data | |", "|---|---|---|---|", *rows])]
    return "\n\n".join(sections) + "\n"


def diagram(machine):
    moves = (f"    {source} --> {destination}: {', '.join(events)}" for source, events, destination in machine.moves())
    return "\n".join(["stateDiagram-v2", "    [*] --> new", *moves])


def machines_page():
    diagrams = (f"```mermaid\n{diagram(each.machine)}\n```" for each in DRAWN)
    return re.sub(r"(?s)```mermaid\n.*?```", lambda _: next(diagrams), (DOCS / "machines.md").read_text())


PAGES = {"commands.md": commands_page, "events.md": events_page, "machines.md": machines_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write())
