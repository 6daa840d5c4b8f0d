"""Layered layout of boxes and edges, by the Graphviz inside pygraphviz.

Graphviz sees numbers and sizes only, never users' text. Lengths are in points, and y grows down.
"""

import json
import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from workbench.engine.process.models.bitsets import finishing_order

POINTS_PER_INCH = 72
MARGIN = 8.0
# Graphviz cannot be interrupted, and its time grows steeply with its load: the boxes, plus every
# layer that an edge crosses. Past the first limit it cuts corners, and past the second the boxes
# are put in plain layers, with straight edges.
CAREFUL_LOAD = 700
GRAPHVIZ_LOAD = 4_000
GRAPHVIZ_BOXES = 1_000  # it prints a warning about more
HASTY = "nslimit=0.5 nslimit1=2 mclimit=0.1 searchsize=10 remincross=false"

type Point = tuple[float, float]
type Size = tuple[float, float]
type Direction = Literal["down", "right"]

_graphviz_lock = threading.Lock()  # it keeps its state in globals


class Edge(NamedTuple):
    """A heavier edge is kept shorter and straighter. `label` is the room to leave for its text."""

    source: int
    target: int
    weight: int = 1
    label: Size | None = None


class Route(NamedTuple):
    """`points` are a start and then three for each cubic Bézier curve, from border to border."""

    points: list[Point]
    label: Point | None


@dataclass(frozen=True)
class Layout:
    """`centres` and `routes` are in the order of the boxes and edges."""

    width: float
    height: float
    centres: list[Point]
    routes: list[Route]


def lay_out(
    boxes: Sequence[Size],
    edges: Sequence[Edge],
    *,
    direction: Direction = "down",
    box_gap: float = 24,
    layer_gap: float = 36,
) -> Layout:
    """Place boxes, each a width and a height. Edges name them by position; put the start first.

    >>> layout = lay_out([(40, 20), (40, 20)], [Edge(0, 1)], direction="right")
    >>> layout.centres
    [(28.0, 18.0), (104.0, 18.0)]
    """
    layers = _layers(len(boxes), edges)
    load = len(boxes) + sum(abs(layers[edge.target] - layers[edge.source]) for edge in edges)
    if any(edge.label for edge in edges):
        load *= 2  # labels get layers of their own
    if not 0 < len(boxes) < GRAPHVIZ_BOXES or load > GRAPHVIZ_LOAD:
        return _plain_layout(boxes, edges, layers, direction, box_gap, layer_gap)
    settings = (
        f"rankdir={'TB' if direction == 'down' else 'LR'} nodesep={_inches(box_gap)} "
        f"ranksep={_inches(layer_gap)} {HASTY if load > CAREFUL_LOAD else ''}"
    )
    return _graphviz_layout(boxes, edges, settings)


def _layers(count: int, edges: Sequence[Edge]) -> list[int]:
    """The longest path to each box, leaving out the edges that close a cycle."""
    successors = [0] * count
    for edge in edges:
        successors[edge.source] |= 1 << edge.target
    order = finishing_order(successors, (1 << count) - 1)[::-1]
    position = {box: at for at, box in enumerate(order)}
    layers = [0] * count
    for edge in sorted(edges, key=lambda edge: position[edge.source]):
        if position[edge.source] < position[edge.target]:
            layers[edge.target] = max(layers[edge.target], layers[edge.source] + 1)
    return layers


def _inches(points: float) -> str:
    return f"{points / POINTS_PER_INCH:.5f}"


def _dot(boxes: Sequence[Size], edges: Sequence[Edge], settings: str) -> str:
    lines = [f"graph [{settings}]", 'node [shape=box fixedsize=true label=""]', "edge [dir=none]"]
    for number, (width, height) in enumerate(boxes):
        lines.append(f"{number} [width={_inches(width)} height={_inches(height)}]")
    for number, edge in enumerate(edges):
        label = ""
        if edge.label is not None:
            # An empty table reserves room without calling on any font.
            width, height = (max(1, math.ceil(side)) for side in edge.label)
            cell = f'<td fixedsize="true" width="{width}" height="{height}"></td>'
            label = f'label=<<table border="0" cellspacing="0" cellpadding="0"><tr>{cell}</tr>'
            label += "</table>>"
        lines.append(f"{edge.source} -> {edge.target} [id={number} weight={edge.weight} {label}]")
    return "digraph {\n" + "\n".join(lines) + "\n}"


