"""What the operator can do. Each action answers with the page to go back to, and a notice on it."""

import re
from typing import Literal

from flask import Blueprint, flash, g, redirect, request, url_for
from werkzeug.wrappers import Response

from ...engine import RelookError
from .visit import console, engine

routes = Blueprint("actions", __name__)
_MARKS: dict[str, Literal["good", "bad"] | None] = {"good": "good", "bad": "bad", "": None}
_OWN_PATH = re.compile(r"/(\w[\w./-]*)?", re.ASCII)
# Notices travel in the cookie, which a browser drops above 4 kB.
_LONGEST_NOTICE = 600


@routes.post("/mark")
def mark() -> Response:
    if (given := request.form.get("mark", "")) not in _MARKS:
        raise RelookError("usage", "mark it good or bad, or give feedback.")
    result = engine().mark(request.form["decision"], _MARKS[given], feedback=request.form.get("feedback", ""))
    text = f"Marked {result['id']} {result['mark']}." if given else f"Saved your feedback on {result['id']}."
    if (reviewer := result["reviewer"]) and (was := result.get("was")) != reviewer["trust_level"]:
        text += f" {reviewer['name']} moves from {was} to {reviewer['trust_level']}."
    return _back("good", text)


@routes.post("/promote")
def promote() -> Response:
    form = request.form
    reviewer = engine().reviewer_promote(form["reviewer"], force="force" in form, reason=form.get("reason", ""))
    return _back("good", f"{reviewer['name']} is now at {reviewer['trust_level']}.")


@routes.post("/resolve")
def resolve() -> Response:
    run, action, reason = request.form["run"], request.form["action"], request.form.get("reason", "")
    if action in ("accept", "abort"):
        result = engine().resolve(run, action, reason=reason)
        return _back("good", f"Run {result['run']} is {result['state']}.")
    more = request.form.get("more", 0, type=int)
    if action != "continue" or not 1 <= more <= 1000:
        raise RelookError("usage", "resolve with continue (by 1 to 1000), accept or abort.")
    console().continuations.start(engine(), run, more, reason)
    return _back("good", f"Run {run} goes on.", url_for("pages.run", name=run))


@routes.errorhandler(RelookError)
def refused(error: RelookError) -> Response:
    return _back("bad", error.message)


def _back(tone: str, text: str, to: str | None = None) -> Response:
    for kind, notice in [(tone, text), *(("warn", warning) for warning in g.get("warnings", [])[:2])]:
        flash(notice[:_LONGEST_NOTICE], kind)
    origin = request.form.get("back", "")
    return redirect(to or (origin if _OWN_PATH.fullmatch(origin) else "/"), 303)
