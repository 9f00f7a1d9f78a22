"""Saving a mark in the console with 242 decisions in files: `python benchmarks/marking.py [A REVIEWER'S FOLDER]`.

Without a folder, the decisions are made up, each of about 4 kB.
"""

import json
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import Request

from console import served
from scratch import Scratch

DECISIONS, MARKS, SECONDS = 242, 15, 0.3
HEAD = "---\ndecision: APPROVE\nsummary: All criteria are met\noperator_review: null\n---\n\n## Criteria Assessment\n"
CRITERION = (
    "\n### Criterion {0}: It works\n\n- **Status**: satisfied\n- **Evidence**: " + "`part_{1}.py` has a test. " * 15
)


def fill(reviewer: Path, source: Path | None) -> None:
    if source:
        shutil.copytree(source, reviewer, copy_function=shutil.copyfile)
        return
    (reviewer / "decisions").mkdir(parents=True)
    for number in range(DECISIONS):
        text = HEAD + "\n".join(CRITERION.format(each, number) for each in range(1, 10))
        (reviewer / f"decisions/chunk{number}_1.md").write_text(text)


def report(root: Path) -> bool:
    times: dict[str, list[float]] = {"saving a mark": [], "the Inbox after it": [], "the Inbox, unchanged": []}
    with served(root) as (origin, browser, _):
        names = re.findall(r'name="decision" value="(\w+)"', browser.open(origin).read().decode())
        for name in names[:MARKS]:
            form = urlencode({"decision": name, "mark": "good", "version": 0}).encode()
            mark = Request(f"{origin}/mark", form, {"Origin": origin, "Accept": "application/json"})
            for taken, request in zip(times.values(), (mark, origin, origin), strict=True):
                start = time.perf_counter()
                answer = browser.open(request).read()
                taken.append(time.perf_counter() - start)
                if request is mark and not json.loads(answer)["done"]:
                    sys.exit(f"the mark was refused: {answer}")
    unit = statistics.median(times["the Inbox, unchanged"])
    print(f"{'':<24}{'median':>8}{'worst':>8}{'ratio':>7}")
    for what, taken in times.items():
        print(
            f"{what:<24}{statistics.median(taken):>6.2f} s{max(taken):>6.2f} s{statistics.median(taken) / unit:>7.1f}"
        )
    return statistics.median(times["saving a mark"]) < SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        fill(scratch.root / "docs/reviewers/baseline", Path(sys.argv[1]) if sys.argv[1:] else None)
        scratch.git("init", "-q", "-b", "main")
        scratch.git("add", "-A")
        scratch.git("commit", "-qm", "Decisions")
        sys.exit(not report(scratch.root))
