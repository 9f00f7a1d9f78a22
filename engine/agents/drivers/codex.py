"""Codex, through `codex exec`."""

import json
import os
import re
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path

from ....events.agents import Failure, Role, Usage
from ...support.loose_json import Json, parse, tokens
from ..contract import AgentCall, Answer
from .base import CUT_OFF, api_error, blames_schema
from .cli import ParsedOutput, Program

_SANDBOX: dict[Role, str] = {"review": "read-only", "fix": "workspace-write"}
_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    # Its commands get no keys from the environment.
    'shell_environment_policy.inherit="core"',
    "sandbox_workspace_write={writable_roots=[],network_access=false,exclude_slash_tmp=true,exclude_tmpdir_env_var=true}",
    # These act outside the sandbox.
    "notify=[]",
    "features={hooks=false,plugins=false,apps=false}",
)
_STATUS = re.compile(r"\bstatus:? (\d{3})\b")


def ask(request: AgentCall) -> Answer:
    guards = [
        # Even if the user trusts it: the change under review may have edited .codex/ or AGENTS.md.
        _set_each("projects", {str(request.root.absolute()), str(request.root.resolve())}, 'trust_level="untrusted"'),
        _set_each("mcp_servers", _users_servers(), "enabled=false"),
    ]
    if request.schema:
        with tempfile.TemporaryDirectory() as folder:
            (schema := Path(folder, "reply.json")).write_text(json.dumps(dict(request.schema)))
            answer = PROGRAM.run(request, {}, [*guards, f"--output-schema={schema}"])
        if answer.failure != "api" or not blames_schema(answer.detail):
            return answer
    return PROGRAM.run(request, {}, guards)


def _options(role: Role) -> list[str]:
    return [
        *("--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", _SANDBOX[role]),
        # A rule that allows a command runs it outside the sandbox.
        "--ignore-rules",
        *(f"--config={setting}" for setting in _SETTINGS),
    ]


def _set_each(table: str, names: Iterable[str], setting: str) -> str:
    """Return an option that gives each name a setting. It is an inline table, as codex splits keys at every dot."""
    entries = (f"{json.dumps(name, ensure_ascii=False)}={{{setting}}}" for name in sorted(names))
    return f"--config={table}={{{','.join(entries)}}}"


def _users_servers() -> list[str]:
    """Return the names of the user's MCP servers. They run outside the sandbox, and are turned off by name."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    try:
        return list(Json(tomllib.loads(path.read_text(encoding="utf-8")))["mcp_servers"].mapping)
    except (OSError, ValueError):
        return []


def _read(events: list[Json]) -> ParsedOutput:
    text = ""
    complete = False
    usage = Usage()
    error: tuple[Failure, str] | None = None
    for event in events:
        match event["type"].text:
            case "item.completed" if event["item"]["type"].text == "agent_message":
                text = event["item"]["text"].text
            case "error" | "turn.failed":
                error = _error(event["message"].text or event["error"]["message"].text)
            case "turn.completed":
                # It reports each retry as an error, so those before this point were overcome.
                error = error if error == CUT_OFF else None
                complete = True
                counts = event["usage"]
                usage = Usage(
                    input_tokens=tokens([counts["input_tokens"]]), output_tokens=tokens([counts["output_tokens"]])
                )
            case _:
                pass
    return ParsedOutput(text, complete, error, usage)


def _error(message: str) -> tuple[Failure, str]:
    if "reason: max_output_tokens" in message:
        return CUT_OFF
    status = _STATUS.search(message)
    said = parse(message)["error"]["message"].text or message or "an error with no message."
    return api_error(said, int(status[1]) if status else None)


PROGRAM = Program(
    "codex", "@openai/codex", "0.177.3", ("exec",), _options, _read, streams=False, other_flags=("--output-schema",)
)
missing, diagnose = PROGRAM.missing, PROGRAM.diagnose
