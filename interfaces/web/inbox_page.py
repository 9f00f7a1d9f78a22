"""What the Inbox shows: each kind of item on pages of its own, with its evidence."""

from flask import request

from ..cli.output import Json
from .listing import Search, paged, values_of
from .visit import console, engine

_SIZES = {"escalation": 10, "commit": 10, "escape": 5, "promotion": 10, "decision": 20}


def inbox_values() -> Json:
    """Return the Inbox's values. The decisions that a renewing page names as `keep` stay in place once marked."""
    relook, keep = engine(), request.args.getlist("keep")
    items = relook.inbox_summary(console().seen, keep)["inbox"]
    marked = [each["id"] for each in items if each["item"] == "decision" and each["mark"]]
    kinds = {each["item"] for each in items}
    choices = {"item": [kind for kind in _SIZES if kind in kinds]}
    choices |= {key: values_of(items, key) for key in ("decision", "reviewer")}
    search = Search(("updated_at", "timestamp", "fixed_at"), choices)
    found = search.among(items)
    groups = {
        kind: paged([each for each in found if each["item"] == kind], size, _page_key(kind), marked)
        for kind, size in _SIZES.items()
    }
    runs = [each for kind in ("escalation", "commit") for each in groups[kind].shown if each["run"]]
    return {
        "total": len(items) - len(marked),
        "found": len(found),
        "search": search,
        "groups": groups,
        "left_open": {each["run"]: relook.left_open(each["run"], each["branch"]) for each in runs},
        "has_runs": bool(items or relook.browse(limit=1)),
    }


def _page_key(kind: str) -> str:
    return "start" if kind == "decision" else f"{kind}s"
