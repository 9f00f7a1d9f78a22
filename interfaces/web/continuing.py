"""Continuing a run, which can take minutes. It gets a process of its own, which a signal stops as Ctrl-C would."""

import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, replace

from ...engine import RelookError
from ...engine.console import ConsoleServices
from .wording import page_message

_START_SECONDS = 10


@dataclass(frozen=True)
class Location:
    store: str | None
    config: str | None

    def open(self, warnings: list[str]) -> ConsoleServices:
        return ConsoleServices(
            store=self.store,
            config=self.config,
            on_progress=lambda note: warnings.append(note["text"]) if note["kind"] == "warning" else None,
            via="web",
        )


@dataclass(frozen=True)
class ContinueRequest:
    """A run to continue by `more` iterations or, with none, to resume."""

    run: str
    seen: str | None
    more: int | None = None
    reason: str = ""


class Continuations:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._started: list[tuple[str, subprocess.Popen[str]]] = []
        self._problems: dict[str, str] = {}

    def start(self, relook: ConsoleServices, asked: ContinueRequest) -> None:
        """Continue a run in a new process. Return once the operator's word is on record, or raise if it is refused."""
        before = relook.show(asked.run)
        run = before["run"]
        sent = json.dumps({"location": asdict(self._location), "asked": asdict(replace(asked, run=run))})
        # -P keeps the repository under review off the import path.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        assert process.stdin
        with process.stdin:
            process.stdin.write(sent)
        self._problems.pop(run, None)
        self._started.append((run, process))
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
            if relook.show(run)["version"] > before["version"]:
                return
        if problem := self.problem(run):
            self._problems.pop(run, None)
            raise RelookError("not_continued", problem)

    def problem(self, run: str) -> str | None:
        """Return why the run's process gave up, if it did."""
        for name, process in self._started:
            if process.poll() is not None and process.stdout and not process.stdout.closed:
                with process.stdout:
                    if process.returncode:
                        self._problems[name] = process.stdout.read() or "it stopped before its end."
        return self._problems.get(run)

    def stop(self) -> list[str]:
        """End the processes that are still going, and return their runs."""
        going = [(run, process) for run, process in self._started if process.poll() is None]
        for _, process in going:
            process.terminate()
        for _, process in going:
            process.wait()
        return [run for run, _ in going]


def _carry_out() -> None:
    sent = json.load(sys.stdin)
    asked = ContinueRequest(**sent["asked"])
    try:
        with Location(**sent["location"]).open([]) as relook:
            if asked.more:
                relook.resolve(asked.run, "continue", more=asked.more, reason=asked.reason, if_version=asked.seen)
            else:
                relook.resume(asked.run, if_version=asked.seen)
    except RelookError as error:
        sys.stdout.buffer.write(page_message(error)[:2000].encode(errors="backslashreplace"))
        sys.exit(error.exit_code)


if __name__ == "__main__":
    _carry_out()
