"""The geo functions of AQL that need more than SQL. The others are in expressions/functions/geo."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import PlaceError, QueryError
from workbench.engine.expressions import logic, syntax, tree
from workbench.engine.expressions.arithmetic import is_numeric
from workbench.engine.expressions.conversions import fields_of
from workbench.engine.expressions.functions import geo
from workbench.engine.expressions.functions.domain import Computation, define
from workbench.engine.expressions.functions.registry import WrongArgument, as_is, as_real
from workbench.engine.expressions.tree import NULL, TRUE, Constant, Expr, apply
from workbench.engine.spatial import lookup, operands
from workbench.engine.spatial.areas import FlatArea
from workbench.engine.spatial.operands import Point, Shapes, as_geometry, point_of, read_spherical
from workbench.engine.spatial.patches import TOLERANCE
from workbench.engine.spatial.shapes import read_shape
from workbench.engine.spatial.sphere import Spherical, wgs84
from workbench.engine.tables import types

SPHERE = tree.text("sphere")
POSITION = types.object_of([("lon", types.FLOAT), ("lat", types.FLOAT)])


class Composed(Computation):
    """A value that is SQL around any number of computations. `compute` builds it for a call."""

    def as_expr(self, call: syntax.Call) -> Expr:
        return self.compute(call)


def _floats(column: pa.Array) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


def _test_points[T: (Spherical, FlatArea)](
    shapes: Shapes[T], point: Point, as_sql: Callable[[T, Point], Expr | None]
) -> Computation:
    is_column = point.lon.variables and not (point.lon.volatile or point.lat.volatile)
    if shapes.constant and is_column:
        with operands.as_query_errors():
            value = as_sql(shapes.constant, point)
        if value is not None:
            return Composed(types.BOOL, lambda _: value, ())

    def compute(lon: pa.Array, lat: pa.Array, *columns: pa.Array) -> pa.Array:
        lons, lats = _floats(lon), _floats(lat)
        codes, distinct = shapes.of_rows(columns, len(lons))
        found = np.zeros(len(lons), bool)
        for code, rows in operands.groups(codes) if len(distinct) > 1 else [(0, slice(None))]:
            if (shape := distinct[code]) is not None:
                found[rows] = shape.holds(lons[rows], lats[rows])
        return pa.array(found & ~np.isnan(lons + lats))

    return Computation(types.BOOL, compute, (*point, *shapes.args))


def _test_shapes(
    left: Shapes[Spherical], right: Shapes[Spherical], test: Callable[[Spherical, Spherical], bool]
) -> Computation:
    def compute(rows: pa.Array, *columns: pa.Array) -> pa.Array:
        left_codes, lefts = left.of_rows(columns[: len(left.args)], len(rows))
        right_codes, rights = right.of_rows(columns[len(left.args) :], len(rows))
        pairs, codes = np.unique(left_codes * len(rights) + right_codes, return_inverse=True)
        shapes = ((lefts[pair // len(rights)], rights[pair % len(rights)]) for pair in pairs)
        return pa.array([bool(a and b and test(a, b)) for a, b in shapes], types.BOOL).take(codes)

    return Computation(types.BOOL, compute, (TRUE, *left.args, *right.args))


def _as_shape(value: Expr) -> Expr:
    if geo.depth_of(value.type) == 1:
        return tree.make_object({"type": tree.text("Point"), "coordinates": value})
    return value


def _shapes(value: Expr) -> Shapes[Spherical]:
    return Shapes(_as_shape(value), read_spherical)


def _read_area(value: Any) -> Spherical | None:
    shape = read_spherical(value)
    if shape and shape.dimensions < 2:
        raise PlaceError("The first argument of GEO_CONTAINS must be a Polygon or a MultiPolygon.")
    return shape


@define("GEO_CONTAINS", as_geometry)
def geo_contains(area: Expr, geometry: Expr) -> Computation:
    shapes = Shapes(_as_shape(area), _read_area)
    if point := point_of(geometry):
        return _test_points(shapes, point, lookup.in_spherical_area)
    return _test_shapes(shapes, _shapes(geometry), Spherical.contains)


@define("GEO_INTERSECTS", as_geometry)
def geo_intersects(one: Expr, other: Expr) -> Computation:
    if point_of(one) and point_of(other):
        return geo_equals(one, other)
    for shape, point in ((one, point_of(other)), (other, point_of(one))):
        if point:
            return _test_points(_shapes(shape), point, lookup.in_spherical_area)
    return _test_shapes(_shapes(one), _shapes(other), Spherical.intersects)


@define("GEO_EQUALS", as_geometry)
def geo_equals(one: Expr, other: Expr) -> Computation:
    if point_of(one) and point_of(other):
        return geo_in_range(one, other, tree.real(0), tree.real(TOLERANCE * geo.EARTH_RADIUS))
    return _test_shapes(_shapes(one), _shapes(other), Spherical.equals)


def _is_wgs84(ellipsoid: Expr) -> bool:
    name = ellipsoid.value if isinstance(ellipsoid, Constant) else None
    if name not in ("sphere", "wgs84"):
        raise QueryError('The ellipsoid must be written as "sphere" or "wgs84".')
    return name == "wgs84"


def _of_each_shape(
    geometry: Expr, type: types.Type, get: Callable[[Spherical], Any]
) -> Computation:
    shapes = _shapes(geometry)

    def compute(rows: pa.Array, *columns: pa.Array) -> pa.Array:
        codes, distinct = shapes.of_rows(columns, len(rows))
        return pa.array([shape and get(shape) for shape in distinct], type).take(codes)

    return Computation(type, compute, (TRUE, *shapes.args))


@define("GEO_AREA", as_geometry, as_is)
def geo_area(geometry: Expr, ellipsoid: Expr = SPHERE) -> Computation:
    on_ellipsoid = _is_wgs84(ellipsoid)
    return _of_each_shape(geometry, types.FLOAT, lambda it: it.area(on_ellipsoid=on_ellipsoid))


def _centroid(geometry: Expr, call: syntax.Call) -> Point:
    if point := point_of(geometry):
        return point
    if shape := _shapes(geometry).constant:
        return Point(*map(tree.real, shape.centroid))
    centroids = _of_each_shape(geometry, POSITION, lambda shape: shape.centroid)
    return Point(**fields_of(centroids.as_expr(call)))


def _on_ellipsoid(*columns: pa.Array) -> pa.Array:
    metres = wgs84().inv(*map(_floats, columns))[2]
    return pa.array(np.atleast_1d(metres), from_pandas=True)


@define("GEO_DISTANCE", as_geometry, as_geometry, as_is)
def geo_distance(one: Expr, other: Expr, ellipsoid: Expr = SPHERE) -> Computation:
    def build(call: syntax.Call) -> Expr:
        ends = (*_centroid(one, call), *_centroid(other, call))
        if _is_wgs84(ellipsoid):
            return Computation(types.FLOAT, _on_ellipsoid, ends).as_expr(call)
        return geo.haversine(*ends)

    return Composed(types.FLOAT, build, ())


@define("GEO_IN_RANGE", as_geometry, as_geometry, as_real, as_real, logic.truthy)
def geo_in_range(
    one: Expr, other: Expr, low: Expr, high: Expr, with_low: Expr = TRUE, with_high: Expr = TRUE
) -> Computation:
    def build(call: syntax.Call) -> Expr:
        metres = geo_distance(one, other).as_expr(call)
        sql = (
            "coalesce(({0} > {1} OR {3} AND {0} = {1}) AND ({0} < {2} OR {4} AND {0} = {2}), false)"
        )
        return apply(sql, types.BOOL, metres, low, high, with_low, with_high)

    return Composed(types.BOOL, build, ())


def _as_ring(value: Expr) -> Expr:
    if value.type != types.NULL and geo.depth_of(value.type) != 2:
        raise WrongArgument("an array of [latitude, longitude] pairs")
    return value


def _as_position(value: Expr) -> Expr:
    return value if geo.depth_of(value.type) == 1 else as_real(value)


@define("IS_IN_POLYGON", _as_ring, _as_position, as_is)
def is_in_polygon(polygon: Expr, latitude: Expr, longitude: Expr = NULL) -> Computation:
    """With a pair for `latitude`, the last argument says whether pairs start with the longitude."""
    lon_first = False
    if types.is_array(latitude.type):
        if not isinstance(longitude, Constant):
            raise QueryError("After a pair, IS_IN_POLYGON needs `true` or `false`.")
        lon_first = bool(longitude.value)
        latitude, longitude = operands.two_numbers(latitude)[:: -1 if lon_first else 1]
    elif longitude is NULL or not is_numeric(longitude.type):
        raise QueryError("IS_IN_POLYGON needs a latitude and a longitude, or a pair of them.")
    order = geo.LONGITUDE_FIRST if lon_first else geo.LATITUDE_FIRST
    point = Point(*geo.checked(as_real(longitude), latitude, order))

    def read(ring: list[Any] | None) -> FlatArea | None:
        if not ring:
            return None
        corners = [pair if lon_first or not pair else pair[1::-1] for pair in ring]
        shape = read_shape({"type": "Polygon", "coordinates": [corners]}, order=order)
        return FlatArea(shape)

    return _test_points(Shapes(polygon, read), point, lookup.in_flat_area)
