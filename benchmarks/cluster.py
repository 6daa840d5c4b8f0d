"""AQL on a cluster, beside Dask DataFrame on the same one: `python benchmarks/cluster.py FOLDER`.

The folder keeps the generated Parquet files (about 1.1 GB), so that a second run is quick.
"""

import argparse
import functools
import gc
import itertools
import logging
import sys
from collections.abc import Callable
from pathlib import Path

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from timing import best_of, peak_growth, print_table

import workbench as wb

ROWS_A_FILE = 5_000_000
TEXTS = {"region": 12, "product": 500, "channel": 4}
MEASURES = "AGGREGATE revenue = SUM(s.price), units = SUM(s.units), n = COUNT()"
QUERIES = {
    "group by": f"FOR s IN sales COLLECT product = s.product {MEASURES}"
    " RETURN { product, revenue, units, n }",
    "CUBE": "FOR s IN sales"
    f" COLLECT CUBE(region = s.region, product = s.product, channel = s.channel) {MEASURES}"
    " RETURN { region, product, channel, revenue, units, n }",
}
KEYS = {"group by": ["product"], "CUBE": list(TEXTS)}


def write_file(path: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    columns = {}
    for name, count in TEXTS.items():
        texts = pa.array([f"{name} {at:03}" for at in range(count)])
        columns[name] = texts.take(rng.integers(count, size=ROWS_A_FILE))
    columns["units"] = rng.integers(1, 20, ROWS_A_FILE)
    columns["price"] = rng.integers(100, 50_000, ROWS_A_FILE) / 100
    unfinished = path.with_name(f".{path.name}")
    pq.write_table(pa.table(columns), unfinished)
    unfinished.rename(path)


def generate(client: distributed.Client, folder: Path, rows: int) -> Path:
    own = folder / str(rows)
    own.mkdir(parents=True, exist_ok=True)
    paths = [own / f"part-{at:03}.parquet" for at in range(rows // ROWS_A_FILE)]
    missing = [(path, seed) for seed, path in enumerate(paths) if not path.exists()]
    client.gather([client.submit(write_file, *each) for each in missing])
    return own


def as_text(files: Path, keys: list[str]) -> dd.DataFrame:
    """Whole files, or `filesystem="arrow"`, would take a worker past its 2 GB."""
    return dd.read_parquet(files, columns=[*keys, "price", "units"], split_row_groups=2)


def as_categories(files: Path, keys: list[str]) -> dd.DataFrame:
    """`read_parquet` cannot keep the files' dictionaries, but a reader of one's own can."""
    read = functools.partial(
        pd.read_parquet, columns=[*keys, "price", "units"], read_dictionary=keys
    )
    paths = sorted(files.iterdir())
    texts = {key: pd.Series(dtype="category") for key in keys}
    meta = pd.DataFrame({**texts, "price": pd.Series(dtype=float), "units": pd.Series(dtype=int)})
    return dd.from_map(read, paths, meta=meta, enforce_metadata=False)


READINGS = {
    "read_parquet": as_text,
    "categories": as_categories,
}


def _totals(frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    sums = {"revenue": ("price", "sum"), "units": ("units", "sum"), "n": ("units", "size")}
    return frame.groupby(keys, observed=True, sort=False).agg(**sums)


def on_dask(files: Path, keys: list[str], reading: str) -> pd.DataFrame:
    """It groups by all keys on the cluster. The coarser sets of a CUBE come from that result."""
    frame = READINGS[reading](files, keys)
    finest = _totals(frame, keys).compute().reset_index()
    if len(keys) == 1:
        return finest
    measures = ["revenue", "units", "n"]
    sets = (kept for size in range(1, len(keys)) for kept in itertools.combinations(keys, size))
    coarser = [finest.groupby(list(kept))[measures].sum().reset_index() for kept in sets]
    return pd.concat([finest, *coarser, finest[measures].sum().to_frame().T])


def release_memory() -> None:
    """Arrow keeps freed memory, and each run should start without the last one's."""
    gc.collect()
    pa.default_memory_pool().release_unused()


def timed(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        distributed.get_client().run(release_memory)
        times.append(best_of(run, 1))
    return min(times)


def check(ours: wb.Result, theirs: pd.DataFrame) -> None:
    frame = ours.to_pandas()
    for name in ("revenue", "units", "n"):
        np.testing.assert_allclose(np.sort(frame[name]), np.sort(theirs[name].astype(float)))


def race(workspace: wb.Workspace, tables: dict[int, Path]) -> None:
    lines, profiles = [], []
    for name, query in QUERIES.items():
        ways = list(READINGS)
        for rows, files in tables.items():
            ours = functools.partial(workspace.aql, query, {"sales": files}, cache=False)
            first = timed(ours, 1)
            growth, result = peak_growth(ours)
            is_small = rows == min(tables)
            if is_small:
                check(result, on_dask(files, KEYS[name], "categories"))
            seconds = timed(ours, 3)
            theirs = functools.partial(on_dask, files, KEYS[name])
            peers = {way: timed(functools.partial(theirs, way), 2) for way in ways}
            ways = [min(peers, key=peers.__getitem__)]  # only the faster goes on to more rows
            times = [f"{each:.2f} s" for each in (first, seconds)]
            times += [f"{peers[way]:.2f} s" if way in peers else "" for way in READINGS]
            ratio, memory = f"{min(peers.values()) / seconds:.1f}x", f"{growth / 1e6:.0f} MB"
            lines.append([name, f"{rows:,}", *times, ratio, memory])
            print(*lines[-1], file=sys.stderr)
        profiles.append(result.profile)
    dask_ways = [f"Dask, {way}" for way in READINGS]
    print_table(["query", "rows", "first", "again", *dask_ways, "ratio", "client grows"], lines)
    print(*profiles, sep="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=200_000_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    with (
        # Memory that pandas has freed but not given back could pause a worker for good.
        dask.config.set({"distributed.worker.memory.pause": False}),
        distributed.LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        sizes = [max(options.rows // 10, ROWS_A_FILE), options.rows]
        tables = {rows: generate(client, options.folder, rows) for rows in sizes}
        race(wb.Workspace(client=client), tables)


if __name__ == "__main__":
    main()
