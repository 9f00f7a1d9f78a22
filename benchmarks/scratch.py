"""Running git and relook in a scratch repository, with the built-in checks as the only reviewers."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

RELOOK = str(Path(sys.executable).with_name("relook"))
GIT = ("git", "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0")
ENV = {"PATH": os.defpath, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Done(NamedTuple):
    out: str
    seconds: float
    cpu: float


class Scratch:
    """`root` is for the repository. The config lies beside it."""

    def __init__(self, folder: Path, config: str = '{"default": {"cli": "checks"}}') -> None:
        self.root = folder / "repository"
        self.root.mkdir(parents=True)
        (folder / "config.json").write_text(config)
        self._env = {**ENV, "HOME": str(folder), "RELOOK_CONFIG": str(folder / "config.json")}

    def run(self, *command: str, exits: tuple[int, ...] = (0,)) -> Done:
        start, cpu = time.perf_counter(), _cpu()
        done = subprocess.run(command, cwd=self.root, env=self._env, input="", capture_output=True, text=True)
        assert done.returncode in exits, f"{command} ended with {done.returncode}: {done.stdout}{done.stderr}"
        return Done(done.stdout, time.perf_counter() - start, _cpu() - cpu)

    def git(self, *arguments: str) -> str:
        return self.run(*GIT, *arguments).out.strip()

    def start_branch(self) -> None:
        """Commit what is there to a new repository's main, and leave that branch."""
        for command in ("init -qb main", "add -A", "commit -qm base", "switch -qc work"):
            self.git(*command.split())


def _cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
