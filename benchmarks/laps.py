"""The prompt bytes of reviewing a real repository's merged branches after every commit.

    python benchmarks/laps.py REPO [--branches N]

REPO is cloned, and left as it is. Each review is at light depth, and a function answers GO for the model.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

from relook.engine import Relook, RelookError

FEWEST, MOST = 4, 15
OPTIONS = {"depth": "light", "fix": False, "gates": False}


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout


def merged_branches(folder):
    """Yield (base, commits), the latest first. One that holds a merge has no diff of its own for that commit."""
    for merge in git(folder, "log", "--merges", "--format=%P").splitlines():
        into, tip = merge.split()[:2]
        listing = git(folder, "rev-list", "--parents", "--reverse", f"{into}..{tip}")
        commits = [line.split() for line in listing.splitlines()]
        if FEWEST <= len(commits) <= MOST and all(len(each) == 2 for each in commits):
            yield commits[0][1], [each[0] for each in commits]


def reviewed(relook, base):
    prompts = []

    def model(task):
        prompts.append(task["prompt"])
        return "verdict: GO\nissues: []\n"

    run = relook.answer(relook.start(base=base, reuse=True, **OPTIONS)["run"], model)
    assert run["outcome"] == "passed", run
    return prompts


def previewed(relook, base):
    """A dry run builds the same prompts, and gives no persona a step."""
    return [task["prompt"] for task in relook.review(base=base, fresh=True, dry_run=True, **OPTIONS)["tasks"]]


def size(ask, relook, base):
    try:
        return sum(len(prompt.encode()) for prompt in ask(relook, base))
    except RelookError as error:
        if error.code != "nothing_to_review":
            raise
        return 0


def measure(folder, config, base, commits):
    """Each branch has a store and a review log of its own."""
    sizes = Counter(branches=1, commits=len(commits))
    git(folder, "clean", "-qfdx")
    with Relook(folder, config=config, store=config.with_name(f"{commits[-1]}-{base}.db")) as relook:
        for parent, commit in zip([base, *commits], commits, strict=False):
            git(folder, "checkout", "-qf", "--detach", commit)
            sizes["own"] += size(previewed, relook, parent)
            sizes["fresh"] += size(previewed, relook, base)
            sizes["reuse"] += size(reviewed, relook, base)
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repo", metavar="REPO", help="a path or a git URL")
    parser.add_argument("--branches", type=int, metavar="N", help="only the latest N")
    arguments, total = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder, config = Path(scratch, "clone"), Path(scratch, "config.json")
        git(".", "clone", "-q", arguments.repo, folder)
        config.write_text(json.dumps({"default": {"cli": "command", "command": ["false"]}}))
        print(f"{arguments.repo} at {git(folder, 'log', '-1', '--format=%h').strip()}")
        print(f"{'branch':<10}{'commits':>8}{'reuse':>12}{'own diff':>12}{'fresh':>12}")
        for base, commits in list(islice(merged_branches(folder), arguments.branches)):
            total.update(sizes := measure(folder, config, base, commits))
            print(row(commits[-1][:8], sizes), flush=True)
    if not total["own"]:
        raise SystemExit(f"it has no merged branch of {FEWEST} to {MOST} commits")
    print(row(f"all {total['branches']}", total))
    print(f"reuse / own diff: {total['reuse'] / total['own']:.3f}")
    print(f"reuse / fresh: {total['reuse'] / total['fresh']:.3f}")


def row(name, sizes):
    return f"{name:<10}{sizes['commits']:>8}" + "".join(f"{sizes[key]:>12,}" for key in ("reuse", "own", "fresh"))


if __name__ == "__main__":
    main()
