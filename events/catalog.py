"""Every event type by its stored name. Nothing in a store is ever used as an import path."""

from . import archive, chunk, committee, debt, evolution, issues, learning, ledger, loop, reviewer, run
from .base import Event

MODULES = (run, issues, loop, ledger, chunk, reviewer, committee, debt, learning, archive, evolution)
EVENT_TYPES = {name: event for name, event in Event.by_name.items() if event.__module__.startswith(str(__package__))}
