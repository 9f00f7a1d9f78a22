"""What the drivers of agent command lines share: finding them, checking them, and judging how a call ended."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ....events.agents import Failure, Usage
from ..contract import Answer, Request
from ..process import Finished, run_process
from .base import Diagnosis, locate, process_failure, tail

_PROBE_SECONDS = 30
_QUOTA_STATUSES = (402, 429)
_QUOTA_WORDS = re.compile(
    r"rate.?limit|usage.?limit|quota|billing.error|credit balance|hit your \w* ?limit|insufficient (balance|credit)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Reading:
    """What a program's output says, before its exit status is considered."""

    text: str
    complete: bool
    error: tuple[Failure, str] | None
    usage: Usage


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    tested_version: str
    help_arguments: tuple[str, ...]

    def missing(self, root: Path) -> str | None:
        if locate(self.name, root):
            return None
        return f"{self.name} is not on PATH. Install it with `npm install -g {self.package}`, or choose another cli."

    def diagnose(self, root: Path, argv: Sequence[str]) -> Diagnosis:
        """Check that the program's help lists every long option in `argv`."""
        way_out = f"Install the tested version with `npm install -g {self.package}@{self.tested_version}`."
        printed: list[str] = []
        for arguments in (("--version",), self.help_arguments):
            # In an empty folder, it finds no project to load.
            with tempfile.TemporaryDirectory() as empty:
                command = [locate(self.name, root) or self.name, *arguments]
                finished = run_process(command, cwd=Path(empty), max_timeout=_PROBE_SECONDS)
            output = (finished.stdout or finished.stderr).decode(errors="replace")
            if finished.ended != "exited" or finished.returncode:
                reason = tail(output) or "no answer"
                return Diagnosis(False, f"`{self.name} {' '.join(arguments)}` failed ({reason}). {way_out}")
            printed.append(output)
        version, listed = tail(printed[0], 80), set(re.findall(r"--[\w-]+", printed[1]))
        needed = (argument.partition("=")[0] for argument in argv if argument.startswith("--"))
        if lacking := [flag for flag in needed if flag not in listed]:
            return Diagnosis(False, f"{self.name} {version} lacks {', '.join(lacking)}. {way_out}")
        return Diagnosis(True, f"{self.name} {version} has every flag needed (tested with {self.tested_version})")

    def answer(self, request: Request, finished: Finished, read: Reading) -> Answer:
        """Weigh what the program printed against how it ended. Only a finished reply and exit 0 succeed."""
        failed = process_failure(self.name, finished, request)
        if read.error and finished.ended in ("exited", "idle", "timeout"):
            failure, reason = read.error
            failed = failure, f"{self.name} reported: {tail(reason)}"
        elif not failed and not read.complete:
            said = tail(finished.stderr.decode(errors="replace"))
            failed = "exit", f"{self.name} exited without finishing a reply" + (f": {said}" if said else ".")
        return Answer(read.text, *(failed or (None, "")), usage=read.usage)


CUT_OFF: tuple[Failure, str] = ("cut_off", "the reply was stopped by the model's token limit.")


def api_error(message: str, status: float | None) -> tuple[Failure, str]:
    """`message` must come from the program's error channel, never from a reply."""
    return "quota" if status in _QUOTA_STATUSES or _QUOTA_WORDS.search(message) else "api", message
