import json

import numpy as np
import pandas as pd
import pytest
import shapely
from shapely.geometry import mapping

import workbench as wb

# Whole degrees put many points exactly on edges and corners.
LONS, LATS = (grid.ravel() for grid in np.mgrid[-179:180, -89:90].astype(float))
GRID = wb.Places(pd.DataFrame({"lat": LATS, "lon": LONS}).reset_index())
RING = shapely.box(0, 0, 10, 10).difference(shapely.box(3, 3, 6, 6))


def inside(*area, **options):
    return np.isin(np.arange(len(GRID)), GRID.within(*area, **options).to_arrow()["index"])


def covered(shape):
    """By a shape whose longitudes may pass 180."""
    return shapely.intersects_xy(shape, LONS, LATS) | shapely.intersects_xy(shape, LONS + 360, LATS)


def star(random, lon):
    angles, sizes = np.sort(random.random(30)) * 2 * np.pi, random.uniform(8, 25, 30)
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * sizes[:, None]
    centre = np.array([lon, random.uniform(-50, 50)]).round()
    hole = shapely.box(*centre - 2, *centre + 2)
    return shapely.Polygon(corners + centre).buffer(0).difference(hole)


@pytest.mark.parametrize("seed", range(4))
def test_each_point_gets_the_first_region_that_shapely_finds(seed):
    random = np.random.default_rng(seed)
    shapes = [star(random, lon) for lon in random.uniform(-150, 150, 24)]
    shapes[::2] = shapely.set_precision(shapes[::2], 1)
    expected = np.full(len(GRID), -1)
    for number in reversed(range(len(shapes))):
        expected[shapely.intersects_xy(shapes[number], LONS, LATS)] = number
    assert GRID.locate(shapes).to_arrow()["region"].fill_null(-1).to_pylist() == expected.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_shapes_across_the_date_line(seed):
    shape = star(np.random.default_rng(seed), 180)
    wrapped = shapely.transform(shape, lambda xy: xy - (xy[:, :1] > 180) * [360, 0])
    for written in (shape, wrapped, wrapped.reverse()):
        assert (inside(written) == covered(shape)).all()


@pytest.mark.parametrize(
    "box", [(-180, -90, 180, 90), (-180, 10, 180, 20), (-100, 0, 100, 5), (170, -5, -170, 5)]
)
def test_boxes(box):
    west, south, east, north = box
    expected = covered(shapely.box(west, south, east + 360 * (east < west), north))
    assert (inside(box=box) == expected).all()
    assert (inside(shapely.box(*box)) == expected).all()


def test_the_poles_and_both_sides_of_the_date_line():
    assert (inside("POLYGON((0 80, 120 80, -120 80, 0 80))") == (LATS >= 80)).all()
    places = wb.Places(pd.DataFrame({"lat": [90, 85, 85], "lon": [3, -180, 3]}))
    assert len(places.within(box=(170, 80, 180, 90))) == 2


def test_every_spelling_of_a_shape(tmp_path):
    feature = {"type": "Feature", "properties": None, "geometry": mapping(RING)}
    collection = {"type": "FeatureCollection", "features": [feature]}
    (tmp_path / "a.geojson").write_text(json.dumps(collection))
    spellings = [RING.wkt, RING.wkb, mapping(RING), json.dumps(feature), collection, [RING, None]]
    for spelling in [*spellings, tmp_path / "a.geojson", shapely.GeometryCollection([RING])]:
        assert (inside(spelling) == covered(RING)).all()


def test_every_spelling_of_regions(tmp_path):
    shapes = {"ring": RING, "box": shapely.box(0, 0, 20, 20)}
    frame = pd.DataFrame({"region": list(shapes), "geometry": list(shapes.values())})
    frame.assign(geometry=[it.wkt for it in shapes.values()]).to_csv(
        tmp_path / "a.csv", index=False
    )
    features = [
        {"type": "Feature", "properties": {"region": name}, "geometry": mapping(shape)}
        for name, shape in shapes.items()
    ]
    places = wb.Places(pd.DataFrame({"lat": [1, 4, 30, None], "lon": 4}))
    for regions in (shapes, frame, frame.to_dict("records"), tmp_path / "a.csv", features):
        found = places.locate(regions).to_arrow()
        assert found["region"].to_pylist() == ["ring", "box", None, None]
    assert wb.Places(found).locate(shapes).names[-1] == "region_region"
    assert len(places.locate([])) == 4


def test_a_polygon_that_crosses_itself_keeps_both_loops():
    bow = shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)])
    assert (inside(bow) == covered(shapely.make_valid(bow))).all()


@pytest.mark.parametrize(
    ("area", "message"),
    [
        ("POLYGON((0 0, 1 1", "cannot be read"),
        ("{oops", "not valid JSON"),
        ({"type": "Polygon", "coordinates": [1, 2]}, "cannot be read"),
        ("POLYGON((37 -122, 38 -122, 38 -121, 37 -122))", "longitude first"),
        ("LINESTRING(0 0, 1 1)", "no inside"),
        ("absent.geojson", "No such file"),
        ((0, 0, 1, 1), "box="),
        (pd.DataFrame({"wkt": [RING.wkt, "x"]}), "`wkt` in row 2"),
        (pd.DataFrame({"a": [1]}), "which column"),
    ],
)
def test_wrong_shapes(area, message):
    with pytest.raises(wb.PlaceError, match=message):
        GRID.within(area)
