"""Questions to git. None of them changes the index, HEAD or the stash."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ..support.errors import RelookError

# A hook that calls relook sets some of these relative to another folder, or to a temporary index.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_EXTERNAL_DIFF")


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root

    def run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        try:
            return subprocess.run(
                ["git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments],
                cwd=self.root,
                env={**env, "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"},
                input=stdin,
                capture_output=True,
                # Ctrl-C is for relook, which stops at a safe point.
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise RelookError("git_missing", "git is not on PATH. Install it.") from error

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        done = self.run(*arguments, stdin=stdin)
        if done.returncode:
            raise RelookError(
                "git_failed", f"`git {arguments[0]}` failed: {done.stderr.decode(errors='replace').strip()}"
            )
        return done.stdout

    def line(self, *arguments: str) -> str | None:
        """None if git says no."""
        done = self.run(*arguments)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def names(self, *arguments: str) -> list[str]:
        return [os.fsdecode(name) for name in self.output(*arguments).split(b"\0") if name]

    def commit(self, ref: str) -> str | None:
        return self.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def branch(self) -> str | None:
        ref = self.line("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def is_ancestor(self, commit: str | None, of: str | None) -> bool:
        """No commit is the empty tree, from which all descend."""
        return commit is None or (of is not None and self.line("merge-base", "--is-ancestor", commit, of) == "")

    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    def default_branch(self) -> str | None:
        """As a ref that exists."""
        remote = self.line("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        names = [self.line("config", "init.defaultBranch"), "main", "master", "trunk"]
        candidates = [remote, *(ref for name in names if name for ref in (f"origin/{name}", name))]
        existing = (self.line("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes") or "").split()
        return next((ref for ref in candidates if ref in existing), None)

    def tree(self, commit: str | None) -> str:
        return commit or self.output("hash-object", "-t", "tree", "--stdin").decode().strip()

    def diff(self, commit: str | None, *options: str, paths: Sequence[str] = ()) -> bytes:
        """The working tree against a commit."""
        plain = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
        return self.output("diff-index", *plain, *options, self.tree(commit), "--", *paths)

    def changed(self, commit: str | None) -> list[str]:
        """Paths that differ from a commit, untracked ones aside. `--name-only` would list merely touched files too."""
        entries = self.diff(commit, "--numstat", "--no-renames", "-z").split(b"\0")
        return [os.fsdecode(entry.split(b"\t", 2)[2]) for entry in entries if entry]

    def untracked(self) -> list[str]:
        return self.names("ls-files", "-z", "--others", "--exclude-standard")

    def file_at(self, commit: str | None, path: str, checked_out: bool = False) -> bytes | None:
        """With `checked_out`, with the line ends that a checkout would give it."""
        done = self.run("cat-file", "--filters" if checked_out else "blob", f"{commit}:{path}") if commit else None
        return done.stdout if done and not done.returncode else None
