"""Whether a point is in a constant area, as SQL, which is several times faster than calling Python.

A raster of the area answers for the cells that its boundary does not come near. In the others, the
edges that a ray from the point crosses are counted.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from workbench.engine.expressions import literals, tree
from workbench.engine.expressions.conversions import fields_of
from workbench.engine.expressions.functions import geo
from workbench.engine.expressions.tree import Expr, apply
from workbench.engine.spatial.areas import FlatArea
from workbench.engine.spatial.locator import edges_of, into_strips
from workbench.engine.spatial.operands import Point
from workbench.engine.spatial.patches import HORIZON, TOLERANCE
from workbench.engine.spatial.sphere import Spherical
from workbench.engine.spatial.vectors import degrees_of
from workbench.engine.tables import types

CELLS_ACROSS = 384
MOST_SAMPLES = 2_000_000
# The state of any other cell is 0 for outside and 1 for inside.
NEAR_BOUNDARY = 2
# Beyond this latitude, a great circle can pass many cells between two samples.
POLAR = 80

type Holds = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Raster(NamedTuple):
    """`west` and `south` are the centre of the first cell. The outermost cells have no boundary."""

    west: float
    south: float
    cell: float
    states: np.ndarray

    def answer(self, lon: Expr, lat: Expr) -> Expr:
        """Null near the boundary, on the date line, and for a position that is missing or wrong."""
        (height, width), scale = self.states.shape, 1 / self.cell
        east, north = self.west + (width - 1) * self.cell, self.south + (height - 1) * self.cell
        frame = max(self.west, -180), min(east, 180), max(self.south, -90), min(north, 90)
        states = self.states.ravel()
        cells = literals.from_array(pa.array(states == 1, mask=states == NEAR_BOUNDARY))
        # Around a pole, what is north of the raster and what is south of it may differ.
        is_uniform = states[0] == states[-1] != NEAR_BOUNDARY
        beyond = tree.Constant(types.BOOL, value=bool(states[0]) if is_uniform else None)
        row, column = "CAST(({1} - {9}) * {10} AS INTEGER)", "CAST(({0} - {8}) * {10} AS INTEGER)"
        sql = (
            "CASE WHEN {0} > {4} AND {0} < {5} AND {1} > {6} AND {1} < {7}"
            f" THEN {{2}}[{row} * {width} + {column} + 1]"
            " WHEN abs({0}) < 180 AND abs({1}) <= 90 THEN {3} END"
        )
        numbers = (tree.real(float(it)) for it in (*frame, self.west, self.south, scale))
        # Not `apply`, which would put the cells in a lambda, where they are slow to pass.
        return tree.Apply(types.BOOL, (lon, lat, cells, beyond, *numbers), sql)


def _raster(samples: np.ndarray, cell: float, holds: Holds) -> Raster:
    """`samples` are longitudes and latitudes along the boundary, less than a cell apart."""
    west, south = samples.min(axis=0) - 2 * cell
    columns, rows = np.rint((samples - (west, south)) / cell).astype(np.intp).T
    lons = west + cell * np.arange(columns.max() + 3)
    lats = south + cell * np.arange(rows.max() + 3)
    centres = np.meshgrid(lons.clip(-180, 180), lats.clip(-90, 90))
    states = holds(*(axis.ravel() for axis in centres)).astype(np.int8).reshape(len(lats), -1)
    for up, across in np.ndindex(3, 3):
        states[rows + up - 1, columns + across - 1] = NEAR_BOUNDARY
    states[np.abs(lats) > POLAR - cell] = NEAR_BOUNDARY
    return Raster(west, south, cell, states)


def _is_enclosed(area: shapely.Geometry, x: Expr, y: Expr) -> Expr:
    edges, _ = edges_of(shapely.get_parts(area))
    boxes = np.array([area.bounds])
    _, offsets, edges = into_strips(edges, np.zeros(len(edges), np.intp), boxes)
    corners = pa.StructArray.from_arrays(list(edges.T), ["x0", "y0", "x1", "y1"])
    strips = literals.from_array(pa.LargeListArray.from_arrays(offsets, corners))
    count, (_, south, _, north) = len(offsets) - 1, area.bounds
    share = apply("({0} - {1}) / {2}", types.FLOAT, y, tree.real(south), tree.real(north - south))
    sql = f"{{0}}[CAST(least(greatest(floor({{1}} * {count}), 0), {count - 1}) AS INTEGER) + 1]"
    strip = apply(sql, strips.type.value_type, strips, share)

    def parity(ray: Expr) -> Expr:
        x, y, strip = fields_of(ray).values()

        def crosses(edge: Expr) -> Expr:
            sql = (
                "({1} > {5}) != ({3} > {5})"
                " AND (({0} - {4}) * ({3} - {5}) > ({2} - {4}) * ({1} - {5})) = ({3} > {5})"
            )
            return apply(sql, types.BOOL, *fields_of(edge).values(), x, y)

        test = tree.function_of(corners.type, crosses)
        return apply("len(list_filter({0}, {1})) % 2 = 1", types.BOOL, strip, test)

    return tree.share(tree.make_object({"x": x, "y": y, "strip": strip}), parity)


def _look_up(raster: Raster, point: Point, exact: Expr) -> Expr:
    # Checking the range costs as much as the look-up, so it is done once, in the CASE.
    answer = raster.answer(*map(geo.unchecked, point))
    sql = "coalesce({0}, CASE WHEN {1} + {2} IS NULL THEN false ELSE {3} END)"
    return apply(sql, types.BOOL, answer, *point, exact)


def in_flat_area(shape: FlatArea, point: Point) -> Expr | None:
    """None if the area does not lend itself to this."""
    area = shape.area.buffer(TOLERANCE, join_style="mitre")
    if not area.area:
        return None
    west, south, east, north = area.bounds
    cell = max(east - west, north - south) / CELLS_ACROSS
    if area.length / cell > MOST_SAMPLES:
        return None
    samples = shapely.get_coordinates(shapely.segmentize(area.boundary, cell / 2))
    return _look_up(
        _raster(samples, cell, shape.holds), point, _is_enclosed(area, *map(geo.unchecked, point))
    )


def in_spherical_area(shape: Spherical, point: Point) -> Expr | None:
    """None if the shape does not lend itself to this."""
    patch, *others = shape.patches
    area = patch.grown
    if others or shape.dimensions < 2 or not area.area:
        return None

    def sampled(step: float) -> np.ndarray:
        # No step on the sphere is longer than it is in the plane.
        x, y = shapely.get_coordinates(shapely.segmentize(area.boundary, step)).T
        return np.column_stack(degrees_of((patch.frame @ [x, y, np.ones(len(x))]).T))

    cell = np.ptp(sampled(area.length / CELLS_ACROSS), axis=0).max() / CELLS_ACROSS
    step = math.radians(cell) * math.cos(math.radians(POLAR))
    if area.length > MOST_SAMPLES * step:
        return None
    samples = sampled(step)
    if np.ptp(samples, axis=0).max() > 4 * CELLS_ACROSS * cell:
        return None

    sql = (
        "({2} * cos(radians({0})) + {3} * sin(radians({0}))) * cos(radians({1}))"
        " + {4} * sin(radians({1}))"
    )
    x, y, height = (
        apply(sql, types.FLOAT, *map(geo.unchecked, point), *map(tree.real, axis))
        for axis in patch.frame.T.tolist()
    )
    exact = _is_enclosed(area, *(apply("{0} / {1}", types.FLOAT, it, height) for it in (x, y)))
    is_above = apply(f"{{0}} > {HORIZON / 2}", types.BOOL, height)
    raster = _raster(samples, cell, shape.holds)
    return _look_up(raster, point, apply("{0} AND {1}", types.BOOL, is_above, exact))
