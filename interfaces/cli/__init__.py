"""The command line."""

import gc


def main() -> None:
    # Importing allocates much and frees nothing, so collecting meanwhile only slows the start.
    gc.set_threshold(50_000)
    from .app import run

    run()
