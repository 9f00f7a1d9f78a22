"""Where a machine's states and transitions are drawn: the working states in one column, the outcomes in another."""

from dataclasses import dataclass

from ..cli.output import Json

BOX, HEIGHT, _ROW = 116, 26, 42
_LEFT, _RIGHT, _MARGIN = 48, 226, 6
WIDTH = _RIGHT + BOX + 30


@dataclass(frozen=True)
class Box:
    name: str
    x: int
    y: float  # The middle of the box, where x is its left edge.


def lay_out(machine: Json) -> Json:
    working = [state["name"] for state in machine["states"] if not state["outcome"]]
    outcomes = [state["name"] for state in machine["states"] if state["outcome"]]
    span = _ROW * (max(len(working), len(outcomes)) - 1)
    top = _MARGIN + HEIGHT / 2
    boxes = {name: Box(name, _LEFT, top + row * _ROW) for row, name in enumerate(working)}
    boxes |= {name: Box(name, _RIGHT, top + span - row * _ROW) for row, name in enumerate(reversed(outcomes))}
    arrows = [{**move, "path": _path(boxes[move["from"]], boxes[move["to"]])} for move in machine["transitions"]]
    size = {"width": WIDTH, "height": span + 2 * top, "box_width": BOX, "box_height": HEIGHT}
    return {**size, "boxes": list(boxes.values()), "arrows": arrows}


def _path(source: Box, target: Box) -> str:
    rows = round((target.y - source.y) / _ROW)
    if source.x != target.x:
        start, end = (source.x + BOX, target.x) if source.x < target.x else (source.x, target.x + BOX)
        # The way back runs a little lower, so that it does not cover the way there.
        lane, middle = (-3 if start < end else 5), (start + end) / 2
        return (
            f"M{start} {source.y + lane}C{middle} {source.y + lane} {middle} {target.y + lane} {end} {target.y + lane}"
        )
    if rows == 1:
        return f"M{source.x + BOX / 2} {source.y + HEIGHT / 2}V{target.y - HEIGHT / 2}"
    reach = min(16 + 8 * abs(rows), 58)
    edge, bend = (_LEFT, _LEFT - reach) if source.x == _LEFT else (_RIGHT + BOX, _RIGHT + BOX + min(reach, 36))
    return f"M{edge} {source.y + 4}C{bend} {source.y + 4} {bend} {target.y - 4} {edge} {target.y - 4}"
