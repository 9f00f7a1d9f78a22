"""`stats`, `runs` and `show` on a million events: `python benchmarks/analytics.py [FOLDER]`.

FOLDER is one that `history.py` built. Each figure is of the whole command, start-up included.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELOOK = Path(sys.executable).with_name("relook")
TOPICS = ("overview", "convergence", "personas", "models", "trust", "escalations", "hotspots", "debt")
FILTERS = ("--since", "180d", "--project", ".")
MOST_SECONDS, MOST_MB, MOST_SLOWER = 1, 300, 1.5
REPEATS = 5


def once(folder, *arguments):
    """(seconds, seconds of CPU, MB)."""
    start = time.perf_counter()
    process = subprocess.Popen([RELOOK, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"relook {' '.join(arguments)} failed"
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def medians(samples):
    return [statistics.median(each) for each in zip(*samples, strict=True)]


def built(folder, events):
    """By another process: a child's peak memory is never below its parent's."""
    script = Path(__file__).with_name("history.py")
    subprocess.run([sys.executable, script, folder, str(events)], check=True, stdout=subprocess.DEVNULL)
    return folder


def measure(large, small):
    """Returns whether every target is met."""
    met = True
    once(large, "runs")
    for topic in TOPICS:
        for filters in ((), FILTERS):
            seconds, cpu, memory = medians(once(large, "stats", topic, *filters) for _ in range(REPEATS))
            met &= seconds <= MOST_SECONDS and memory <= MOST_MB
            print(
                f"stats {topic + ' filtered' * bool(filters):<21}{seconds:5.2f} s ({cpu:.2f} s of CPU) {memory:4.0f} MB"
            )
    for command in (["runs"], ["show", "last"]):
        full, least = medians([once(each, *command)[0] for each in (large, small)] for _ in range(2 * REPEATS))
        met &= full <= MOST_SLOWER * least
        print(f"{command[0]:<27}{full:5.2f} s, {full / least:.2f} times that on a store of one run")
    seconds, _, memory = once(large, "stats", "advice")
    print(f"{'stats advice':<27}{seconds:5.2f} s {memory:4.0f} MB")
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(sys.argv[1]) if sys.argv[1:] else built(Path(scratch, "large"), 1_000_000)
        sys.exit(0 if measure(large, built(Path(scratch, "small"), 1)) else "a target is missed")
