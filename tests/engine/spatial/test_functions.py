import json

import numpy as np
import pandas as pd
import pytest
import shapely

import workbench as wb
from tests.engine.spatial.points import RADIUS, distances, scatter
from tests.support import assert_same

GLOBE = 4 * np.pi * RADIUS**2
DEGREE = np.pi / 180 * RADIUS
NAMES = """
LET box = GEO_POLYGON([[4, 54], [4, 47], [16, 47], [16, 54], [4, 54]])
LET clockwise = GEO_POLYGON([[4, 54], [16, 54], [16, 47], [4, 47], [4, 54]])
LET small = GEO_POLYGON([[8, 49], [9, 49], [9, 50], [8, 49]])
LET octant = GEO_POLYGON([[0, 0], [90, 0], [0, 90], [0, 0]])
LET fiji = GEO_POLYGON([[177, -19], [-178, -19], [-178, -16], [177, -16]])
LET holed = GEO_POLYGON([[[0, 0], [9, 0], [9, 9], [0, 9]], [[3, 3], [6, 3], [6, 6], [3, 6]]])
LET far = GEO_MULTIPOLYGON([octant.coordinates, [[[180, 0], [180, -80], [-90, 0], [180, 0]]]])
"""
CASES = {
    "DISTANCE(52.5163, 13.3777, 50.9322, 6.94)": 476918.89688380965,
    "DISTANCE(0, 179.5, 0, -179.5)": DEGREE,
    "ROUND(DISTANCE(10, 0, -10, 180))": round(180 * DEGREE),
    "DISTANCE(null, 0, 0, 0)": None,
    "GEO_POINT(1, 2)": {"type": "Point", "coordinates": [1, 2]},
    "GEO_POINT(1, 2, 3).coordinates": [1, 2, 3],
    "GEO_MULTIPOINT([[1, 2], [3, 4]]).type": "MultiPoint",
    "GEO_MULTILINESTRING([[[1, 2], [3, 4]]]).type": "MultiLineString",
    "GEO_POLYGON(null)": None,
    "small.coordinates": [[[8, 49], [9, 49], [9, 50], [8, 49]]],
    "GEO_DISTANCE([13.3777, 52.5163], GEO_POINT(6.94, 50.9322))": 476918.89688380965,
    "GEO_DISTANCE(octant, [45, 90])": float(np.arccos(3**-0.5)) * RADIUS,
    "GEO_DISTANCE(GEO_LINESTRING([[0, 0], [1, 0], [10, 0]]), [0, 0])": 5 * DEGREE,
    "GEO_DISTANCE([0, 0], [1, 0], 'wgs84')": 6_378_137 * np.pi / 180,
    "GEO_DISTANCE(null, [1, 0], 'wgs84')": None,
    "GEO_AREA(octant)": GLOBE / 8,
    "GEO_AREA(clockwise) / GEO_AREA(box)": 1,
    "GEO_AREA(octant, 'wgs84')": 510_065_621_724_088 / 8,
    "GEO_AREA(clockwise, 'wgs84') / GEO_AREA(box, 'wgs84')": 1,
    "GEO_AREA([1, 2])": 0,
    "GEO_AREA({type: 'Feature', geometry: octant})": GLOBE / 8,
    "[GEO_CONTAINS(box, [10, 47]), GEO_CONTAINS(box, [10, 54])]": [False, True],
    "[GEO_CONTAINS(box, [4, 50]), GEO_CONTAINS(box, [4, 47])]": [True, True],
    "[GEO_CONTAINS(clockwise, [10, 50]), GEO_CONTAINS(clockwise, [0, -90])]": [True, False],
    "[GEO_CONTAINS(box, [-170, -50]), GEO_CONTAINS(clockwise, [null, 1])]": [False, False],
    "[GEO_CONTAINS(fiji, [-180, -17]), GEO_CONTAINS(fiji, [0, -17])]": [True, False],
    "[GEO_CONTAINS(holed, [1, 1]), GEO_CONTAINS(holed, [4, 4])]": [True, False],
    "[GEO_CONTAINS(box, small), GEO_CONTAINS(small, box)]": [True, False],
    "[GEO_CONTAINS(clockwise, fiji), GEO_CONTAINS(clockwise, small)]": [False, True],
    "[GEO_CONTAINS(far, small), GEO_CONTAINS(far, [-150, -9])]": [True, True],
    "[GEO_CONTAINS(null, box), GEO_CONTAINS(box, null)]": [False, False],
    "GEO_CONTAINS('POLYGON((0 0, 5 0, 5 5, 0 0))', [4, 1])": True,
    "[GEO_INTERSECTS(box, fiji), GEO_INTERSECTS(fiji, far)]": [False, True],
    "[GEO_INTERSECTS(small, clockwise), GEO_INTERSECTS(box, clockwise)]": [True, True],
    "GEO_INTERSECTS(box, GEO_LINESTRING([[10, 60], [10, -80], [-150, -20], [120, 30]]))": True,
    "GEO_INTERSECTS(box, GEO_LINESTRING([[20, 60], [20, -80]]))": False,
    "GEO_INTERSECTS([5, 0], GEO_LINESTRING([[0, 0], [10, 0]]))": True,
    "GEO_EQUALS(small, GEO_POLYGON([[9, 49], [9, 50], [8, 49], [9, 49]]))": True,
    "[GEO_EQUALS(box, clockwise), GEO_EQUALS(clockwise, clockwise), GEO_EQUALS(far, far)]": [
        True,
        True,
        True,
    ],
    "[GEO_EQUALS([180, 1], [-180, 1]), GEO_EQUALS([1, 2], [2, 1])]": [True, False],
    "GEO_IN_RANGE([0, 0], [1, 0], 111000, 112000)": True,
    "[GEO_IN_RANGE(box, box, 0, 1), GEO_IN_RANGE(box, box, 0, 1, false)]": [True, False],
    "GEO_IN_RANGE(null, box, 0, 1e9)": False,
    "IS_IN_POLYGON([[0, 0], [0, 10], [5, 10], [5, 0]], 4, 7)": True,
    "IS_IN_POLYGON([[0, 0], [0, 10], [5, 10], [5, 0]], [7, 4])": False,
    "IS_IN_POLYGON([[0, 0], [10, 0], [10, 5], [0, 5]], [7, 4], true)": True,
}


