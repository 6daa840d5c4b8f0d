"""Which of many plane shapes covers each of many points.

A grid lists the polygons that may cover a point, and each polygon's edges are sorted into
horizontal strips, so a ray from the point meets only a few. GEOS decides what rounding cannot.
"""

import functools
import math
from typing import Any

import numpy as np
import shapely

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel, part_of_loop
from workbench.engine.columns.offsets import offsets_of

OUTSIDE, UNSURE = -1, -2
ROUNDING = 1e-15
CELLS_A_POLYGON = 64


@part_of_loop
def _slot(value: float, low: float, high: float, count: int) -> int:
    return min(int((value - low) / (high - low) * count), count - 1)


def _slots(values: np.ndarray, low: Any, high: Any, count: Any) -> np.ndarray:
    """The same as `_slot`, to the last digit."""
    return np.minimum(((values - low) / (high - low) * count).astype(np.int64), count - 1)


@part_of_loop
def _is_beyond(boxes: np.ndarray, at: int, x: float, y: float) -> bool:
    return not (boxes[at, 0] <= x <= boxes[at, 2] and boxes[at, 1] <= y <= boxes[at, 3])


@kernel(
    "void(f8[:, ::1], i8, i8[::1], i8[::1], i8[::1], i8[::1], i8[::1], f8[:, ::1],"
    " Array(f8, 1, 'A', readonly=True), Array(f8, 1, 'A', readonly=True), i8[::1], i8, i8)"
)
def _locate(
    boxes: np.ndarray,
    side: int,
    cell_offsets: np.ndarray,
    cell_polygons: np.ndarray,
    owners: np.ndarray,
    first_strips: np.ndarray,
    strip_offsets: np.ndarray,
    edges: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    found: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """The last of `boxes` is that of the grid."""
    for point in range(start, stop):
        x, y = xs[point], ys[point]
        if _is_beyond(boxes, -1, x, y):
            continue
        cell = _slot(y, boxes[-1, 1], boxes[-1, 3], side) * side
        cell += _slot(x, boxes[-1, 0], boxes[-1, 2], side)
        for entry in range(cell_offsets[cell], cell_offsets[cell + 1]):
            polygon = cell_polygons[entry]
            if _is_beyond(boxes, polygon, x, y):
                continue
            strips = first_strips[polygon + 1] - first_strips[polygon]
            strip = first_strips[polygon] + _slot(y, boxes[polygon, 1], boxes[polygon, 3], strips)
            inside = unsure = False
            for edge in range(strip_offsets[strip], strip_offsets[strip + 1]):
                x0, y0 = edges[edge, 0] - x, edges[edge, 1] - y
                x1, y1 = edges[edge, 2] - x, edges[edge, 3] - y
                turn = x0 * y1 - x1 * y0
                inside ^= ((y0 > 0) != (y1 > 0)) & ((turn > 0) == (y1 > 0))
                unsure |= (abs(turn) <= ROUNDING * abs(x0 * y1)) & (y0 * y1 <= 0)
            if inside or unsure:
                found[point] = UNSURE if unsure else owners[polygon]
                break


def _spread(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these lengths, each element's run and its place in it."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - offsets_of(lengths)[runs]


def _grouped(keys: np.ndarray, values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    return offsets_of(np.bincount(keys, minlength=count)), values[np.argsort(keys, kind="stable")]


def _grid(boxes: np.ndarray, whole: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    side = 4 * math.isqrt(len(boxes))
    while True:
        lows, highs = (_slots(ends, whole[:2], whole[2:], side) for ends in np.hsplit(boxes, 2))
        widths, heights = (highs - lows + 1).T
        if (widths * heights).sum() <= CELLS_A_POLYGON * len(boxes):
            break
        side //= 2
    polygons, places = _spread(widths * heights)
    up, across = np.divmod(places, widths[polygons])
    cells = (lows[polygons, 1] + up) * side + lows[polygons, 0] + across
    return side, *_grouped(cells, polygons, side * side)


def edges_of(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's x0, y0, x1 and y1, and the number of its polygon."""
    rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    starts = np.flatnonzero(ring[1:] == ring[:-1])
    return np.hstack([corners[starts], corners[starts + 1]]), polygon_of_ring[ring[starts]]


def into_strips(
    edges: np.ndarray, polygon: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each polygon's first strip, where each strip's edges start, and those edges."""
    # As many strips as put an edge into three of them on average.
    climbs = np.bincount(polygon, np.abs(edges[:, 3] - edges[:, 1]))
    counts = (2 * np.bincount(polygon) * (boxes[:, 3] - boxes[:, 1]) / climbs).astype(np.int64) + 1
    first_strips = offsets_of(counts)
    frame = boxes[polygon, 1], boxes[polygon, 3], counts[polygon]
    one, other = _slots(edges[:, 1], *frame), _slots(edges[:, 3], *frame)
    edge, steps = _spread(np.abs(one - other) + 1)
    strips = (first_strips[polygon] + np.minimum(one, other))[edge] + steps
    return first_strips, *_grouped(strips, edges[edge], first_strips[-1])


class Locator:
    """Takes valid polygons and multipolygons. A shape covers its boundary too."""

    def __init__(self, shapes: np.ndarray) -> None:
        polygons, owners = shapely.get_parts(shapes, return_index=True)
        has_area = shapely.area(polygons) > 0
        self._polygons, self._owners = polygons[has_area], owners[has_area]
        if has_area.any():
            boxes, whole = shapely.bounds(self._polygons), shapely.total_bounds(self._polygons)
            grid, strips = _grid(boxes, whole), into_strips(*edges_of(self._polygons), boxes)
            self._arrays: Any = (np.vstack([boxes, whole]), *grid, self._owners, *strips)

    def locate(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """The number of the first shape that covers each point, or OUTSIDE."""
        found = np.full(len(xs), OUTSIDE)
        if not len(self._polygons):
            return found
        arrays: Any = (*self._arrays, xs, ys, found)
        locate: Any = functools.partial(_locate, *arrays)
        if len(xs) <= threads.MORSEL_ROWS:  # a query's many small batches cannot afford a job each
            locate(0, len(xs))
        else:
            threads.run_morsels("Locating", threads.split(len(xs)), lambda _, *ends: locate(*ends))
        unsure = np.flatnonzero(found == UNSURE)
        if len(unsure):
            found[unsure] = self._locate_exactly(xs[unsure], ys[unsure])
        return found

    def _locate_exactly(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        points = shapely.STRtree(shapely.points(xs, ys))
        polygon, point = points.query(self._polygons, predicate="intersects")
        nobody = self._owners[-1] + 1
        found = np.full(len(xs), nobody)
        np.minimum.at(found, point, self._owners[polygon])
        return np.where(found == nobody, OUTSIDE, found)
