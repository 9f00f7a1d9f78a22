"""escapes.py REPO: the time and memory of `relook escapes` over a repository's last 200 and 2,000 commits.

REPO is only read.
"""

import json
import resource
import shutil
import sys
import tempfile
from bisect import bisect_left
from pathlib import Path

from scratch import RELOOK, Done, Scratch

SIZES = (200, 2000)


def measure(scratch: Scratch, size: int) -> tuple[Done, int]:
    def commits(since: str) -> int:
        return int(scratch.git("rev-list", "--count", f"{since}..HEAD"))

    trunk = scratch.git("rev-list", "--first-parent", "HEAD").split()
    if (at := bisect_left(trunk, size, key=commits)) == len(trunk):
        sys.exit(f"this repository has fewer than {size:,} commits")
    # A fix that is on record is not traced again.
    shutil.rmtree(scratch.root / ".git/relook", ignore_errors=True)
    done, count = scratch.run(RELOOK, "escapes", "--since", trunk[at], "--json"), commits(trunk[at])
    print(f"{count:>5,} commits, {len(json.loads(done.out)):>3} escapes: {done.seconds:.1f} s, {done.cpu:.1f} s of CPU")
    return done, count


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        scratch.git("clone", "--quiet", "--shared", "--no-checkout", str(Path(sys.argv[1]).resolve()), ".")
        (small, few), (large, many) = (measure(scratch, size) for size in SIZES)
    wall, cpu = large.seconds / small.seconds, large.cpu / small.cpu
    print(f"{many / few:.1f}× the commits: {wall:.1f}× as long, {cpu:.1f}× in CPU (at most 12)")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"the largest process: {peak / 10**6:.0f} MB (at most 300)")
