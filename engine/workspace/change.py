"""The change under review: the working tree against a base."""

from ...events.policy import Base
from ..support.errors import RelookError
from .git import Git
from .workspace import Workspace

EMPTY = Base(name="the empty tree")
_FETCH = "Fetch the history (`git fetch --unshallow`, or `fetch-depth: 0` in CI), or name a base with --base."


def find_base(workspace: Workspace, ref: str | None, whole_branch: bool) -> Base | None:
    """None where there is no history to compare with, and everything counts as added."""
    git = workspace.git
    if git is None:
        if ref:
            raise RelookError("bad_base", "--base needs a git repository. Leave it out, and name what to review.")
        return None
    if ref:
        if not (commit := git.commit(ref)):
            raise RelookError("bad_base", f"the base {ref!r} is not a commit here. Check the name, or fetch it.")
        return _fork_point(git, ref, commit)
    if git.commit("HEAD") is None:
        return EMPTY
    default = git.default_branch() if whole_branch else None
    if default and workspace.branch != default.removeprefix("origin/"):
        base = _fork_point(git, default, default)
        # A detached HEAD within the default branch's history is no branch of its own.
        if workspace.branch or base.commit != git.commit("HEAD"):
            return base
    if parent := git.commit("HEAD~1"):
        return Base(name="HEAD~1", commit=parent)
    if git.is_shallow() and whole_branch:
        raise RelookError("shallow_clone", f"this clone is shallow, so the change cannot be told. {_FETCH}")
    return None if git.is_shallow() else EMPTY


def last_commit(workspace: Workspace) -> Base:
    """The base for the last commit alone."""
    base = find_base(workspace, None, whole_branch=False)
    if base is None:
        raise RelookError("shallow_clone", f"this clone is shallow, so the change cannot be told. {_FETCH}")
    return base


def _fork_point(git: Git, name: str, commit: str) -> Base:
    """Commits that the base gained since the branch left it are not part of the change."""
    shared = git.line("merge-base", "HEAD", commit)
    if shared is None and git.is_shallow():
        raise RelookError("shallow_clone", f"this clone is too shallow to find where it left {name}. {_FETCH}")
    tip = git.commit(commit)
    return Base(name=name if shared in (None, tip) else f"merge-base with {name}", commit=shared or tip)


def changed_paths(workspace: Workspace, base: Base) -> list[str]:
    """Changed, added and deleted, with untracked files and without relook's records."""
    assert workspace.git
    paths = {*workspace.git.changed(base.commit), *workspace.untracked()}
    return sorted(path for path in paths if not workspace.is_record(path))
