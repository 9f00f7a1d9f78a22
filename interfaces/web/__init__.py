"""The web console, and one run as a page of its own."""

from ...engine.services import Services
from ...engine.support.extras import require_extra


def page_for(relook: Services, run: str, *, at: int | str | None = None) -> str:
    """One HTML file that needs no server and no network."""
    require_extra("web", "jinja2")
    from .run_page import standalone

    return standalone(relook, run, at)
