"""The web console, and one run as a page of its own."""

from ...engine.console import ConsoleServices


def page_for(relook: ConsoleServices, run: str, *, at: int | str | None = None) -> str:
    """Return a run as one HTML file that needs no server and no network."""
    for module in ("jinja2", "pygments"):
        relook.require_extra("web", module)
    from .run_page import standalone

    return standalone(relook, run, at)
