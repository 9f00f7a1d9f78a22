"""The long form, `make histories`. The environment steers it:

HISTORIES       how many to run (100)
HISTORY_SEED    the seed of the first (0). The others count up from it, so two processes can share a range
HISTORY_STEPS   the moves in each
HISTORY_FAULTS  how many may fail before it stops (1)
HISTORY         one history to replay, as a failure prints it. Moves may be cut out
HISTORY_SOURCE  a commit, or another checkout, whose relook is tested
"""

import os
import sys
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from histories.source import unpack

# Fewer histories than this may reopen no issue, or carry no pass, by chance.
_ENOUGH = 40


def main():
    from histories import machine

    if text := os.environ.get("HISTORY"):
        history = machine.replay(text)
        print(history.report() if history.failure else "No fault.")
        return bool(history.failure)
    first, wanted = _number("HISTORY_SEED", 0), _number("HISTORIES", 100)
    counts, failed = Counter({("moves", name): 0 for name in machine.MOVES}), 0
    for number in range(first, first + wanted):
        history = machine.generate(number, _number("HISTORY_STEPS", machine.STEPS))
        counts.update(history.counts)
        counts["histories", "all"] += 1
        if history.failure:
            failed += 1
            counts["faults", getattr(history.failure, "kind", "crash")] += 1
            most = _number("HISTORY_FAULTS", 1)
            print(f"Seed {number}:\n{history.report() if most == 1 else history.summary()}\n", flush=True)
            if failed == most:
                break
    for group, entries in groupby(sorted(counts.items()), key=lambda entry: entry[0][0]):
        print(group, *(f"{count:>7}  {name}" for (_, name), count in entries), sep="\n")
    if not failed and wanted >= _ENOUGH:
        assert counts["gates", "open"], "no gate was open, so nothing was shown"
        assert counts["issues", "reopened"], "no issue was reopened"
        assert counts["reuse", "runs that reused another"], "no run reused another"
        assert counts["reuse", "runs that carried a file"], "no run carried a file"
        assert counts["reuse", "gates open on a carried pass"], "no gate carried a pass"
    return bool(failed)


def _number(name, default):
    return int(os.environ.get(name) or default)


with tempfile.TemporaryDirectory() as folder:
    if source := os.environ.get("HISTORY_SOURCE"):
        unpack(source, Path(folder))
        sys.path.insert(0, folder)
        os.environ["PYTHONPATH"] = folder
    sys.exit(main())
