"""The command line."""

import atexit
import gc
import os


def main() -> None:
    # Importing allocates much and frees nothing, so collecting meanwhile only slows the start.
    gc.set_threshold(200_000)
    codes: list[int] = []
    # This runs after every other exit handler. Taking the modules apart would cost as much as Python's own start.
    atexit.register(lambda: codes and os._exit(codes[0]))
    from .app import run

    codes.append(run())
    raise SystemExit(codes[0])
