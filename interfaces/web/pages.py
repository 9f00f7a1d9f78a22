"""The pages. None of them decides anything."""

from flask import Blueprint, Response, abort, request

from ..cli.output import harmless
from . import analytics, charts
from .run_page import run_values
from .visit import console, engine, page

routes = Blueprint("pages", __name__)
_PAGE = 40
_INBOX_PAGE = 20
_INBOX_ITEMS = ("escalation", "commit", "promotion", "decision")
_STATES = ("running", "needs_operator", "changes_needed", "passed", "accepted", "failed", "aborted")


@routes.get("/")
def inbox() -> str:
    items = engine().inbox_summary(console().seen)["inbox"]
    groups = {kind: [it for it in items if it["item"] == kind] for kind in _INBOX_ITEMS}
    longest = max(map(len, groups.values()))
    start = max(0, min(request.args.get("start", 0, type=int), longest - 1))
    return page(
        "inbox.html",
        total=len(items),
        counts={kind: len(group) for kind, group in groups.items()},
        shown={kind: group[start : start + _INBOX_PAGE] for kind, group in groups.items()},
        start=start,
        later=start + _INBOX_PAGE if start + _INBOX_PAGE < longest else None,
        has_runs=bool(items or engine().browse(limit=1)),
    )


@routes.get("/runs")
def runs() -> str:
    kind, state, before = (request.args.get(name) or None for name in ("kind", "state", "before"))
    found = engine().browse(kind=kind, state=state, before=before, limit=_PAGE + 1)
    older = found[_PAGE - 1]["run"] if len(found) > _PAGE else None
    choices = {"kinds": engine().kinds(), "states": _STATES}
    return page("runs.html", runs=found[:_PAGE], older=older, kind=kind, state=state, before=before, **choices)


@routes.get("/runs/<name>")
def run(name: str) -> str:
    values = run_values(engine(), name, request.args.get("at", type=int))
    problem = console().continuations.problem(values["run"]["run"])
    return page("run.html", problem=problem, **values)


@routes.get("/runs/<name>/pulse")
def pulse(name: str) -> dict[str, object]:
    """Return a value that changes whenever the run's page would."""
    version = sum(1 for _ in engine().events(name))
    return {"version": version, "stopped": bool(console().continuations.problem(name))}


@routes.get("/texts/<digest>")
def text(digest: str) -> Response:
    return Response(harmless(engine().blob(digest).decode(errors="replace")), mimetype="text/plain")


@routes.get("/reviewers")
def reviewers() -> str:
    return page("reviewers.html", reviewers=engine().inbox_summary(console().seen)["reviewers"])


@routes.get("/reviewers/<name>")
def reviewer(name: str) -> str:
    # Asking for `baseline` would create it, and following a link must not.
    if all(each["name"] != name for each in engine().inbox_summary(console().seen)["reviewers"]):
        abort(404, f"There is no reviewer {name!r}.")
    shown = engine().reviewer_show(name)
    return page("reviewer.html", reviewer=shown, chart=charts.trust_curve(shown), latest=_PAGE)


@routes.get("/analytics")
@routes.get("/analytics/<topic>")
def stats(topic: str = "overview") -> str:
    return page("analytics.html", **analytics.topic_values(engine(), topic, request.args))


@routes.get("/debt")
def debt() -> str:
    return page("debt.html", ledger=engine().debt_list(everything=True), most=5 * _PAGE)
