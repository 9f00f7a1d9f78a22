"""Prints the matcher's accuracy on model-labelled findings, and how its time grows.

Usage: python benchmarks/matcher.py [FINDINGS.jsonl]
"""

import json
import random
import sys
import time
from collections import Counter
from itertools import combinations, permutations, product
from pathlib import Path

from relook.engine.matcher import THRESHOLD, Remark, group, match

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus/duplicates/findings.jsonl"
THRESHOLDS = [hundredths / 100 for hundredths in range(42, 55)]
MERGE_BUDGET = 0.017  # a margin under the 2% target


def cross_tool_pairs(rows):
    return [(i, j) for i, j in combinations(range(len(rows)), 2) if rows[i]["tool"] != rows[j]["tool"]]


def whole(rows, threshold, sources=True):
    """Counts of pairs by (same problem, merged)."""
    findings = [Remark(row["text"], source=row["tool"] if sources else "") for row in rows]
    home = {i: members[0] for members in group(findings, threshold=threshold) for i in members}
    return Counter((rows[i]["problem"] == rows[j]["problem"], home[i] == home[j]) for i, j in cross_tool_pairs(rows))


def no_source(rows, threshold):
    return whole(rows, threshold, sources=False)


def two_at_a_time(rows, threshold):
    return sum((no_source([rows[i], rows[j]], threshold) for i, j in cross_tool_pairs(rows)), Counter())


def four_tools(rows, threshold):
    tools, rng = sorted({row["tool"] for row in rows}), random.Random(0)
    samples = [rng.sample(tools, min(4, len(tools))) for _ in range(20)]
    return sum((whole([row for row in rows if row["tool"] in sample], threshold) for sample in samples), Counter())


def reply_against_reply(rows, threshold):
    replies = [[row for row in rows if row["tool"] == tool] for tool in sorted({row["tool"] for row in rows})]
    counts = Counter()
    for new, old in permutations(replies, 2):
        found = match(*([Remark(row["text"]) for row in reply] for reply in (new, old)), threshold=threshold)
        for (row, repeated), (i, issue) in product(zip(new, found, strict=True), enumerate(old)):
            counts[row["problem"] == issue["problem"], repeated == i] += 1
    return counts


def rates(counts):
    """The share of same pairs merged, and of different pairs merged."""
    total = Counter()
    for count in counts:
        total.update(count)
    return [total[same, True] / max(total[same, True] + total[same, False], 1) for same in (True, False)]


def describe(counts):
    rng = random.Random(0)
    resamples = [rates(rng.choices(counts, k=len(counts))) for _ in range(2000)]
    spreads = [sorted(column) for column in zip(*resamples, strict=True)]
    return "  ".join(f"{r:5.1%} ({s[50]:.1%}-{s[-51]:.1%})" for r, s in zip(rates(counts), spreads, strict=True))


def accuracy(changes):
    pairs = {t: [two_at_a_time(rows, t) for rows in changes] for t in THRESHOLDS}

    def choose(without=None):
        """The lowest threshold within budget on bare pairs, the setting with the least evidence."""
        within = (t for t in THRESHOLDS if rates(c for i, c in enumerate(pairs[t]) if i != without)[1] <= MERGE_BUDGET)
        return next(within, THRESHOLDS[-1])

    held_out = [choose(without=i) for i in range(len(changes))]
    print(f"Threshold: {THRESHOLD} in use, {choose()} chosen on all, by fold {dict(Counter(held_out))}")
    print("Same pairs merged, different pairs merged (95% bootstrap interval over pull requests)")
    for title, thresholds in (("Each pull request held out", held_out), ("In use", [THRESHOLD] * len(changes))):
        print(title)
        for setting in (whole, four_tools, no_source, two_at_a_time, reply_against_reply):
            counts = [setting(rows, t) for rows, t in zip(changes, thresholds, strict=True)]
            print(f"  {setting.__name__:20} {describe(counts)}")


def speed(changes):
    texts = [row["text"] for rows in changes for row in rows] * 2
    batches = {
        "100 findings": [Remark(f"{text} {i}") for i, text in enumerate(texts[:100])],
        "500 findings": [Remark(f"{text} {i}") for i, text in enumerate(texts[:500])],
        "500 from a template": [Remark(f"Unused import module{i}") for i in range(500)],
        "10,000 keyed": [Remark("Unused import", key=str(i)) for i in range(10_000)],
    }
    seconds = {}
    for name, findings in batches.items():
        start = time.process_time()
        group(findings)
        seconds[name] = time.process_time() - start
        print(f"{name:22} {seconds[name]:.3f} s of CPU, {seconds[name] / seconds['100 findings']:.1f}x the first")


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else CORPUS
    if not path.is_file():
        sys.exit(f"No findings at {path}. Give the path of a findings.jsonl.")
    changes = [json.loads(line)["findings"] for line in path.read_text(encoding="utf-8").splitlines()]
    accuracy(changes)
    speed(changes)
