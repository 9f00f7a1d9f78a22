"""Who may use the console: a browser on this machine that was given the token, on the console's own pages."""

import secrets

from flask import Flask, Response, abort, redirect, request, session
from werkzeug.wrappers import Response as Reply

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a browser sends a form with the Origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NAMES = ("127.0.0.1", "localhost")


def protect(app: Flask, token: str, port: int) -> None:
    app.secret_key = secrets.token_bytes(32)
    # Cookies are shared between ports, so two consoles need two names.
    app.config.update(  # pyright: ignore[reportUnknownMemberType]
        SESSION_COOKIE_NAME=f"relook-{port}", SESSION_COOKIE_SAMESITE="Lax", MAX_CONTENT_LENGTH=100_000
    )

    def admit() -> Reply | None:
        host = request.headers.get("Host", "")
        if host.partition(":")[0] not in _NAMES:
            abort(403, "The console answers only as 127.0.0.1 or localhost.")
        own = f"http://{host}"
        reads = request.method in ("GET", "HEAD")
        if request.headers.get("Origin", own if reads else None) != own:
            abort(403, "The console takes requests only from its own pages.")
        if reads and secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            session["admitted"] = True
            return redirect(own + request.path)
        if request.endpoint != "static" and not session.get("admitted"):
            abort(401, "Open the link that `relook serve` printed. It holds the token, which is new at each start.")
        return None

    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    app.before_request(admit)
    app.after_request(harden)
