"""What a chart draws, and what it says that it leaves out."""

from relook.engine.analytics.tables import Column, bars, cost, rate, table
from relook.interfaces.web import charts


def drawn(columns, rows, *y):
    return charts.of_table(table("it", "It", columns, rows, bars(columns[0].name, *y)), lambda _: str)


def test_every_day_is_drawn_and_a_ranking_says_where_it_stops():
    rows = [(f"2026-01-{day:02}", day) for day in range(1, 31)]
    days, files = (drawn([Column(name, "text"), Column("runs")], rows, "runs") for name in ("period", "file"))
    assert ("2026-01-30" in days.svg, days.note) == (True, "")
    assert ("2026-01-13" in files.svg, files.note) == (False, "The first 12 of 30 rows are drawn.")


def test_a_sample_of_one_has_no_interval():
    columns = [Column("type", "text"), Column("passed", "rate")]
    pictures = [drawn(columns, [("a", rate(1, count)), ("b", rate(0, 1))], "passed").svg for count in (1, 2)]
    assert ['class="ci"' in svg for svg in pictures] == [False, True]


def test_only_an_unknown_cost_is_called_unknown():
    columns = [Column("persona", "text"), Column("cost", "cost"), Column("each", "cost")]
    rows = [("idle", cost(7, 0), cost(7, 0, 0)), ("unpriced", cost(None, 3), cost(None, 3, 1))]
    svg = drawn(columns, rows, "cost", "each").svg
    assert ("idle (unknown)" in svg, "unpriced (unknown)" in svg) == (False, True)
