"""Every event type by its stored name. Nothing in a store is ever used as an import path."""

from . import ledger, loop, run
from .base import Event

MODULES = (run, loop, ledger)
EVENT_TYPES = Event.by_name
