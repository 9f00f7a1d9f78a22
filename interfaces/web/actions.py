"""What the operator can do. Each form names the `version` that its page showed.

The page's script gets the notices as JSON. A plain form is sent back to its page, with the notices on it.
"""

import re
from typing import Literal

from flask import Blueprint, flash, g, jsonify, redirect, request, url_for
from werkzeug.wrappers import Response

from ...engine import RelookError
from ..cli.output import Json
from ..cli.reviewer import move_grounds
from .continuing import ContinueRequest
from .rendering import render
from .visit import console, engine
from .wording import page_message

routes = Blueprint("actions", __name__)
_MARKS: dict[str, Literal["good", "bad"] | None] = {"good": "good", "bad": "bad", "": None}
_OWN_PATH = re.compile(r"/(\w[\w./-]*)?", re.ASCII)
# Notices travel in the cookie, which a browser drops above 4 kB.
_LONGEST_NOTICE = 600


@routes.post("/mark")
def mark() -> Response:
    form = request.form
    given, feedback, clear = form.get("mark", ""), form.get("feedback", ""), "clear" in form
    if given not in _MARKS or not (given or feedback.strip() or clear):
        raise RelookError("usage", "mark it good or bad, or give feedback.")
    result = engine().mark(form["decision"], _MARKS[given], feedback=feedback, clear=clear, if_version=_seen())
    name = form.get("name") or result["id"]
    if result["mark"] == result["previous"]["mark"]:
        text = f"Saved your feedback on {name}." if result["feedback"] else f"{name} has no feedback."
    else:
        text = f"Marked {name} {result['mark']}." if result["mark"] else f"Took back the mark on {name}."
    for move in result.get("moves", ()):
        text += f" Its reviewer moves from {move['from']} to {move['to']}, since {move_grounds(move)}."
    return _answer("good", text, marked={**result, "name": name})


@routes.post("/promote")
def promote() -> Response:
    form = request.form
    reason = form.get("reason", "")
    reviewer = engine().reviewer_promote(form["reviewer"], force="force" in form, reason=reason, if_version=_seen())
    return _answer("good", f"{reviewer['name']} is now at {reviewer['trust_level']}.")


@routes.post("/resolve")
def resolve() -> Response:
    run, action, reason = request.form["run"], request.form["action"], request.form.get("reason", "")
    if action in ("accept", "abort"):
        result = engine().resolve(run, action, reason=reason, if_version=_seen())
        return _answer("good", f"Run {result['run']} is {result['state']}.")
    more = request.form.get("more", 0, type=int)
    if action != "continue" or not 1 <= more <= 1000:
        raise RelookError("usage", "continue by 1 to 1000 iterations, accept or abort.")
    return _go_on(ContinueRequest(run, _seen(), more, reason))


@routes.post("/resume")
def resume() -> Response:
    return _go_on(ContinueRequest(request.form["run"], _seen()))


@routes.post("/reply")
def reply() -> Response:
    form = request.form
    issue = engine().reply(form["issue"], form.get("text", ""), folder=form.get("folder"), if_version=_seen())
    return _answer("good", f"Replied to {issue['id']}. Its next reviewer and fixer will read that.")


@routes.post("/dismiss")
def dismiss() -> Response:
    form = request.form
    issue = engine().dismiss(form["issue"], reason=form.get("text", ""), folder=form.get("folder"), if_version=_seen())
    return _answer("good", f"Dismissed {issue['id']}.")


@routes.post("/confirm")
def confirm() -> Response:
    form = request.form
    escape = engine().confirm(form["fix"], commit=form.get("commit"), reason=form.get("reason", ""), if_version=_seen())
    return _answer("good", f"Confirmed the escape {escape['fix'][:12]}.")


@routes.post("/reject")
def reject() -> Response:
    escape = engine().reject(request.form["fix"], reason=request.form.get("reason", ""), if_version=_seen())
    return _answer("good", f"Rejected the escape {escape['fix'][:12]}.")


@routes.post("/overrule")
def overrule() -> Response:
    form = request.form
    if (ruling := form["ruling"]) not in ("caught", "missed", "excluded"):
        raise RelookError("usage", "rule that a case is caught, missed or excluded.")
    personas, reason = form.getlist("persona"), form.get("reason", "")
    engine().overrule(form["case"], ruling, personas=personas, reason=reason, if_version=_seen())
    return _answer("good", f"The case now counts as {ruling}.")


@routes.errorhandler(RelookError)
def refused(error: RelookError) -> Response:
    return _answer("bad", page_message(error))


def _seen() -> str | None:
    return request.form.get("version")


def _go_on(asked: ContinueRequest) -> Response:
    console().continuations.start(engine(), asked)
    return _answer("good", f"Run {asked.run} goes on.", url_for("pages.run", name=asked.run))


def _answer(tone: str, text: str, to: str | None = None, marked: Json | None = None) -> Response:
    notices = [(tone, text), *(("warn", warning) for warning in [*dict.fromkeys(g.get("warnings", ()))][-2:])]
    is_script = request.accept_mimetypes.best == "application/json"
    if to or not is_script:
        for kind, notice in notices:
            flash(notice[:_LONGEST_NOTICE], kind)
    if is_script:
        html = render("notices.html", notices=notices, marked=marked)
        return jsonify(done=tone == "good", notices=html, to=to, version=marked and marked["version"])
    origin = request.form.get("back", "")
    return redirect(to or (origin if _OWN_PATH.fullmatch(origin) else "/"), 303)
