"""The geo functions that are plain SQL: the distance between points, and GeoJSON's constructors."""

import math

from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.conversions import make_array, unless_null
from workbench.engine.expressions.functions.registry import WrongArgument, as_is, as_real, define
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.tables import types

# The volumetric mean, in metres, which ArangoDB uses too.
EARTH_RADIUS = 6_371_000.0
LATITUDE_FIRST, LONGITUDE_FIRST = "the latitude first", "the longitude first"
# How many arrays deep the numbers of each type of GeoJSON lie.
DEPTHS = {
    "Point": 1,
    "MultiPoint": 2,
    "LineString": 2,
    "MultiLineString": 3,
    "Polygon": 3,
    "MultiPolygon": 4,
}


def _in_range(degrees: Expr, noun: str, limit: int, order: str) -> Expr:
    known = degrees.value if isinstance(degrees, Constant) else None
    if (isinstance(known, float) and abs(known) <= limit) or tree.op_of(degrees) == noun:
        return degrees
    rule = tree.text(f" is out of range: a {noun} is from -{limit} to {limit}. Write {order}.")
    message = "'The coordinate ' || CAST({0} AS VARCHAR) || {1}"
    failure = logic.fail(apply(message, types.STRING, degrees, rule), types.FLOAT)
    sql = f"CASE WHEN abs({{0}}) > {limit} THEN {{1}} ELSE {{0}} END"
    return apply(sql, types.FLOAT, degrees, failure, op=noun)


def checked(lon: Expr, lat: Expr, order: str) -> tuple[Expr, Expr]:
    """The same degrees, but that the query stops at one that is out of range."""
    return _in_range(lon, "longitude", 180, order), _in_range(lat, "latitude", 90, order)


def unchecked(degrees: Expr) -> Expr:
    return degrees.args[0] if tree.op_of(degrees) in ("longitude", "latitude") else degrees


def haversine(lon1: Expr, lat1: Expr, lon2: Expr, lat2: Expr) -> Expr:
    half_degree = tree.real(math.pi / 360)

    def squared_sine(one: Expr, other: Expr) -> Expr:
        return apply("pow(sin(({0} - {1}) * {2}), 2)", types.FLOAT, one, other, half_degree)

    sql = "{0} + {1} * cos(radians({2})) * cos(radians({3}))"
    share = apply(sql, types.FLOAT, squared_sine(lat1, lat2), squared_sine(lon1, lon2), lat1, lat2)
    # Rounding can carry `share` past 1. `least` would turn a null into a number.
    sql = "asin(sqrt(CASE WHEN {0} > 1 THEN 1 ELSE {0} END)) * {1}"
    return apply(sql, types.FLOAT, share, tree.real(2 * EARTH_RADIUS))


@define("DISTANCE", as_real)
def distance(latitude1: Expr, longitude1: Expr, latitude2: Expr, longitude2: Expr) -> Expr:
    one = checked(longitude1, latitude1, LATITUDE_FIRST)
    return haversine(*one, *checked(longitude2, latitude2, LATITUDE_FIRST))


def depth_of(type: types.Type) -> int:
    """How many arrays deep a type's numbers lie, or 0 if it has none."""
    depth = 0
    while types.is_array(type):
        depth, type = depth + 1, type.value_type
    return depth if types.is_number(type) or type == types.NULL else 0


def _geojson(kind: str, coordinates: Expr) -> Expr:
    if coordinates.type == types.NULL:
        return tree.NULL
    if depth_of(coordinates.type) != DEPTHS[kind]:
        arrays = "arrays of " * (DEPTHS[kind] - 2)
        raise WrongArgument(f"an array of {arrays}[longitude, latitude] pairs")
    shape = tree.make_object({"type": tree.text(kind), "coordinates": coordinates})
    is_never_null = isinstance(coordinates, (tree.Array, tree.Values))
    return shape if is_never_null else unless_null(coordinates, shape)


@define("GEO_POINT", as_real)
def geo_point(longitude: Expr, latitude: Expr, elevation: Expr | None = None) -> Expr:
    position = checked(longitude, latitude, LONGITUDE_FIRST)
    return _geojson("Point", make_array([*position, *([elevation] if elevation else [])]))


@define("GEO_POLYGON", as_is)
def geo_polygon(points: Expr) -> Expr:
    if depth_of(points.type) != 2:
        return _geojson("Polygon", points)
    shape = _geojson("Polygon", make_array([points]))
    return shape if isinstance(points, (tree.Array, tree.Values)) else unless_null(points, shape)


def _define_constructor(kind: str) -> None:
    @define(f"GEO_{kind.upper()}", as_is)
    def construct(points: Expr) -> Expr:
        return _geojson(kind, points)


for _kind in ("MultiPoint", "LineString", "MultiLineString", "MultiPolygon"):
    _define_constructor(_kind)
