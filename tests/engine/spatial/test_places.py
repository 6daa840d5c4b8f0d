import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely
from sklearn.cluster import DBSCAN

import workbench as wb
from tests.engine.spatial.points import RADIUS, distances, radians, scatter
from tests.support import TABLES, needs_tables

GAPS = [
    {"name": "a", "lat": 0.0, "lon": 180.0},
    {"name": "gap", "lat": None, "lon": 3.0},
    {"name": "b", "lat": 0.0, "lon": -180.0},
    {"name": "c", "lat": 1.0, "lon": 179.0},
]


def column(result, name):
    return result.to_arrow()[name].to_pylist()


def assert_clusters_like_scikit_learn(frame, radius, min_samples):
    peer = DBSCAN(radius / RADIUS, min_samples=min_samples, metric="haversine").fit(radians(frame))
    found = wb.Places(frame).dbscan(radius, min_samples=min_samples)
    assert column(found, "cluster") == peer.labels_.tolist()
    assert np.flatnonzero(column(found, "is_core")).tolist() == peer.core_sample_indices_.tolist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("radius", [1, 60, 200, 700, 3e7])
@pytest.mark.parametrize("min_samples", [1, 4, 40])
def test_dbscan_gives_scikit_learns_labels(seed, radius, min_samples):
    assert_clusters_like_scikit_learn(scatter(seed, 900), radius, min_samples)


@needs_tables
@pytest.mark.parametrize("radius", [20_000, 60_000, 400_000])
def test_dbscan_of_airports(radius):
    assert_clusters_like_scikit_learn(pd.read_parquet(TABLES / "airports.parquet"), radius, 4)
    nodes = pd.read_csv(TABLES.with_name("graph") / "us_airports_nodes.csv")
    assert_clusters_like_scikit_learn(nodes.dropna(), radius, 4)


def test_repeated_points_need_no_pairs():
    places = wb.Places(pd.DataFrame({"lat": [1.0, 2.0] * 100_000, "lon": 5.0}).reset_index())
    assert column(places.dbscan(10), "cluster") == [0, 1] * 100_000
    assert column(places.nearest(), "place_index")[:5] == [2, 3, 0, 1, 0]
    with pytest.raises(wb.LimitError, match="20,000,000,000 matches"):
        places.nearby(places, 10)


def test_the_summary_of_a_cluster_on_the_date_line():
    frame = pd.DataFrame({"lat": [0, 0, 50], "lon": [179.999, -179.999, 0]})
    [cluster] = wb.Places(frame).dbscan(300, min_samples=2).summary().to_list()
    assert (cluster["points"], abs(cluster["lon"])) == (2, pytest.approx(180))
    assert cluster["radius"] == pytest.approx(111.19, abs=0.01)
    assert wb.Places(frame).dbscan(1).summary().to_list() == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("k", "radius"), [(1, None), (7, None), (50, 300), (None, 500)])
def test_searches_equal_brute_force(seed, k, radius):
    frame, others = scatter(seed), scatter(seed + 10, 150)
    places, metres = wb.Places(frame), distances(others, frame)
    found = places.nearest(others, k, radius=radius) if k else places.nearby(others, radius)
    expected = [
        (row, place)
        for row in range(len(others))
        for place in np.argsort(metres[row], kind="stable")[:k]
        if metres[row, place] <= (radius or np.inf)
    ]
    pairs = found.to_pandas().dropna()
    assert list(zip(pairs["id"], pairs["place_id"], strict=True)) == expected
    np.testing.assert_allclose(pairs["distance"], [metres[pair] for pair in expected], atol=1e-6)
    assert k is None or set(column(found, "id")) == set(others["id"])


def test_each_place_and_its_nearest_other():
    frame = scatter(5)
    metres = distances(frame, frame) + np.diag([np.inf] * len(frame))
    assert column(wb.Places(frame).nearest(), "place_id") == metres.argmin(axis=1).tolist()


def test_a_place_exactly_at_the_radius_is_near():
    frame = scatter(6, 60)
    places = wb.Places(frame)
    for row, metres in enumerate(distances(frame[:1], frame)[0]):
        assert metres > 1e7 or row in column(places.nearby(frame.iloc[0], metres), "id")


@pytest.mark.parametrize(
    "point",
    [
        (1, 179),
        np.array([1.0, 179.0]),
        {"latitude": 1, "lng": 179},
        {"type": "Point", "coordinates": [179, 1, 20]},
        shapely.Point(179, 1),
    ],
)
def test_ways_to_give_a_point(point):
    assert wb.Places(GAPS).nearest(point).to_list() == [{**GAPS[3], "distance": 0}]


@pytest.mark.parametrize("source", [GAPS, pd.DataFrame(GAPS), pl.DataFrame(GAPS)])
def test_rows_without_a_position(source):
    places = wb.Places(source)
    assert places.missing == 1
    assert column(places.dbscan(0, min_samples=2), "cluster") == [0, None, 0, -1]
    assert column(places.nearest((0, 180), 10), "name") == ["a", "b", "c"]
    assert column(places.nearest(), "place_name") == ["b", None, "a", "a"]
    assert column(places.nearby(source, 1), "name") == ["a", "a", "b", "b", "c"]


