"""Places beside scikit-learn, SciPy, shapely and DuckDB: `python benchmarks/places.py`.

Every side starts from latitudes and longitudes, builds its own index, and may use all cores.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN
from sklearn.neighbors import BallTree
from timing import peak_growth, print_table

import workbench as wb
from workbench.engine.expressions.functions.geo import EARTH_RADIUS
from workbench.engine.spatial.vectors import unit_vectors
from workbench.extension.spatial.widget import Map

HEADINGS = ["task", "Workbench ms", "peer", "peer ms", "ratio", "same answer"]
# It would take minutes for more.
MOST_QUERIES_FOR_BALL_TREE = 10_000

clock = time.perf_counter


def towns(rows: int, seed: int) -> pd.DataFrame:
    """Four fifths of the points are in 2,000 towns, and the rest anywhere."""
    centres, random = np.random.default_rng(0), np.random.default_rng(seed)
    chosen = centres.uniform([-60, -180], [70, 180], (2000, 2))[random.integers(2000, size=rows)]
    anywhere = random.uniform([-90, -180], [90, 180], (rows, 2))
    near = chosen + random.normal(scale=0.03, size=(rows, 2))
    lats, lons = np.where(random.random((rows, 1)) < 0.8, near, anywhere).T
    return pd.DataFrame({"id": np.arange(rows), "lat": lats, "lon": (lons + 180) % 360 - 180})


def vectors(frame: pd.DataFrame) -> np.ndarray:
    return unit_vectors(frame["lon"].to_numpy(), frame["lat"].to_numpy())


def radians(frame: pd.DataFrame) -> np.ndarray:
    return np.radians(frame[["lat", "lon"]].to_numpy())


def chord(metres: float) -> float:
    return 2 * np.sin(metres / EARTH_RADIUS / 2)


def column(result: wb.Result, name: str) -> np.ndarray:
    return result.to_arrow()[name].fill_null(-1).to_numpy()


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    """The best of three, or fewer runs of what takes seconds."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        started = clock()
        answer = run()
        times.append(clock() - started)
    return min(times), answer


def race(task: str, ours: Callable[[], Any], **peers: Callable[[], Any]) -> list[list[object]]:
    seconds, answer = timed(ours)
    rows: list[list[object]] = []
    for name, peer in peers.items():
        theirs, expected = timed(peer)
        same = np.shape(answer) == np.shape(expected) and np.allclose(answer, expected, rtol=1e-9)
        times = f"{seconds * 1000:,.1f}", f"{theirs * 1000:,.1f}"
        rows.append([task, times[0], name, times[1], f"{theirs / seconds:.1f}", same])
    return rows


def clusters(points: pd.DataFrame, metres: float) -> list[list[object]]:
    on_sphere = DBSCAN(metres / EARTH_RADIUS, metric="haversine", n_jobs=-1)
    on_chords = DBSCAN(chord(metres), algorithm="kd_tree", n_jobs=-1)
    return race(
        f"DBSCAN, {len(points):,} points",
        lambda: column(wb.Places(points).dbscan(metres), "cluster"),
        sklearn_haversine=lambda: on_sphere.fit_predict(radians(points)),
        sklearn_kd_tree=lambda: on_chords.fit_predict(vectors(points)),
    )


def searches(points: pd.DataFrame, queries: pd.DataFrame) -> list[list[object]]:
    def kd_tree() -> cKDTree:
        return cKDTree(vectors(points), balanced_tree=False, compact_nodes=False)

    def ball_tree() -> BallTree:
        return BallTree(radians(points), metric="haversine")

    def pairs() -> np.ndarray:
        tree = cKDTree(vectors(queries), balanced_tree=False)
        return tree.sparse_distance_matrix(kd_tree(), chord(1000), output_type="ndarray")["j"]

    sizes, angle = f"{len(queries):,} in {len(points):,}", 1000 / EARTH_RADIUS
    nearest = {"cKDTree": lambda: kd_tree().query(vectors(queries), 5, workers=-1)[1].ravel()}
    nearby = {"cKDTree": lambda: pairs().sum()}
    if len(queries) <= MOST_QUERIES_FOR_BALL_TREE:
        nearest["BallTree"] = lambda: ball_tree().query(radians(queries), 5)[1].ravel()
        nearby["BallTree"] = lambda: sum(
            map(sum, ball_tree().query_radius(radians(queries), angle))
        )
    return race(
        f"5 nearest, {sizes}",
        lambda: column(wb.Places(points).nearest(queries, 5), "place_id"),
        **nearest,
    ) + race(
        f"within 1 km, {sizes}",
        lambda: column(wb.Places(points).nearby(queries, 1000), "place_id").sum(),
        **nearby,
    )


