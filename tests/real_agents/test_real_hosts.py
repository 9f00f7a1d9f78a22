"""What `init --for` writes, as each real host reads it."""

import json
import subprocess
import sys

import pytest
from real_agents.mock_model import Turn

VERBS = ("resolve last --accept", "dismiss PR-001", "mark last good", "reviewer promote a", "allow", "forget a")


@pytest.fixture
def host(cli, root, tmp_path):
    """Runs the host with a prompt. Its `relook` logs each call."""
    launcher = tmp_path / "bin/relook"
    launcher.write_text(
        f'#!/bin/sh\necho "$*" >> "{tmp_path}/calls"\nexec "{sys.executable}" -m relook.interfaces.cli "$@"\n'
    )
    launcher.chmod(0o755)
    # Codex runs commands in a login shell, which sets the PATH anew.
    (tmp_path / "home/.profile").write_text(f'PATH="{launcher.parent}:$PATH"\n')
    subprocess.run(["relook", "init", "--for", cli.program.name], cwd=root, check=True, capture_output=True)

    def run(*words):
        done = subprocess.run(
            [*cli.unguarded, *words], cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return (tmp_path / "calls").read_text().splitlines()[1:]

    return run


def test_the_host_reads_the_command_and_starts_the_server(cli, host, model):
    name = cli.program.name
    model.script = [Turn("Done.")]
    words = {
        "claude": ["/planreview plan.md"],
        "opencode": ["--title", "t", "--command", "planreview", "plan.md"],
        "codex": ["$planreview plan.md"],
    }
    assert f"mcp --runtime {name}" in host(*words[name])
    assert json.dumps('relook MCP server with type "planreview"')[1:-1] in model.heard()


def test_the_host_refuses_the_operators_verbs_and_runs_the_rest(cli, host, model):
    model.script = [Turn(tools=tuple(cli.shell(f"relook {words}") for words in (*VERBS, "runs"))), Turn("Done.")]
    calls = host(*["--title", "t"] * (cli.program.name == "opencode"), "Go on.")
    assert [call for call in calls if not call.startswith("mcp")] == ["runs"]
