"""The analytics page: any topic of `stats`, shown by the types of its columns."""

from collections.abc import Mapping
from typing import Any

from ...engine.services import Services
from ..cli.output import Json
from ..cli.run_view import money
from . import charts
from .rendering import duration

_FILTERS = ("since", "type", "reviewer", "project")
_MOST_ROWS = 50
_WRITERS: dict[str, charts.Labeller] = {
    "count": "{:,.0f}".format,
    "number": lambda value: f"{value:,.2f}".rstrip("0").rstrip("."),
    "share": "{:.0%}".format,
    "rate": "{:.0%}".format,
    "seconds": duration,
    "cost": money,
}


def topic_values(relook: Services, topic: str, query: Mapping[str, str]) -> Json:
    filters = {name: query[name] for name in _FILTERS if query.get(name)}
    result = relook.stats(topic, **filters)
    tables = [
        {**table, "picture": charts.of_table(table, _WRITERS.__getitem__), "shown": table["rows"][:_MOST_ROWS]}
        for table in result["tables"]
        if table["rows"]
    ]
    return {
        "result": result,
        "tables": tables,
        "topics": relook.stats_topics(),
        "filters": filters,
        "written": _cell_text,
    }


def _cell_text(kind: str, cell: Any) -> str:
    if kind == "cost" and cell:
        unknown = cell["value"] is None
        return "unknown" if unknown else ("≥ " if cell["unpriced_calls"] else "") + money(cell["value"])
    value = cell["value"] if kind == "rate" and cell else cell
    return "–" if value is None else _WRITERS.get(kind, str)(value)
