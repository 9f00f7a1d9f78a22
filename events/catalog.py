"""Every event type by its stored name. Nothing in a store is ever used as an import path."""

from . import archive, chunk, committee, debt, ledger, loop, reviewer, run
from .base import Event

MODULES = (run, loop, ledger, chunk, reviewer, committee, debt, archive)
EVENT_TYPES = Event.by_name
