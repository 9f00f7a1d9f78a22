"""`rebuild`, `audit` and `replay` on 100,000 events and on a million: time, and peak memory."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELOOK = Path(sys.executable).with_name("relook")
BUILDER = Path(__file__).with_name("history.py")


def measure(folder, command):
    """In a process of its own: (CPU seconds, MB)."""
    process = subprocess.Popen([RELOOK, command], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


with tempfile.TemporaryDirectory() as scratch:
    folders = [Path(scratch, str(events)) for events in (100_000, 1_000_000)]
    for folder in folders:
        subprocess.run([sys.executable, BUILDER, folder, folder.name], check=True, stdout=subprocess.DEVNULL)
    for command in ("audit", "replay", "rebuild"):
        (few, low), (many, high) = (measure(folder, command) for folder in folders)
        print(
            f"{command:<8}{few:>6.1f} s, {low:.0f} MB → {many:.1f} s, {high:.0f} MB: {many / few:.1f} times the time",
            flush=True,
        )
