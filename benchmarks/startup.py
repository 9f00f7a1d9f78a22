"""Commands from cold, against `python -c pass`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELOOK = str(Path(sys.executable).with_name("relook"))
ENV = {"PATH": os.defpath, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
ROUNDS = 21

with tempfile.TemporaryDirectory() as folder:

    def run(*command, stdin=b""):
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=ENV, input=stdin, capture_output=True, check=True)
        return time.perf_counter() - start, done.stdout

    run("git", "init", "-qb", "main")
    Path(folder, "plan.md").write_text("# Plan\n")
    Path(folder, ".git/relook.json").write_text('{"default": {"cli": "checks"}}')
    run("git", "add", "-A")
    run("git", "-c", "user.name=b", "-c", "user.email=b@example.com", "commit", "-qm", "plan")
    ended = json.loads(run(RELOOK, "review", "plan.md", "--json")[1])["run"]
    seconds = {}
    for number in range(ROUNDS):
        Path(folder, f"plan{number}.md").write_text("# Plan\n")
        run(RELOOK, "review", "plan.md", "--config", ".git/relook.json")
        # With a config, which may name the project whose last run is meant.
        shown_last = run(RELOOK, "show", "last", "--config", ".git/relook.json")[0]
        run(RELOOK, "start", f"plan{number}.md", "--depth", "light")
        took = {"python -c pass": run(sys.executable, "-c", "pass")[0]}
        took |= {
            name: run(RELOOK, *arguments)[0]
            for name, arguments in (("--help", ["--help"]), ("runs", ["runs"]), ("show", ["show", ended]))
        }
        took["show last"] = shown_last
        took["next"], step = run(RELOOK, "next", "last", "--json")
        took["submit"] = run(
            RELOOK, "submit", "last", json.loads(step)["tasks"][0]["task"], stdin=b"verdict: GO\nissues: []\n"
        )[0]
        for name, each in took.items():
            seconds.setdefault(name, []).append(each)
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    for name, median in medians.items():
        print(f"{name:<15}{1000 * median:>5.0f} ms {median / medians['python -c pass']:>5.1f}×")
