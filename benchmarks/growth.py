"""The store after 30 and 300 runs in one folder, and `rebuild`, `audit` and `replay` on 100,000 and a million events.

`growth.py store` or `growth.py events` measures only one of the two.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from many_runs import store_sizes

RELOOK = Path(sys.executable).with_name("relook")
BUILDER = Path(__file__).with_name("history.py")


def measure(folder, command):
    """In a process of its own: (CPU seconds, MB)."""
    process = subprocess.Popen([RELOOK, command], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def store(scratch):
    for name, branches in (("one branch", False), ("a branch each", True)):
        few, many = store_sizes(Path(scratch, name), (30, 300), branches)
        print(
            f"30 → 300 runs, {name}: {few / 1e6:.2f} → {many / 1e6:.2f} MB, {many / few:.1f} times (at most 12)",
            flush=True,
        )


def events(scratch):
    folders = [Path(scratch, str(events)) for events in (100_000, 1_000_000)]
    for folder in folders:
        subprocess.run([sys.executable, BUILDER, folder, folder.name], check=True, stdout=subprocess.DEVNULL)
    for command in ("audit", "replay", "rebuild"):
        (few, low), (many, high) = (measure(folder, command) for folder in folders)
        print(
            f"{command:<8}{few:>6.1f} s, {low:.0f} MB → {many:.1f} s, {high:.0f} MB: {many / few:.1f} times the time",
            flush=True,
        )


for part in (store, events):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            part(temporary)