@pytest.mark.parametrize("rows", [0, 2])
def test_no_positions_at_all(rows):
    places = wb.Places(pd.DataFrame({"lat": [np.nan] * rows, "lon": [np.nan] * rows}))
    assert len(places.nearest((0, 0))) == len(places.nearby(GAPS, 1e9)) == 0
    assert column(places.nearest(GAPS), "distance") == [None] * 4
    assert len(places.nearest()) == len(places.dbscan(5)) == rows
    assert len(places.within(box=(0, 0, 1, 1))) == 0


def test_columns_make_room_and_results_feed_on():
    frame = pd.DataFrame({"y": [" 1.5", ""], "x": ["2", "3"], "cluster": 7, "distance": 8})
    found = wb.Places(frame, lat="y", lon="x").dbscan(5)
    assert found.names == ["y", "x", "input_cluster", "distance", "cluster", "is_core"]
    assert column(wb.Places(found).nearest((1.5, 2)), "input_distance") == [8]


def test_editing_the_frame_changes_nothing():
    frame = pd.DataFrame({"lat": [1.0], "lon": [2.0]})
    places = wb.Places(frame)
    frame["lat"].array[0] = 50
    assert places.nearest((1, 2)).to_list() == [{"lat": 1, "lon": 2, "distance": 0}]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"lat": [1, -122.4], "lon": [2, 37.8]}, r"(?s)`lat` is out of range in row 2.*swapped"),
        ({"lat": [1], "lon": [200]}, r"(?s)`lon` is out of range in row 1.*0 to 360"),
        ({"lat": [np.inf], "lon": [2]}, "not inf"),
        ({"lat": ["48°N"], "lon": [2]}, "not a number in row 1"),
        ({"lat": [True], "lon": [2]}, "holds bools"),
        ({"a_lat": [1], "b_lat": [1], "lon": [2]}, "Several columns"),
        ({"x": [1], "y": [2]}, "No column is named like a latitude"),
    ],
)
def test_wrong_columns(columns, message):
    with pytest.raises(wb.PlaceError, match=message):
        wb.Places(pd.DataFrame(columns))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda places: places.nearby((-122, 37), 5), "swapped"),
        (lambda places: places.nearby((1, np.nan), 5), "out of range"),
        (lambda places: places.nearby((1, 2), "5 km"), "metres"),
        (lambda places: places.nearest(48.1, 11), "is a pair"),
        (lambda places: places.nearest((1, 2), 0), "`k` must"),
        (lambda places: places.dbscan(-1), "from 0 up"),
        (lambda places: places.dbscan(1, min_samples=2.5), "whole number"),
    ],
)
def test_wrong_options(call, message):
    with pytest.raises(wb.PlaceError, match=message):
        call(wb.Places(GAPS))


def features(*corners):
    shapes = [corner and {"type": "Point", "coordinates": corner} for corner in corners]
    listed = [{"type": "Feature", "geometry": shape, "properties": {}} for shape in shapes]
    return {"type": "FeatureCollection", "features": listed}


@pytest.mark.parametrize(
    "source",
    [
        [(1.0, 20.0), (None, None)],
        np.array([(1, 20), (np.nan, np.nan)]),
        pd.DataFrame({"geometry": [shapely.Point(20, 1), None]}),
        pl.DataFrame({"WKT": ["POINT (20 1)", "POINT EMPTY"]}),
        features([20, 1], None),
    ],
)
def test_positions_in_other_forms(source):
    places = wb.Places(source)
    assert places.missing == 1
    assert places.nearest((1, 20)).to_list() == [{"lat": 1, "lon": 20, "distance": 0}]
    assert column(places.nearest(source), "distance") == [0, None]


def test_a_geojson_file_keeps_properties_of_mixed_types(tmp_path):
    collection = features([20, 1], [21, 2])
    for feature, number in zip(collection["features"], (7, "7a"), strict=True):
        feature["properties"] = {"number": number, "lat": "north"}
    (tmp_path / "houses.geojson").write_text(json.dumps(collection))
    assert wb.Places(tmp_path / "houses.geojson").to_list() == [
        {"number": "7", "input_lat": "north", "lat": 1, "lon": 20},
        {"number": "7a", "input_lat": "north", "lat": 2, "lon": 21},
    ]
    with pytest.raises(wb.PlaceError, match="row 1 is a Polygon"):
        wb.Places([{"wkt": shapely.box(0, 0, 1, 1).wkt}])


@pytest.mark.parametrize(
    "point", ["1, 179.0", "POINT (179 1)", features([179, 1])["features"][0]], ids=str
)
def test_a_point_in_other_forms(point):
    assert column(wb.Places(GAPS).nearby(point, 1), "name") == ["c"]


def test_one_named_column_implies_the_other():
    pairs = wb.Places(GAPS).nearest()
    assert wb.Places(pairs, lat="place_lat").lon == "place_lon"
    trips = [{"lat1": 1, "lng1": 2, "lat2": 3, "lng2": 4}]
    assert wb.Places(trips, lon="lng2").lat == "lat2"
