"""Petri nets and BPMN diagrams, with a log's deviations drawn on them."""

import dataclasses
import math
from collections import defaultdict
from typing import TYPE_CHECKING

from workbench.engine.process.drawing.scene import (
    BLUE,
    GREEN,
    ORANGE,
    RED,
    Key,
    Link,
    Scene,
    Shape,
    activity_box,
)
from workbench.engine.process.layout import Direction, Edge, Layout, Point, Route, lay_out
from workbench.engine.process.models.bpmn import GATEWAYS, Bpmn
from workbench.engine.process.models.net import PetriNet

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance

NAME_WIDTH = 165
PLACE, TERMINAL, SILENT, GATEWAY = (14, 14), (22, 22), (10, 10), (24, 24)
# A model runs from left to right unless it would be much larger in this frame when run down.
FRAME, MUCH_LARGER, MOST_SHAPES_TRIED_TWICE = (820, 700), 1.2, 300
DEVIATIONS = {"skipped": "skipped", "extra": "extra", "forced": "out of order"}


class _Deviations:
    """Gives the shapes of activities and places, marked with what went wrong there."""

    def __init__(self, conformance: Conformance | None) -> None:
        self._cases: dict[str, dict[str, int]] = defaultdict(dict)
        self._tokens: list[dict[str, int]] = []
        self.legend: list[Key] = []
        if conformance is None:
            return
        for row in conformance.deviations.to_list():
            self._cases[row["activity"]][row["kind"]] = row["cases"]
        missed = "skipped" if conformance.method == "align" else "out of order"
        self.legend = [
            Key("Cases in which an activity is"),
            Key(f"mostly {missed}", RED),
            Key("mostly extra", ORANGE),
            Key("always as modelled", BLUE),
        ]
        if conformance.method == "replay":
            self._tokens = conformance.places.to_list()

    def activity(self, name: str) -> Shape:
        kinds = self._cases.get(name, {})
        notes = tuple(f"{DEVIATIONS[kind]} in {cases:,}" for kind, cases in kinds.items())
        shape = activity_box(name, widest=NAME_WIDTH, notes=notes)
        if not kinds:
            return dataclasses.replace(shape, colour=BLUE, heat=0.1)
        kind, cases = next(iter(kinds.items()))  # the deviations come commonest first
        most = max(max(each.values()) for each in self._cases.values())
        colour = ORANGE if kind == "extra" else RED
        return dataclasses.replace(shape, colour=colour, heat=math.sqrt(cases / most))

    def place(self, net: PetriNet, place: int) -> Shape:
        shape = Shape("place", PLACE, title=net.places[place])
        if tokens := net.initial[place] or net.final[place]:
            value = str(tokens) if tokens > 1 else ""
            shape = dataclasses.replace(shape, kind="end", size=TERMINAL, value=value)
        if net.initial[place]:
            shape = dataclasses.replace(shape, kind="start", colour=GREEN, heat=0.3)
        if self._tokens and (row := self._tokens[place])["missing"] + row["remaining"]:
            title = f"Tokens missing: {row['missing']:,}, left behind: {row['remaining']:,}"
            shape = dataclasses.replace(shape, colour=RED, heat=1, title=title)
        return shape


def net_scene(net: PetriNet, conformance: Conformance | None = None) -> Scene:
    deviations = _Deviations(conformance)
    # The layout wants the start first.
    places = sorted(range(len(net.places)), key=lambda place: not net.initial[place])
    box_of = {place: box for box, place in enumerate(places)}
    shapes = [deviations.place(net, place) for place in places]
    arcs = []
    for box, (_, label, takes, gives) in enumerate(net.transitions, len(shapes)):
        silent = Shape("silent", SILENT, title="A silent step")
        shapes.append(silent if label is None else deviations.activity(label))
        arcs += [(box_of[place], box, tokens) for place, tokens in takes]
        arcs += [(box, box_of[place], tokens) for place, tokens in gives]
    links = [(source, target, str(tokens) if tokens > 1 else "") for source, target, tokens in arcs]
    return _scene("Petri net", shapes, links, deviations.legend)


def bpmn_scene(diagram: Bpmn, conformance: Conformance | None = None) -> Scene:
    deviations = _Deviations(conformance)
    shapes = []
    for _, kind, label in diagram.nodes:
        if kind == "task":
            shapes.append(deviations.activity(label or ""))
        else:
            size = GATEWAY if kind in GATEWAYS else TERMINAL
            shape = Shape(kind, size, title=label or kind.capitalize())
            shapes.append(dataclasses.replace(shape, colour=GREEN) if kind == "start" else shape)
    box_of = {node.id: box for box, node in enumerate(diagram.nodes)}
    links = [(box_of[flow.source], box_of[flow.target], "") for flow in diagram.flows]
    return _scene("BPMN diagram", shapes, links, deviations.legend)


def _scene(
    title: str, shapes: list[Shape], arcs: list[tuple[int, int, str]], legend: list[Key]
) -> Scene:
    edges = [Edge(start, end, label=(20, 11) if text else None) for start, end, text in arcs]
    layout = _best_layout(shapes, edges)
    placed = [
        dataclasses.replace(shape, centre=centre)
        for shape, centre in zip(shapes, layout.centres, strict=True)
    ]
    links = []
    for (source, target, text), (points, label) in zip(arcs, layout.routes, strict=True):
        first, last = _touch(placed[source], points[0]), _touch(placed[target], points[-1])
        links.append(Link(Route([first, *points[1:-1], last], label), text=text))
    return Scene(title, (layout.width, layout.height), placed, links, legend)


def _best_layout(shapes: list[Shape], edges: list[Edge]) -> Layout:
    def towards(direction: Direction) -> Layout:
        sizes = [shape.size for shape in shapes]
        return lay_out(sizes, edges, direction=direction, box_gap=18, layer_gap=17)

    def scale(layout: Layout) -> float:
        return min(1, FRAME[0] / layout.width, FRAME[1] / layout.height)

    across = towards("right")
    if len(shapes) > MOST_SHAPES_TRIED_TWICE or scale(across) * MUCH_LARGER >= 1:
        return across
    down = towards("down")
    return down if scale(down) > MUCH_LARGER * scale(across) else across


def _touch(shape: Shape, point: Point) -> Point:
    """Edges are laid out to a box, which a circle or a diamond does not fill."""
    if shape.kind in ("activity", "silent"):
        return point
    offset = complex(*point) - complex(*shape.centre)
    distance = abs(offset.real) + abs(offset.imag) if shape.kind in GATEWAYS else abs(offset)
    moved = complex(*shape.centre) + offset * shape.size[0] / 2 / max(distance, 1)
    return moved.real, moved.imag
