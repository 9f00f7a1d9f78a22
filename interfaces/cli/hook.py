"""What git's hooks call, and the detached process that reviews their commits."""

import os
import subprocess
import sys
import time

import click

from .options import Context, command
from .output import counted, say, warn

# Git's other variables describe the command that ran the hook.
_USERS_OWN = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG_", "GIT_CEILING_", "GIT_DISCOVERY_", "GIT_LFS_")
# Each job names its own store and config.
_DROPPED = ("GIT_CONFIG_PARAMETERS", "RELOOK_STORE", "RELOOK_CONFIG")
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 10


@command("hook", "hook post-commit")
@click.argument("name", required=False)
@click.argument("arguments", nargs=-1)
@click.option("--work", is_flag=True, help="Review the queued commits, in this process.")
def hook_command(context: Context, name: str | None, arguments: tuple[str, ...], work: bool) -> None:
    """For git's hooks: queue the new commit for a review in the background."""
    if work == bool(name):
        raise click.UsageError("give a hook's name, or --work. `relook init --hooks` installs the hooks.")
    if name:
        context.engine.enqueue(name, arguments)
    else:
        context.engine.review_queued()
    queued = context.engine.queued()
    if name and queued:
        _start_reviewing()
    context.print({"queued": queued}, lambda _: None)


def wait_for_reviews(context: Context) -> None:
    """Wait until no commit is queued, then say which reviews could not be done."""
    if queued := context.engine.queued():
        what = f"the background review of {counted(len(queued), 'commit')}"
        say(f"relook: waiting for {what}. Ctrl-C stops the push, and not the review.", err=True)
    worker, started = None, 0.0
    while context.engine.queued():
        # The process that had the queue may have been killed. If it lives, a new one ends at once.
        if worker is None or (worker.poll() == 0 and time.monotonic() - started > _RETRY_SECONDS):
            worker, started = _start_reviewing(), time.monotonic()
        elif worker.returncode:
            warn("the background review has stopped. `relook hook --work` goes on with it, and shows why.")
            break
        time.sleep(_POLL_SECONDS)
    for item in context.engine.background_findings():
        if item["outcome"] != "changes_needed":
            what = "failed" if item["run"] else "could not start"
            warn(f"the background review of {item['commit'][:12]} {what}: {item['detail']}")


def _start_reviewing() -> subprocess.Popen[bytes]:
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _DROPPED and (not name.startswith("GIT_") or name.startswith(_USERS_OWN))
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", str(__package__), "hook", "--work"],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
