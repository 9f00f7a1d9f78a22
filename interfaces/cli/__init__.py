"""The command line."""

import atexit
import gc


def main() -> None:
    # Importing allocates much and frees nothing, so collecting meanwhile only slows the start.
    gc.set_threshold(200_000)
    # Nor is there any use in collecting on the way out.
    atexit.register(gc.freeze)
    from .app import run

    run()
