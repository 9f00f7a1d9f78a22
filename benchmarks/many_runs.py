"""A folder that is reviewed again and again. In each run one issue is raised, fixed and confirmed."""

import json
import random
import sqlite3
import string
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from relook.engine import Relook
from scratch import Scratch


def store_sizes(folder: Path, counts: tuple[int, ...], branches: bool) -> Iterator[int]:
    """Yield the store's bytes after so many runs. With `branches`, each run has a new one, which inherits the log."""
    scratch, chance = Scratch(folder, '{"default": {"cli": "command", "command": ["false"]}}'), random.Random(1)
    (plan := scratch.root / "plan.md").write_text("# Plan\n")
    scratch.start_branch()
    store = folder / "events.db"
    for number in range(1, max(counts) + 1):
        if branches:
            scratch.git("switch", "-qc", f"work{number}")
        problem = " ".join("".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(10))
        with Relook(scratch.root, store=str(store), config=str(folder / "config.json")) as engine:
            _review(engine, plan, problem)
        scratch.git("add", "-A")
        scratch.git("commit", "-qm", "work")
        if number in counts:
            with closing(sqlite3.connect(store)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            yield store.stat().st_size


def _review(engine: Relook, plan: Path, problem: str) -> None:
    plan.write_text(f"# Plan\n\n{problem}\n")
    run = engine.start(plan, depth="light")["run"]

    def answer(task: dict[str, str]) -> str:
        if task["role"] == "fix":
            plan.write_text(f"# Plan\n\n{problem[::-1]}\n")
            return json.dumps({"fixed": [{"id": each["id"], "reason": "Done."} for each in engine.show(run)["issues"]]})
        issues = [{"severity": "H", "description": problem, "location": "plan.md:3"}] * (problem in plan.read_text())
        return json.dumps({"verdict": "CONDITIONAL" if issues else "GO", "issues": issues})

    assert engine.answer(run, answer)["outcome"] == "passed"