def blob(lon: float, lat: float, size: float, corners: int) -> shapely.Polygon:
    turns = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    reach = size * (0.8 + 0.2 * np.sin(7 * turns))
    return shapely.Polygon(np.c_[lon + reach * np.cos(turns), lat + reach * np.sin(turns)])


def containment(points: pd.DataFrame) -> list[list[object]]:
    lons, lats = points["lon"].to_numpy(), points["lat"].to_numpy()
    area = blob(0, 0, 80, 2000)
    regions = [blob(x, y, 3, 200) for x in range(-174, 175, 6) for y in range(-84, 85, 6)]

    def with_tree() -> np.ndarray:
        region, point = shapely.STRtree(shapely.points(lons, lats)).query(regions, "intersects")
        found = np.full(len(points), -1)
        found[point] = region
        return found

    shapely.prepare(area)
    return race(
        f"in a polygon, {len(points):,}",
        lambda: column(wb.Places(points).within(area), "id"),
        shapely=lambda: points[shapely.intersects_xy(area, lons, lats)]["id"],
    ) + race(
        f"in {len(regions):,} regions, {len(points):,}",
        lambda: column(wb.Places(points).locate(regions), "region"),
        shapely=with_tree,
    )


def queries(points: pd.DataFrame) -> list[list[object]]:
    area = blob(0, 0, 60, 500)
    bind = {"area": shapely.geometry.mapping(area), "ring": np.array(area.exterior.coords)[:, ::-1]}
    lons, lats = points["lon"].to_numpy(), points["lat"].to_numpy()

    def count(condition: str) -> Callable[[], int]:
        query = f"FOR p IN points FILTER {condition} COLLECT WITH COUNT INTO n RETURN n"
        return lambda: wb.aql(query, {"points": points}, bind, cache=False).to_list()[0]

    def in_polygon() -> int:
        return shapely.intersects_xy(area, lons, lats).sum()

    sql = f"""SELECT count(*) FROM points WHERE 2 * {EARTH_RADIUS} * asin(sqrt(
        pow(sin(radians(lat - 48) / 2), 2)
        + cos(radians(lat)) * cos(radians(48)) * pow(sin(radians(lon - 11) / 2), 2))) < 2e6"""
    database = duckdb.connect().register("points", points)
    shapely.prepare(area)
    size = f"{len(points):,} rows"
    return [
        *race(
            f"DISTANCE, {size}",
            count("DISTANCE(p.lat, p.lon, 48, 11) < 2e6"),
            DuckDB=lambda: database.sql(sql).fetchall()[0][0],
        ),
        *race(
            f"IS_IN_POLYGON, {size}",
            count("IS_IN_POLYGON(@ring, p.lat, p.lon)"),
            shapely=in_polygon,
        ),
        # Its edges are great circles and shapely's are not, so the counts may differ a little.
        *race(
            f"GEO_CONTAINS, {size}",
            count("GEO_CONTAINS(@area, [p.lon, p.lat])"),
            shapely=in_polygon,
        ),
    ]


def alone(points: pd.DataFrame) -> None:
    """What no peer has the memory for, and the map."""
    dense = wb.datasets.deliveries(len(points))
    rows = []
    for task, frame in {"dense": dense, "repeated": dense.round(1)}.items():
        started = clock()
        growth, _ = peak_growth(lambda frame=frame: wb.Places(frame).dbscan(5000))
        seconds = clock() - started
        rows.append([f"DBSCAN, {task} points", f"{seconds * 1000:,.0f}", f"{growth / 1e6:,.0f}"])
    places = wb.Places(points)
    view = Map(places)
    steps = {
        "5 nearest to a point, index kept": lambda: places.nearest((48, 11), 5),
        "map, first display": lambda: Map(places).static_html(),
        "map, one move": lambda: view.update(center=(48, 11), span=60),
    }
    rows += [[task, f"{timed(step)[0] * 1000:,.2f}", ""] for task, step in steps.items()]
    print_table([f"{len(points):,} points", "ms", "MB"], rows)


def main() -> None:
    global clock
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, on a busy machine")
    options = parser.parse_args()
    rows, clock = options.rows, time.process_time if options.cpu else time.perf_counter
    points, few = towns(rows, 1), towns(rows // 100, 2)
    started = clock()
    wb.Places(few).dbscan(1000)
    print(f"First DBSCAN, which loads its kernels: {clock() - started:.2f} s\n")
    alone(points)
    results = clusters(few, 5000) + clusters(points, 1000)
    results += (
        searches(few, few[::-1]) + searches(points, few) + searches(points, towns(rows // 4, 3))
    )
    print_table(HEADINGS, results + containment(points) + queries(towns(10 * rows, 4)))


if __name__ == "__main__":
    main()
