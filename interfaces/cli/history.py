"""The commands that read history."""

import sys

import click

from .options import Context, command
from .output import Json, Piece, counted, is_terminal, print_json, say, table, warn
from .reporting import Reporting, reporting_options
from .run_view import OUTCOME_COLOURS, print_run

_GIST = ("task", "id", "gate", "iteration", "status", "claim", "action", "reason", "detail", "problem", "note")


@command("runs", "runs --limit 5")
@click.option("--limit", type=click.IntRange(0, 10**9), metavar="N", help="0 is all. [default: 30, or all with --json]")
def runs_command(context: Context, limit: int | None) -> None:
    """List runs, newest first."""
    context.print(context.engine.runs(limit=30 if limit is None and not context.as_json else limit), _print_runs)


@command("show", "show last", "show last --prompts --patches", "show last --format sarif")
@click.argument("run", default="last")
@click.option("--prompts", is_flag=True, help="Add each prompt and reply.")
@click.option("--patches", is_flag=True, help="Add each fix as a diff.")
@click.option("--blob", metavar="HASH", help="Print one stored text instead.")
@reporting_options
def show_command(
    context: Context, reporting: Reporting, run: str, prompts: bool, patches: bool, blob: str | None
) -> None:
    """Show a run: its calls, its issues and its outcome."""
    if blob is None:
        shown = context.engine.show(run, prompts=prompts, patches=patches)
        reporting.post(shown)
        if reporting.format:
            reporting.print(shown)
        else:
            context.print(shown, print_run)
    elif context.as_json or is_terminal():
        context.print({"text": context.engine.blob(blob).decode(errors="replace")}, lambda it: say(it["text"]))
    else:
        sys.stdout.buffer.write(context.engine.blob(blob))


@command("events", "events last", "events --json")
@click.argument("run", required=False)
def events_command(context: Context, run: str | None) -> None:
    """List the events of a run, or of the whole store. With --json, one object a line."""
    for event in context.engine.events(run):
        if context.as_json:
            print_json(event, one_line=True)
        else:
            place = f"{event['version']:>4}" if run else f"{event['position']:>6} {event['run']}"
            say((f"{place} {event['at'][11:19]} ", "dim"), (f"{event['type']:<18}", "bold"), " ", _gist(event["data"]))


@command("log", "log last --window")
@click.argument("run", default="last")
@click.option("--window", is_flag=True, help="As reviewers see it: older fixed issues take a line each.")
def log_command(context: Context, run: str, window: bool) -> None:
    """Print a run's review log."""
    log = context.engine.log(run, window=window)
    text = log.pop("text")
    context.print(log, lambda _: say(text.rstrip()))


@command("replay", "replay", "replay last")
@click.argument("run", required=False)
def replay_command(context: Context, run: str | None) -> int:
    """Derive every conclusion again from the recorded observations. Calls no model."""
    result = context.engine.replay(run)
    context.print(result, _print_replay)
    return 1 if result["diverged"] else 0


@command("audit", "audit")
@click.option("--head", metavar="POSITION:HASH", help="Also check that history was only added to since this head.")
def audit_command(context: Context, head: str | None) -> int:
    """Check the hash chains, the blobs, each transition and the read model."""
    result = context.engine.audit(head=head)
    context.print(result, _print_audit)
    return 0 if result["ok"] else 1


@command("rebuild", "rebuild")
def rebuild_command(context: Context) -> None:
    """Write the read model and the review logs again from the events."""
    context.print(context.engine.rebuild(), _print_rebuilt)


@command("import", "import docs/reviewers")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path())
def import_command(context: Context, paths: tuple[str, ...]) -> None:
    """Take in history that was kept elsewhere. It is labelled as imported, and opens no gate."""
    context.print(context.engine.import_(paths), _print_imported)


def _print_imported(result: Json) -> None:
    for problem in result["problems"]:
        warn(f"{problem['path']}: {problem['cause']}")
    for each in result["imported"]:
        added = ", ".join(counted(count, name.removesuffix("s")) for name, count in each["added"].items() if count)
        say(("imported ", "green"), f"{each['kind']} {each['name']}: {added or 'nothing new'}")


def _print_runs(runs: list[Json]) -> None:
    if not runs:
        say("no runs yet: `relook review` starts one")
        return
    rows: list[list[Piece]] = [
        [
            run["run"],
            run["started_at"][:16].replace("T", " "),
            (run["state"], OUTCOME_COLOURS.get(run["state"], "")),
            run.get("type", run["kind"]),
            str(run["iterations"]),
            run["branch"] or "-",
            ", ".join(run["targets"]) or "(the change)",
        ]
        for run in runs
    ]
    table(rows, ["run", "started (UTC)", "state", "type", "iterations", "branch", "target"])


def _gist(data: Json) -> str:
    if issue := data.get("issue"):
        words = [issue["id"], issue["severity"], issue["description"]]
    elif policy := data.get("policy"):
        words = [policy.get("type", policy["kind"]), *policy.get("targets", ()), policy.get("depth", "")]
    else:
        words = [str(data[key]) for key in _GIST if data.get(key)]
        words += [(data.get("parsed") or {"verdict": ""}).get("verdict", ""), *data.get("content", ())]
        words += [change["path"] for change in data.get("changes", ())]
    text = " ".join(filter(None, words))
    return text if len(text) <= 90 else text[:89] + "…"


def _print_replay(result: Json) -> None:
    for difference in result["differences"]:
        say(("diverged ", "red"), f"{difference['run']}: {difference['problem']}")
    for run in result["older_rules"]:
        say(("older rules ", "yellow"), f"{run}: `relook show {run}` has what was decided then")
    same = result["runs"] - len(result["diverged"]) - len(result["older_rules"])
    verdict = ("failed", "red") if result["diverged"] else ("verified", "green")
    say(verdict, f" · {same} of {counted(result['runs'], 'run')} replayed to the same conclusions")


def _print_audit(result: Json) -> None:
    for problem in result["problems"]:
        say(("problem: ", "red"), problem)
    say(("ok", "green") if result["ok"] else ("failed", "red"), f" · {counted(result['events'], 'event')}")
    say(("head ", "dim"), result["head"])


def _print_rebuilt(result: Json) -> None:
    for path in result["written"]:
        say(("wrote ", "green"), path)
    say(f"rebuilt the read model from {counted(result['aggregates'], 'aggregate')}")
