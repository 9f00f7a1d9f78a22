"""opencode 1.x, through `opencode run`."""

import json
import os
from pathlib import Path

from ....events.agents import Agent, Failure, Role, Usage
from ..contract import Answer, Request
from .base import Diagnosis, call
from .cli import CUT_OFF, Program, Reading, api_error
from .output import Json, events_in, parse, tokens, total

PROGRAM = Program("opencode", "opencode-ai", "1.19.5", ("run", "--help"))

# The last rule that matches wins, so the order matters.
_READ: dict[str, object] = {
    "*": "deny",
    "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
    "grep": "allow",
    "glob": "allow",
}
_PERMISSIONS: dict[Role, dict[str, object]] = {
    "review": _READ,
    # Whoever can write git's config or hooks can run commands.
    "fix": {**_READ, "edit": {"*": "allow", ".git": "deny", ".git/*": "deny", "*/.git": "deny", "*/.git/*": "deny"}},
}


def ask(request: Request) -> Answer:
    # It prints nothing while the model writes, so silence is no sign of a hang.
    finished = call(_argv(request.agent, request.role), request, _environment(request.role), watch_idle=False)
    return PROGRAM.answer(request, finished, _read(events_in(finished.stdout)))


def missing(agent: Agent, root: Path) -> str | None:
    return PROGRAM.missing(root)


def diagnose(agent: Agent, root: Path) -> Diagnosis:
    return PROGRAM.diagnose(root, _argv(agent, "review"))


def _argv(agent: Agent, role: Role) -> list[str]:
    return [
        *("opencode", "run", "--format", "json", "--pure", "--agent", f"relook-{role}"),
        # Without a title, it pays for another model call to make one up.
        *("--title", "relook"),
        *([f"--model={agent.model}"] if agent.model else []),
    ]


def _environment(role: Role) -> dict[str, str]:
    users = parse(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    config = {
        **users.mapping,
        "agent": {f"relook-{role}": {"mode": "primary", "permission": _PERMISSIONS[role]}},
        # Formatters and language servers load the project's own code.
        "formatter": False,
        "lsp": False,
        "snapshot": False,
        "share": "disabled",
    }
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        # Processes that share its database file lock each other out.
        "OPENCODE_DB": ":memory:",
    }


def _read(events: list[Json]) -> Reading:
    texts: list[str] = []
    steps: list[Json] = []
    reason = ""
    error: tuple[Failure, str] | None = None
    for event in events:
        match event["type"].text:
            case "step_start":
                texts, reason = [], ""
            case "text":
                texts.append(event["part"]["text"].text)
            case "step_finish":
                steps.append(event["part"])
                reason = event["part"]["reason"].text
            case "error":
                error = error or _error(event["error"])
            case _:
                pass
    if reason == "length":
        error = error or CUT_OFF
    elif reason not in ("", "stop", "tool-calls"):
        error = error or ("api", f"the model stopped early ({reason}).")
    return Reading("\n".join(texts), reason == "stop", error, _usage(steps))


def _error(error: Json) -> tuple[Failure, str]:
    name, data = error["name"].text, error["data"]
    if name == "MessageOutputLengthError":
        return CUT_OFF
    return api_error(data["message"].text or name or "an error with no message.", data["statusCode"].amount)


def _usage(steps: list[Json]) -> Usage:
    counts = [step["tokens"] for step in steps]
    return Usage(
        input_tokens=tokens(n for each in counts for n in (each["input"], *each["cache"].members)),
        output_tokens=tokens(n for each in counts for n in (each["output"], each["reasoning"])),
        # It also says 0 when it does not know the model's price.
        cost_usd=total(step["cost"] for step in steps) or None,
    )
