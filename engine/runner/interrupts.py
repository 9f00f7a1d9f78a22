"""Ctrl-C, taken at a point where the run can be resumed."""

import signal
import threading
from collections.abc import Generator
from contextlib import contextmanager

from ..support.errors import RelookError


class Interrupted(RelookError):
    def __init__(self, run: str) -> None:
        super().__init__("interrupted", f"interrupted. Go on with `relook resume {run}`.", exit_code=130)


@contextmanager
def deferred_interrupts(stop: threading.Event) -> Generator[None]:
    """The first signal sets `stop`. A second one is not waited out."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = [
        number
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    ]
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
