"""The console's server, on loopback."""

import logging
import secrets
import signal
import socket
from collections.abc import Callable

from flask import Flask
from waitress.server import create_server

from ...engine import RelookError
from ...engine.console import ConsoleServices
from . import actions, pages
from .continuing import Continuations, Location
from .guard import protect
from .visit import Console, install

_HOST, _USUAL_PORT = "127.0.0.1", 7413


def serve(location: Location, port: int | None, announce: Callable[[str], None]) -> list[str]:
    """Serve until Ctrl-C, and return the continued runs that were cut short by it."""
    listener = _listen(port)
    token = secrets.token_urlsafe(24)
    port = listener.getsockname()[1]
    assert port
    ConsoleServices.preload()
    app = Flask(__name__)
    continuations = Continuations(location)
    protect(app, token, port)
    install(app, Console(location, continuations))
    app.register_blueprint(pages.routes)
    app.register_blueprint(actions.routes)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(app, sockets=[listener], threads=8, ident="relook")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        announce(f"http://{_HOST}:{port}/?token={token}")
        server.run()
    finally:
        stopped = continuations.stop()
    return stopped


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = str(error.strerror).partition(" (")[0].lower()
        raise RelookError("port_unusable", f"port {port} cannot be used: {cause}. Name another with --port.") from error