@pytest.mark.parametrize("expression", CASES)
def test_values(expression):
    assert_same(wb.aql(f"{NAMES} RETURN {expression}").to_list(), [CASES[expression]])


def test_distances_equal_scikit_learns(workspace):
    frame = scatter(0)
    query = """FOR p IN frame RETURN [
        DISTANCE(p.lat, p.lon, 10, -170), GEO_DISTANCE(GEO_POINT(p.lon, p.lat), [-170, 10])]"""
    expected = distances(frame, pd.DataFrame({"lat": [10, 10], "lon": -170}))
    np.testing.assert_allclose(workspace.aql(query, {"frame": frame}).to_list(), expected)


def vectors(lons, lats):
    lons, lats = np.radians(lons), np.radians(lats)
    return np.stack([np.cos(lats) * np.cos(lons), np.cos(lats) * np.sin(lons), np.sin(lats)], -1)


@pytest.mark.parametrize("spelling", ["bound", "objects", "texts"])
def test_points_in_random_triangles_are_on_one_side_of_each_edge(workspace, spelling):
    random = np.random.default_rng(0)
    lons, lats = random.uniform(-180, 180, 800), random.uniform(-90, 90, 800)
    points = pd.DataFrame({"lon": lons, "lat": lats}).reset_index()
    shapes, expected = [], []
    for corners in random.uniform([-180, -90], [180, 90], (12, 3, 2)):
        ends = vectors(*corners.T)
        sides = vectors(lons, lats) @ np.cross(ends, np.roll(ends, -1, axis=0)).T > 0
        inside = sides.all(axis=1) if np.linalg.det(ends) > 0 else ~sides.any(axis=1)
        expected.append(np.flatnonzero(inside).tolist())
        shapes.append({"type": "Polygon", "coordinates": [corners[[0, 1, 2, 0]].tolist()]})
    matches = "FOR p IN points FILTER GEO_CONTAINS({}, [p.lon, p.lat]) RETURN p.index"
    if spelling == "bound":
        query, tables = matches.format("@shape"), {"points": points}
        found = [workspace.aql(query, tables, {"shape": shape}).to_list() for shape in shapes]
    else:
        rows = [{"shape": json.dumps(it) if spelling == "texts" else it} for it in shapes]
        query = f"FOR r IN rows RETURN ({matches.format('r.shape')})"
        found = workspace.aql(query, {"points": points, "rows": rows}).to_list()
    assert found == expected


