"""Continuing a run, which can take minutes. It gets a process of its own, which a signal stops as Ctrl-C would."""

import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass

from ...engine import RelookError
from ...engine.services import Services

_START_SECONDS = 10


@dataclass(frozen=True)
class Location:
    store: str | None
    config: str | None

    def open(self, warnings: list[str]) -> Services:
        return Services(
            store=self.store,
            config=self.config,
            on_progress=lambda note: warnings.append(note["text"]) if note["kind"] == "warning" else None,
            via="web",
        )


class Continuations:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._started: list[tuple[str, subprocess.Popen[str]]] = []
        self._problems: dict[str, str] = {}

    def start(self, relook: Services, name: str, more: int, reason: str) -> None:
        """Continue a run in a new process. Return once the operator's word is on record, or raise if it is refused."""
        before = relook.show(name)
        run = before["run"]
        order = json.dumps({"location": asdict(self._location), "run": run, "more": more, "reason": reason})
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
            process.stdin.write(order)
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
                        self._problems[name] = process.stdout.read() or f"it stopped. Run `relook resume {name}`."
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
    order = json.load(sys.stdin)
    try:
        with Location(**order["location"]).open([]) as relook:
            relook.resolve(order["run"], "continue", more=order["more"], reason=order["reason"])
    except RelookError as error:
        sys.stdout.buffer.write(error.message[:2000].encode(errors="backslashreplace"))
        sys.exit(error.exit_code)


if __name__ == "__main__":
    _carry_out()
