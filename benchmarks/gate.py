"""An open `gate` on a 20-file change among 50,000 files, and a review of a changed JSON file of 0.5 and of 5 MB."""

import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from scratch import RELOOK, Done, Scratch

ROUNDS = 15
CHANGED = 20


def passed_change(folder: Path, count: int) -> Scratch:
    scratch = Scratch(folder)
    paths = [scratch.root / f"p{number % 500}/m{number}.py" for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"def f{number}(x):\n    return x * 2\n")
    scratch.start_branch()
    for path in paths[:CHANGED]:
        path.write_text(path.read_text().replace("x * 2", "x * 3"))
    scratch.run(RELOOK, "review", "--no-fix", "--depth", "light")
    return scratch


def medians(commands: dict[str, Callable[[], Done]], rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    """In turns, so that a busy moment costs each the same: (seconds, CPU seconds)."""
    turns = [{name: command() for name, command in commands.items()} for _ in range(rounds)]
    seconds = {name: statistics.median(turn[name].seconds for turn in turns) for name in commands}
    cpu = {name: statistics.median(turn[name].cpu for turn in turns) for name in commands}
    for name in commands:
        print(f"{name:<24}{1000 * seconds[name]:>6.0f} ms, {1000 * cpu[name]:>5.0f} ms of CPU")
    return seconds, cpu


def measure_gate(folder: Path) -> None:
    large, tiny = passed_change(folder / "large", 50_000), passed_change(folder / "tiny", CHANGED)
    start_ups = {
        "--help": partial(large.run, RELOOK, "--help"),
        "runs": partial(large.run, RELOOK, "runs"),
        "gate among 20 files": partial(tiny.run, RELOOK, "gate"),
    }
    commands = {"git status": partial(large.run, "git", "status"), "gate": partial(large.run, RELOOK, "gate")}
    both = medians(commands | start_ups, ROUNDS)
    for name in start_ups:
        wall, cpu = (took["gate"] / (3 * took["git status"] + took[name]) for took in both)
        print(f"gate against 3 × git status + {name}: {wall:.2f}×, {cpu:.2f}× in CPU (at most 1)", flush=True)


def changed_json(folder: Path, size: int, every: int) -> Callable[[], Done]:
    def text(edited: bool) -> str:
        rows = [
            {"id": 10**6 + at, "name": f"item {at:07}", "stock": at % 7 + (edited and at % every == 0)}
            for at in range(size // 71)
        ]
        return json.dumps(rows, indent=2) + "\n"

    scratch = Scratch(folder)
    (file := scratch.root / "items.json").write_text(text(edited=False))
    scratch.start_branch()
    file.write_text(text(edited=True))
    assert 0.98 * size < file.stat().st_size <= size, file.stat().st_size

    def review() -> Done:
        with tempfile.TemporaryDirectory() as store:
            done = scratch.run(RELOOK, "review", "--no-fix", "--json", "--store", f"{store}/events.db")
        (scratch.root / "review-log.yaml").unlink(missing_ok=True)
        assert file.name in json.loads(done.out)["content"], "the file should be reviewed, and not only listed"
        return done

    return review


def measure_json(folder: Path, every: int) -> None:
    sizes = {"0.5 MB": 500_000, "5 MB": 5_000_000}
    both = medians({name: changed_json(folder / name, size, every) for name, size in sizes.items()}, 3)
    wall, cpu = (took["5 MB"] / took["0.5 MB"] for took in both)
    print(f"one record in {every} edited: {wall:.1f}×, {cpu:.1f}× in CPU (at most 12)", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure_gate(Path(temporary))
        for each in (1000, 1):
            measure_json(Path(temporary, str(each)), each)
