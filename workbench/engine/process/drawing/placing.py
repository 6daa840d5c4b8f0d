"""Placing a map. Graphviz lays out its main paths, and the others are drawn around the boxes.

So adding a path moves nothing, and costs a fraction of a millisecond.
"""

from collections.abc import Sequence

import numpy as np

from workbench.engine.process.layout import Edge, Layout, Point, Route, Size, lay_out
from workbench.engine.process.models.bitsets import reachable

LABEL = (46, 11)
LOOP = 26
# Past this many boxes the map is a tangle whatever we do, and labels slow Graphviz down.
MOST_BOXES_WITH_CARE = 62
WIDE, MOST_BOXES_TRIED_TWICE = 900, 32
BENDS = (20, 45, 75, 110, 160, 220, 300)
CLEARANCE = 5
_SHARES = np.linspace(0, 1, 41)[:, None]
_BEZIER = np.hstack([(1, 3, 3, 1)[k] * _SHARES**k * (1 - _SHARES) ** (3 - k) for k in range(4)])
_MIDDLE_FIRST = sorted(range(6, 35), key=lambda sample: abs(sample - 20))


class Placement:
    """The first box is the start and the last the end. Earlier edges are sooner to point down."""

    def __init__(self, boxes: Sequence[Size], edges: Sequence[Edge]) -> None:
        self._careful = len(boxes) <= MOST_BOXES_WITH_CARE
        label = LABEL if self._careful else None
        downward = [edge._replace(label=label) for edge in _downward(len(boxes), edges)]
        # Unseen edges hold the end below everything else.
        sources = {edge.source for edge in downward if edge.source != edge.target}
        end = len(boxes) - 1
        holders = [Edge(box, end, 0) for box in range(end) if box not in sources]
        layout = _narrow_layout(boxes, downward + holders, layer_gap=16 if label else 40)
        self.size, self.centres = (layout.width, layout.height), layout.centres
        self._centres, self._halves = np.array(layout.centres), np.array(boxes) / 2
        self._labels = np.empty((0, 2))
        self._routes: dict[tuple[int, int], Route] = {}
        for edge, laid, (points, middle) in zip(edges, downward, layout.routes, strict=False):
            if edge.source == edge.target:  # Graphviz's loops are too tight for a thick line
                loop = self._loop(edge.source).tolist()
                points = [(x, y) for x, y in loop]
                middle = loop[0][0] + LOOP + LABEL[0] / 2, self.centres[edge.source][1]
            points = points if laid.source == edge.source else points[::-1]
            across, down = points[len(points) // 2]
            route = Route(points, self._take(middle or (across + LABEL[0] / 2, down - LABEL[1])))
            self._routes[edge.source, edge.target] = route

    def route(self, source: int, target: int) -> Route:
        if (source, target) not in self._routes:
            curve = self._loop(source) if source == target else self._curve(source, target)
            points = [(x, y) for x, y in curve.tolist()]
            self._routes[source, target] = Route(points, self._free_label(_BEZIER @ curve))
        return self._routes[source, target]

    def _take(self, middle: Point) -> Point:
        """Reserve room for a label, and give the point where its text begins."""
        self._labels = np.vstack([self._labels, middle])
        return middle[0] - LABEL[0] / 2 + 7, middle[1]

    def _free_label(self, samples: np.ndarray) -> Point | None:
        if not self._careful:
            return None
        middles = samples[_MIDDLE_FIRST] + (LABEL[0] / 2 - 2, 0)
        taken = _inside(middles, self._centres, self._halves + np.divide(LABEL, 2))
        taken |= _inside(middles, self._labels, np.array(LABEL))
        return None if taken.all() else self._take(tuple(middles[taken.argmin()].tolist()))

    def _loop(self, box: int) -> np.ndarray:
        side = self._centres[box] + (self._halves[box, 0], 0)
        return side + np.array([(0, -8), (LOOP + 8, -24), (LOOP + 8, 24), (0, 8)])

    def _curve(self, source: int, target: int) -> np.ndarray:
        """Of a fan of curves, the one that passes under boxes least, and then bends least."""
        start, end = self._centres[source], self._centres[target]
        along = end - start
        across = np.array([-along[1], along[0]]) / (np.hypot(*along) or 1)
        sizes = BENDS if self._careful else BENDS[:1]
        # Bending to its own left first keeps a path apart from the one that comes back.
        bends = np.array([sign * size for size in sizes for sign in (1, -1)])[:, None] * across
        first, second = start + 0.2 * along + bends, start + 0.8 * along + bends
        ends = self._border(source, first), self._border(target, second)
        curves = np.stack([ends[0], first, second, ends[1]], axis=1)
        if not self._careful:
            return curves[0]
        samples = (_BEZIER @ curves)[:, 2:-2]
        hidden = _inside(samples, self._centres, self._halves + CLEARANCE).sum(axis=1)
        return curves[np.argmin(hidden + np.hypot(*bends.T) / 45)]

    def _border(self, box: int, towards: np.ndarray) -> np.ndarray:
        offsets = towards - self._centres[box]
        reach = np.abs(offsets / self._halves[box]).max(axis=1, keepdims=True)
        return self._centres[box] + offsets / np.maximum(reach, 1e-9)


def _narrow_layout(boxes: Sequence[Size], edges: list[Edge], *, layer_gap: float) -> Layout:
    """Weights keep the main flow straight, but can push its branches far apart."""
    layout = lay_out(boxes, edges, box_gap=14, layer_gap=layer_gap)
    if layout.width <= WIDE or len(boxes) > MOST_BOXES_TRIED_TWICE:
        return layout
    even = [edge._replace(weight=min(edge.weight, 1)) for edge in edges]
    other = lay_out(boxes, even, box_gap=14, layer_gap=layer_gap)
    return min(layout, other, key=lambda it: it.width)


def _inside(points: np.ndarray, centres: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Whether each point lies in any of the boxes."""
    across, down = (
        np.abs(points[..., axis, None] - centres[:, axis]) < halves[..., axis] for axis in (0, 1)
    )
    return (across & down).any(axis=-1)


def _downward(boxes: int, edges: Sequence[Edge]) -> list[Edge]:
    """Turn round each edge that would close a cycle. Graphviz would choose regardless of weight."""
    successors, turned = [0] * boxes, []
    for edge in edges:
        source, target = edge.source, edge.target
        if reachable(successors, 1 << target, (1 << boxes) - 1) >> source & 1:
            source, target = target, source
        successors[source] |= 1 << target
        turned.append(edge._replace(source=source, target=target))
    return turned
