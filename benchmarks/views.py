"""Catching up with 1,000 changes to a stored table, against running the view's query again.

The changes are 600 updates, 200 inserts and 200 deletes, in two versions. After a change the query
has to read the files, in AQL or in DuckDB, and the better of the two counts. For comparison, AQL
also runs with the columns in memory already. No result is cached.
"""

import statistics
import tempfile
import time

import duckdb
import numpy as np
import pyarrow as pa
from deltalake import DeltaTable
from timing import best_of, print_table

import workbench as wb

SIZES = (1_000_000, 10_000_000)
ROUNDS = 7
# A key, and the aggregates in a spelling that AQL and SQL share.
VIEWS = {
    "sum, count, mean by 12": ("region", "SUM(amount), COUNT(amount), AVG(units)"),
    "deviation by 10,000": ("customer", "SUM(amount), STDDEV(amount)"),
    "min, max, median by 12": ("region", "MIN(amount), MAX(amount), MEDIAN(amount)"),
    "all ten by 1,000": (
        "product",
        "COUNT(amount), SUM(amount), AVG(amount), MIN(amount), MAX(amount), STDDEV(amount), "
        "VARIANCE(amount), MEDIAN(amount), PERCENTILE(amount,90), COUNT_DISTINCT(units)",
    ),
}


def sales(rng: np.random.Generator, ids: np.ndarray) -> pa.Table:
    regions = pa.array([f"region {number}" for number in range(12)])
    return pa.table(
        {
            "id": ids,
            "region": regions.take(rng.integers(12, size=len(ids))),
            "product": rng.integers(1_000, size=len(ids)),
            "customer": rng.integers(10_000, size=len(ids)),
            "units": rng.integers(1, 50, size=len(ids)),
            "amount": rng.lognormal(4, 1, len(ids)).round(2),
        }
    )


def as_aql(key: str, aggregates: str) -> str:
    calls = aggregates.replace("(", "(s.").split(", ")
    names = [f"m{at}" for at in range(len(calls))]
    entries = ", ".join(f"{name} = {call}" for name, call in zip(names, calls, strict=True))
    return (
        f"FOR s IN sales COLLECT k = s.{key} AGGREGATE {entries} RETURN {{ k, {', '.join(names)} }}"
    )


def time_afresh(store: wb.Store, key: str, aggregates: str) -> tuple[float, ...]:
    tables, files = {"sales": store.table("sales")}, DeltaTable(store.folder / "sales").file_uris()
    calls = aggregates.replace("PERCENTILE(amount,90)", "quantile_cont(amount, 0.9)")
    calls = calls.replace("COUNT_DISTINCT(", "COUNT(DISTINCT ")
    sql = f"SELECT {key}, {calls} FROM read_parquet({files}) GROUP BY 1 ORDER BY 1"
    query = as_aql(key, aggregates)
    return (
        best_of(lambda: wb.aql(query, tables, cache=False)),
        best_of(lambda: wb.aql(query, {"sales": store.table("sales")}, cache=False)),
        best_of(lambda: duckdb.sql(sql).to_arrow_table()),
    )


def seconds(run) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def measure(size: int, folder: str) -> list[list[str]]:
    rng, store = np.random.default_rng(0), wb.Store(folder)
    store.write("sales", sales(rng, np.arange(size)), key="id")
    workspace, tables = wb.Workspace(), {"sales": store.table("sales")}
    making = {
        name: seconds(lambda name=name: workspace.view(name, as_aql(*VIEWS[name]), tables))
        for name in VIEWS
    }
    updating: dict[str, list[float]] = {name: [] for name in VIEWS}
    for turn in range(ROUNDS):
        old, new = rng.choice(size, 800, replace=False), size + 200 * turn + np.arange(200)
        store.write("sales", sales(rng, np.r_[old[:600], new]), mode="upsert")
        store.delete("sales", pa.table({"id": old[600:]}))
        for name, times in updating.items():
            times.append(seconds(workspace.tables[name].result))
    rows = []
    for name, times in updating.items():
        update, afresh = statistics.median(times), time_afresh(store, *VIEWS[name])
        figures = (f"{1000 * it:,.0f}" for it in (making[name], *afresh))
        ratio = min(afresh[1:]) / update
        rows.append([name, f"{size:,}", *figures, f"{1000 * update:.1f}", f"{ratio:.1f}x"])
    return rows


def main() -> None:
    rows = []
    for size in (1_000, *SIZES):  # the first loads the kernels
        with tempfile.TemporaryDirectory() as folder:
            found = measure(size, folder)
        rows += found if size in SIZES else []
    headings = ["view", "rows", "making it", "AQL in memory", "AQL", "DuckDB", "update", "faster"]
    print_table(headings, rows)


if __name__ == "__main__":
    main()
