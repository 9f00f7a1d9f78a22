"""past_commits.py REPO: what the built-in checks block in its last 50 commits, and in such commits with a fault added.

REPO is a Python project. It is only read.
"""

import ast
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scratch import RELOOK, Scratch

COMMITS = 50
# In two halves, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "x7Kq2LmZ9vBn4TcW8yRd3HsJ6uFa1PeG5oNi"
PASSWORD = "u8Zr4Kq1" + "Vn7Xw2Lp9Tb"

Fault = Callable[[str], str]


def misspell_a_name(text: str) -> str:
    return re.sub(r"^( +return )self\.", r"\1slef.", text, count=1, flags=re.M)


def remove_a_used_import(text: str) -> str:
    tree, lines = ast.parse(text), text.splitlines(keepends=True)
    called = {ast.unparse(node.func).partition(".")[0] for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in tree.body:
        if isinstance(node, ast.Import) and (node.names[0].asname or node.names[0].name) in called:
            return "".join(lines[: node.lineno - 1] + lines[node.lineno :])
    return text


def replacing(pattern: str, replacement: str) -> Fault:
    return lambda text: re.sub(pattern, replacement, text, count=1, flags=re.M)


def adding(lines: str) -> Fault:
    return lambda text: f"{text}\n{lines}\n"


# Each with its kind of file, and with what the finding that blocks it has to say.
FAULTS: dict[str, tuple[str, Fault, str]] = {
    "a misspelt name": (".py", misspell_a_name, "F821"),
    "a removed import that is still used": (".py", remove_a_used_import, "F821"),
    "a missing colon": (".py", replacing(r"^(    def \w+\(self\).*):$", r"\1"), "Syntax error"),
    "`is` with a literal": (".py", replacing(r'^( +(?:el)?if [\w.]+) == "', r'\1 is "'), "F632"),
    "an assert on a tuple": (".py", replacing(r"^( +assert )(\w+ == \w+)$", r'\1(\2, "differs")'), "F631"),
    "an exception that is not one": (".py", replacing(r"raise NotImplementedError.*", "raise NotImplemented"), "F901"),
    "a provider's token": (".toml", adding(f'[tool.release]\ntoken = "{TOKEN}"'), "token"),
    "a password in a URL": (".py", adding(f'DATABASE = "postgresql://app:{PASSWORD}@db.internal/app"'), "URL"),
    "a broken link": (".md", adding("See [the upgrade guide](upgrading-to-9.md)."), "Broken link"),
    "a placeholder": (".md", adding("Supported versions: TBD"), "placeholder"),
}
# In these the checks only advise on some of the faults, as documented.
LENIENT = re.compile(r"readme|change|contributing|template", re.I)


def review(scratch: Scratch, commit: str, *options: str) -> dict[str, Any]:
    done = scratch.run(RELOOK, "review", "--rev", commit, "--json", *options, exits=(0, 1, 2, 3))
    return json.loads(done.out)


def blocking(run: dict[str, Any]) -> list[str]:
    grave = [each for each in run.get("issues", ()) if each["severity"] in "CH" and each["status"] == "open"]
    return [f"{each['severity']} {each['location']}: {each['description']}" for each in grave]


def add_fault(scratch: Scratch, commits: list[str], name: str) -> tuple[str, str] | None:
    """Amend a commit, in a file that it changes or, if no commit has a place for the fault, in any other."""
    suffix, fault, _ = FAULTS[name]
    for listing in ("diff-tree -r --name-only --no-commit-id --diff-filter=AM", "ls-tree -r --name-only"):
        for commit in commits:
            for path in scratch.git(*listing.split(), commit).splitlines():
                is_lenient = LENIENT.search(path) or ("URL" in name and re.match("tests|examples|docs", path))
                if path.endswith(suffix) and not is_lenient:
                    text = scratch.run("git", "show", f"{commit}:{path}").out
                    if (faulty := fault(text)) != text:
                        scratch.git("switch", "-qf", "--detach", commit)
                        (scratch.root / path).write_text(faulty)
                        scratch.git("commit", "-qa", "--amend", "--no-edit")
                        return commit, path
    return None


def delete_a_linked_document(scratch: Scratch, commit: str) -> bool:
    """The fault is in a file that the change does not touch."""
    scratch.git("switch", "-qf", "--detach", f"{commit}~1")
    (scratch.root / "GUIDE.md").write_text("See [the upgrade guide](upgrading.md).\n")
    (scratch.root / "upgrading.md").write_text("# Upgrading\n")
    scratch.git("add", "GUIDE.md", "upgrading.md")
    scratch.git("commit", "-qm", "Add a guide")
    scratch.git("rm", "-q", "upgrading.md")
    scratch.git("cherry-pick", "--no-commit", commit)
    scratch.git("commit", "-qC", commit)
    found = [each for each in blocking(review(scratch, "HEAD", "--base", "HEAD~1")) if "GUIDE.md:1" in each]
    print(f"{'blocks' if found else 'MISSED':<10}a deleted target of a link, in {commit[:8]}:", *found)
    return bool(found)


def main(repository: Path, folder: Path) -> bool:
    scratch, outcomes, blocked = Scratch(folder), Counter[str](), 0
    scratch.git("clone", "-q", "--shared", str(repository), ".")
    commits = scratch.git("rev-list", f"--max-count={COMMITS}", "HEAD").split()
    for commit in reversed(commits):
        run = review(scratch, commit)
        outcomes[outcome := run.get("outcome") or json.dumps(run)] += 1
        if outcome != "passed":
            print(f"{commit[:8]} {outcome}", *blocking(run), sep="\n  ", flush=True)
    print(f"{len(commits)} commits up to {commits[0][:8]}: {dict(outcomes)}", flush=True)
    unused = scratch.git("rev-list", "--no-merges", "--no-walk", *commits).split()
    for name, (_, _, expected) in FAULTS.items():
        if not (place := add_fault(scratch, unused, name)):
            print(f"no place  {name}")
            continue
        commit, path = place
        unused.remove(commit)
        # A store of its own, so that no earlier issue can be what blocks.
        run = review(scratch, "HEAD", "--base", f"{commit}~1", "--store", str(folder / f"{commit}.db"))
        found = [each for each in blocking(run) if path in each and expected in each]
        blocked += (blocks := bool(found) and run["outcome"] != "passed")
        print(
            f"{'blocks' if blocks else 'MISSED':<10}{name}, in {commit[:8]}: {found[0] if found else path}", flush=True
        )
    blocked += delete_a_linked_document(scratch, unused[0])
    print(f"{blocked} of {len(FAULTS) + 1} faults block")
    return blocked > len(FAULTS)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(sys.argv[1]).resolve(), Path(temporary)))
