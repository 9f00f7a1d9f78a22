"""The commands with which an agent drives a started run."""

import sys

import click

from .completion import complete_run
from .options import Context, command, exit_code
from .output import Json, say, section


@command("next", "next last --json")
@click.argument("run", shell_complete=complete_run)
def next_command(context: Context, run: str) -> int:
    """Run relook's own tasks, then print the ones that are yours, or the outcome."""
    step = context.engine.next(run)
    context.print(step, lambda it: _print_tasks(it) if it["tasks"] else _print_outcome(context, it))
    return exit_code(step)


@command("submit", "submit last 1.planreview-pm.1 < reply.yaml")
@click.argument("run", shell_complete=complete_run)
@click.argument("task")
def submit_command(context: Context, run: str, task: str) -> None:
    """Record the reply to a task, from stdin. Submitting twice is harmless."""
    if sys.stdin.isatty():
        raise click.UsageError("the reply is read from stdin: pipe it in, or redirect a file.")
    context.print(context.engine.submit(run, task, sys.stdin.buffer.read(2**26)), lambda it: say(it["message"]))


def _print_outcome(context: Context, step: Json) -> None:
    from .run_view import print_result

    print_result(step, context.watcher.warned)


def _print_tasks(step: Json) -> None:
    for task in step["tasks"]:
        facts = filter(None, [f"task {task['task']}", task["role"], task["model"]])
        section(" · ".join(facts), task["prompt"])
    say()
    say(("next: ", "dim"), f"relook submit {step['run']} TASK < REPLY for each, then relook next {step['run']}")
