"""A k-d tree of points on the unit sphere, where the date line and the poles are nothing special.

Distances are squared chords, which order pairs as their great-circle distances do.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, part_of_loop
from workbench.engine.expressions.functions.geo import EARTH_RADIUS

LEAF_POINTS = 24
# Each split halves a side, and coordinates have 54 bits, so no tree is this deep.
DEEPEST = 256
# Rounding must not drop a point that is exactly at the radius. This is 13 nanometres.
SLACK = 2e-15
POINTS_A_TASK = 8192

# A point is x, y, z and its row. A box is the least of each, then the greatest.
ROW, HIGH = 3, 4
# A node is a stretch of the points and its first child. The second follows it; a leaf has 0.
START, STOP, CHILD = 0, 1, 2
TREE = "f8[:, ::1], i8[:, ::1], f8[:, ::1]"


class Tree(NamedTuple):
    points: np.ndarray
    nodes: np.ndarray
    boxes: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return self.points[:, ROW].astype(np.int64)


def squared_chord(metres: float) -> float:
    return (2 * math.sin(min(metres / EARTH_RADIUS, math.pi) / 2) + SLACK) ** 2


@part_of_loop
def to_metres(square: float) -> float:
    return 2 * EARTH_RADIUS * math.asin(min(math.sqrt(square) / 2, 1.0))


@part_of_loop
def to_point(points: np.ndarray, at: int, x: float, y: float, z: float) -> float:
    return (points[at, 0] - x) ** 2 + (points[at, 1] - y) ** 2 + (points[at, 2] - z) ** 2


@part_of_loop
def to_box(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    dx = max(boxes[node, 0] - x, x - boxes[node, HIGH], 0.0)
    dy = max(boxes[node, 1] - y, y - boxes[node, HIGH + 1], 0.0)
    dz = max(boxes[node, 2] - z, z - boxes[node, HIGH + 2], 0.0)
    return dx**2 + dy**2 + dz**2


@part_of_loop
def to_far_corner(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    dx = max(x - boxes[node, 0], boxes[node, HIGH] - x)
    dy = max(y - boxes[node, 1], boxes[node, HIGH + 1] - y)
    dz = max(z - boxes[node, 2], boxes[node, HIGH + 2] - z)
    return dx**2 + dy**2 + dz**2


@kernel("void(f8[::1], f8[::1], i8[::1], f8[:, ::1], i8, i8)")
def _place(
    lats: np.ndarray, lons: np.ndarray, rows: np.ndarray, points: np.ndarray, start: int, stop: int
) -> None:
    for at in range(start, stop):
        row = rows[at]
        # Both spellings of the date line, and all of a pole, must give the very same point.
        lat, lon = math.radians(lats[row]), math.radians(180.0 if lons[row] == -180 else lons[row])
        across = 0.0 if abs(lats[row]) == 90 else math.cos(lat)
        # Adding 1 drops the digits near zero that would make the tree deeper than DEEPEST.
        points[at, 0] = (across * math.cos(lon) + 1) - 1
        points[at, 1] = (across * math.sin(lon) + 1) - 1
        points[at, 2] = (math.sin(lat) + 1) - 1
        points[at, ROW] = row


@part_of_loop
def _measure(points: np.ndarray, start: int, stop: int, boxes: np.ndarray, node: int) -> None:
    x0 = y0 = z0 = row0 = np.inf
    x1 = y1 = z1 = row1 = -np.inf
    for at in range(start, stop):
        x, y, z, row = points[at, 0], points[at, 1], points[at, 2], points[at, ROW]
        x0, y0, z0, row0 = min(x0, x), min(y0, y), min(z0, z), min(row0, row)
        x1, y1, z1, row1 = max(x1, x), max(y1, y), max(z1, z), max(row1, row)
    for side, value in enumerate((x0, y0, z0, row0, x1, y1, z1, row1)):
        boxes[node, side] = value


@part_of_loop
def _partition(points: np.ndarray, start: int, stop: int, axis: int, cut: float) -> int:
    """Swaps every point, because a branch here would be mispredicted half of the time."""
    middle = start
    for at in range(start, stop):
        is_low = points[at, axis] <= cut
        for column in range(4):
            points[at, column], points[middle, column] = points[middle, column], points[at, column]
        middle += is_low
    return middle


@kernel(f"i8({TREE}, i8, i8, i8)")
def _grow(
    points: np.ndarray, nodes: np.ndarray, boxes: np.ndarray, root: int, free: int, leaf: int
) -> int:
    """Split a node down to leaves. New nodes are numbered from `free`; gives the next number."""
    stack = np.empty(DEEPEST, np.int64)
    stack[0], depth = root, 1
    while depth:
        depth -= 1
        node = stack[depth]
        start, stop = nodes[node, START], nodes[node, STOP]
        _measure(points, start, stop, boxes, node)
        nodes[node, CHILD] = 0
        if stop - start <= leaf:
            continue
        # Copies of one point are split by row, so that a search finds the first without the rest.
        axis, widest = ROW, 0.0
        for side in range(3):
            if boxes[node, HIGH + side] - boxes[node, side] > widest:
                axis, widest = side, boxes[node, HIGH + side] - boxes[node, side]
        low, high = boxes[node, axis], boxes[node, HIGH + axis]
        cut = (low + high) / 2
        middle = _partition(points, start, stop, axis, cut if cut < high else low)
        nodes[node, CHILD] = free
        nodes[free, START], nodes[free, STOP] = start, middle
        nodes[free + 1, START], nodes[free + 1, STOP] = middle, stop
        stack[depth], stack[depth + 1] = free + 1, free
        depth += 2
        free += 2
    return free


def build(lats: np.ndarray, lons: np.ndarray, leaf: int = LEAF_POINTS) -> Tree:
    """The tree of the rows that have a position. A child is numbered after its parent."""
    rows = np.flatnonzero(lats == lats)
    points = np.empty((len(rows), 4))
    place = functools.partial(_place, lats, lons, rows, points)
    threads.run_morsels("Indexing", threads.split(len(rows)), lambda _, *ends: place(*ends))
    # Room for the worst case. Pages that are never written cost nothing.
    nodes, boxes = np.empty((2 * len(rows) + 1, 3), np.int64), np.empty((2 * len(rows) + 1, 8))
    nodes[0] = 0, len(rows), 0
    used = _grow(points, nodes, boxes, 0, 1, leaf)
    return Tree(points, nodes[:used].copy(), boxes[:used].copy())


def for_stretches(stage: str, count: int, work: Callable[[int, int], object]) -> None:
    """Call `work(start, stop)` on the job's threads, in pieces short enough to interrupt."""
    starts = range(0, count, POINTS_A_TASK)
    tasks = [functools.partial(work, at, min(at + POINTS_A_TASK, count)) for at in starts]
    # A search costs as much as hundreds of the rows that `run_all` reckons in.
    threads.run_all(stage, tasks, threads.MORSEL_ROWS * len(tasks))
