"""How long an iteration takes when each of four personas takes one second."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

PERSONA = ["sh", "-c", "cat >/dev/null; sleep 1; echo 'VERDICT: GO'"]
RELOOK = str(Path(sys.executable).with_name("relook"))


def timed(command: list[str], cwd: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - start


def measure(root: Path) -> tuple[float, float, float]:
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    (root / "plan.md").write_text("A step.\n" * 200)
    (root / "config.json").write_text(json.dumps({"default": {"cli": "command", "command": PERSONA}}))
    alone = timed(PERSONA, root)
    whole = timed([RELOOK, "review", "plan.md", "--depth", "standard", "--config", "config.json"], root)
    lines = subprocess.check_output([RELOOK, "events", "--json"], cwd=root).splitlines()
    times = {event["type"]: datetime.fromisoformat(event["at"]) for event in map(json.loads, lines)}
    return alone, (times["IterationEnded"] - times["IterationStarted"]).total_seconds(), whole


if __name__ == "__main__":
    samples: list[tuple[float, float, float]] = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            samples.append(measure(Path(folder)))
    alone, iteration, whole = map(statistics.median, zip(*samples, strict=True))
    print(f"one persona alone        {alone:.2f} s")
    print(f"an iteration of four     {iteration:.2f} s  ({iteration / alone:.2f}x)")
    print(f"the whole command        {whole:.2f} s  ({whole / alone:.2f}x)")
