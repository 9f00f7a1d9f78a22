"""What the page of one run shows, in the console and as a file."""

import base64
import hashlib

from markupsafe import Markup

from ...engine.services import Services
from ..cli.output import Json
from ..formats.reading import with_defaults
from .diagram import lay_out
from .rendering import STATIC, render

_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def run_values(relook: Services, name: str, at: int | None, prompts: bool = False) -> Json:
    """Return the values of a run's page. The events are read first, so that a live run is shown as of one of them."""
    name = next(relook.events(name))["run"]
    timeline = relook.timeline(name)
    last = timeline[-1]["version"]
    at = last if at is None else max(1, min(at, last))
    run = with_defaults(relook.show(name, at=at, prompts=prompts, patches=True))
    issues = sorted(run["issues"], key=lambda issue: (issue["status"] != "open", "CHML".find(str(issue["severity"]))))
    # A run that was read from a log follows no machine.
    machine = relook.machine(run["kind"]) if timeline[0]["type"] == "RunStarted" else None
    return {
        "run": run,
        "issues": issues,
        "patches": [{**patch, "lines": _diff_lines(patch["diff"])} for patch in run.get("patches", ())],
        "timeline": timeline,
        "at": at,
        "last": last,
        "diagram": machine and lay_out(machine),
    }


def standalone(relook: Services, name: str, at: int | str | None) -> str:
    version = None if at is None else relook.show(name, at=at)["version"]
    style, script = ((STATIC / file).read_text(encoding="utf-8") for file in ("console.css", "console.js"))
    policy = f"default-src 'none'; style-src {_hashed(style)}; script-src {_hashed(script)}; base-uri 'none'"
    inline = {"style": Markup(style), "script": Markup(script), "policy": policy}
    return render("run.html", inline=inline, **run_values(relook, name, version, prompts=True))


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Return each line of a diff with its CSS class, less the file's header, which a removed line can look like."""
    lines = diff.removesuffix("\n").split("\n")
    start = next((number for number, line in enumerate(lines) if line.startswith("@@")), 0)
    return [(_LINES.get(line[:1], "same"), line) for line in lines[start:]]