def test_small_shapes_on_the_equator_relate_as_in_the_plane():
    random = np.random.default_rng(1)
    centres, sizes = random.random((2, 30, 1, 2)) / 100
    shapes = shapely.polygons(centres + sizes * np.array([[-1, -1], [1, -1], [0, 1]]))
    query = """FOR a IN t FOR b IN t RETURN
        [GEO_CONTAINS(a.s, b.s), GEO_INTERSECTS(a.s, b.s), GEO_EQUALS(a.s, b.s)]"""
    table = pd.DataFrame({"s": shapely.to_wkb(shapes)})
    expected = [[a.covers(b), a.intersects(b), a.equals(b)] for a in shapes for b in shapes]
    assert wb.aql(query, {"t": table}).to_list() == expected
    areas = wb.aql("FOR a IN t RETURN GEO_AREA(a.s)", {"t": table}).to_list()
    np.testing.assert_allclose(areas, shapely.area(shapes) * DEGREE**2, rtol=1e-6)


def test_a_row_without_a_position_is_in_no_range(workspace):
    rows = [{"lat": None, "lon": 1.0}, {"lat": 1.0, "lon": 1.0}]
    query = "FOR p IN rows FILTER GEO_IN_RANGE([p.lon, p.lat], [1, 1], 0, 5) RETURN p"
    assert workspace.aql(query, {"rows": rows}).to_list() == rows[1:]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("DISTANCE(p.lon, p.lat, 0, 0)", "-122.4 is out of range.*latitude first"),
        ("GEO_POINT(p.lat, p.lon)", "-122.4 is out of range.*longitude first"),
        ("GEO_CONTAINS(box, [p.lat, p.lon])", "longitude first"),
        ("GEO_CONTAINS([1, 2], [1, 2])", "must be a Polygon"),
        ("GEO_CONTAINS(box, [1])", "two numbers"),
        ("GEO_CONTAINS(box, 5)", "needs a GeoJSON geometry"),
        ("GEO_AREA(GEO_POLYGON([[0, 0], [1, 1]]))", "cannot be read"),
        ("GEO_AREA(box, 'mars')", "ellipsoid"),
        ("GEO_LINESTRING([1, 2])", "pairs"),
        ("IS_IN_POLYGON(box.coordinates[0], 1)", "a latitude and a longitude"),
        ("GEO_CONTAINS(GEO_POLYGON([[0, 0], [120, 0], [-120, 0]]), [1, 1])", "hemisphere"),
    ],
)
def test_errors(expression, message):
    with pytest.raises(wb.QueryError, match=message):
        wb.aql(f"{NAMES} FOR p IN t RETURN {expression}", {"t": [{"lat": 37.8, "lon": -122.4}]})


@pytest.mark.parametrize(
    ("lon", "lat", "size"), [(10, 50, 20), (-3, 2, 1e-3), (179, -20, 4), (40, 84, 5), (0, 0, 75)]
)
def test_a_constant_area_gives_what_a_column_of_it_does(lon, lat, size):
    random = np.random.default_rng(2)
    turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = np.c_[np.cos(turns), np.sin(turns)] * random.uniform(0.3, 1, (40, 1)) * size + (lon, lat)
    places = np.vstack([random.normal((lon, lat), size, (3000, 2)), ring, [[np.nan, lat]]])
    for pairs in (ring, places):
        pairs[:, 0] -= 360 * np.round(pairs[:, 0] / 360)
    points = pd.DataFrame({"lon": places[:, 0], "lat": places[:, 1].clip(-90, 90)})
    query = """FOR r IN rings FOR p IN points LET at = [p.lon, p.lat] RETURN [
        GEO_CONTAINS(GEO_POLYGON({0}), at), IS_IN_POLYGON({0}, at, true)]"""
    for written in (ring.tolist(), ring[::-1].tolist()):
        tables = {"points": points, "rings": [{"ring": written}]}
        constant = wb.aql(query.format("@ring"), tables, {"ring": written}).to_list()
        assert constant == wb.aql(query.format("r.ring"), tables).to_list()
        assert constant[-41:] == [[True, True]] * 40 + [[False, False]]