def _graphviz_layout(boxes: Sequence[Size], edges: Sequence[Edge], settings: str) -> Layout:
    import pygraphviz

    with _graphviz_lock:
        graph = pygraphviz.AGraph(string=_dot(boxes, edges, settings))
        try:
            drawn = json.loads(graph.draw(format="json0", prog="dot"))
        finally:
            graph.close()
    left, bottom, right, top = map(float, drawn["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(","))
        return round(x - left + MARGIN, 2), round(top - y + MARGIN, 2)

    by_name = {int(node["name"]): point(node["pos"]) for node in drawn["objects"]}
    centres = [by_name[number] for number in range(len(boxes))]
    by_id = {int(edge["id"]): edge for edge in drawn.get("edges", [])}
    routes = []
    for number, edge in enumerate(edges):
        found = by_id[number]
        if "pos" in found:
            label = point(found["lp"]) if "lp" in found else None
            routes.append(Route([point(text) for text in found["pos"].split()], label))
        else:  # Graphviz found no way through
            routes.append(_straight_route(edge, boxes, centres))
    return Layout(right - left + 2 * MARGIN, top - bottom + 2 * MARGIN, centres, routes)


def _plain_layout(
    boxes: Sequence[Size],
    edges: Sequence[Edge],
    layers: list[int],
    direction: Direction,
    box_gap: float,
    layer_gap: float,
) -> Layout:
    along, across = (1, 0) if direction == "down" else (0, 1)
    members = defaultdict(list)
    for box, layer in enumerate(layers):
        members[layer].append(box)
    rows = [members[layer] for layer in sorted(members)]
    breadths = [sum(boxes[box][across] + box_gap for box in row) for row in rows]
    breadth = max(breadths, default=0) + 2 * MARGIN

    centres = [(0.0, 0.0)] * len(boxes)
    depth = MARGIN
    for row, row_breadth in zip(rows, breadths, strict=True):
        thickness = max(boxes[box][along] for box in row) + layer_gap
        offset = (breadth - row_breadth) / 2
        for box in row:
            room = boxes[box][across] + box_gap
            centre = (offset + room / 2, depth + thickness / 2)
            centres[box] = (centre[across], centre[along])
            offset += room
        depth += thickness
    size = (breadth, depth + MARGIN)
    routes = [_straight_route(edge, boxes, centres) for edge in edges]
    return Layout(size[across], size[along], centres, routes)


def _straight_route(edge: Edge, boxes: Sequence[Size], centres: list[Point]) -> Route:
    source, target = centres[edge.source], centres[edge.target]
    if edge.source == edge.target:
        x, y = source[0] + boxes[edge.source][0] / 2, source[1]
        points = [(x, y - 5), (x + 2 * MARGIN, y - 10), (x + 2 * MARGIN, y + 10), (x, y + 5)]
    else:
        start = _border(source, boxes[edge.source], target)
        end = _border(target, boxes[edge.target], source)
        points = [_between(start, end, third / 3) for third in range(4)]
    return Route(points, _between(points[1], points[2], 0.5) if edge.label else None)


def _border(centre: Point, size: Size, towards: Point) -> Point:
    """Where the line from a box's centre to a point leaves the box."""
    reach = max(abs(towards[axis] - centre[axis]) / max(size[axis] / 2, 1) for axis in (0, 1))
    return _between(centre, towards, 1 / max(reach, 1))


def _between(start: Point, end: Point, share: float) -> Point:
    x, y = (round(start[axis] + share * (end[axis] - start[axis]), 2) for axis in (0, 1))
    return x, y
