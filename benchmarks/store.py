"""The store and diffs: `python benchmarks/store.py`, or `--kills 100` for the crash check."""

import argparse
import itertools
import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import deltalake
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from timing import best_of, print_table

import workbench as wb
from workbench.engine.store.writing import SETTINGS

CHANGES = 10_000
CITIES = pa.array([f"city {n}" for n in range(500)], pa.large_string())
HEADINGS = ["task", "Workbench, ms", "peer", "peer, ms", "ratio"]
CRASHES = Path(__file__).parents[1] / "tests/engine/store/crashes.py"

draw = np.random.default_rng(0)


def orders(ids: np.ndarray) -> pa.Table:
    count = len(ids)
    return pa.table(
        {
            "id": ids,
            "city": CITIES.take(draw.integers(0, len(CITIES), count)),
            "quantity": draw.integers(1, 20, count),
            "amount": draw.integers(0, 100_000, count) / 100,
        }
    )


def race(task: str, ours: Callable, peer: str, theirs: Callable, repeats: int = 3) -> list[str]:
    mine, other = best_of(ours, repeats), best_of(theirs, repeats)
    return [task, f"{mine * 1000:,.0f}", peer, f"{other * 1000:,.0f}", f"{other / mine:.1f}x"]


def pandas_diff(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    both = before.merge(after, on="id", how="outer", indicator=True)
    differs = both["_merge"] != "both"
    for name in before.columns.drop("id"):
        differs |= both[f"{name}_x"] != both[f"{name}_y"]  # the data has no nulls
    return both[differs]


def polars_diff(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    tests = (pl.col(name).ne_missing(pl.col(f"{name}_right")) for name in before.columns)
    both = before.lazy().join(after.lazy(), on="id", how="full")
    return both.filter(pl.any_horizontal(tests)).collect()


def frames(rows: int) -> list[list[str]]:
    before = orders(np.arange(rows)).to_pandas()
    after = pd.concat([before[2_000:], orders(np.arange(rows, rows + 2_000)).to_pandas()])
    after = after.reset_index(drop=True)
    after.loc[draw.choice(rows - 2_000, CHANGES - 4_000, replace=False), "amount"] += 1
    shuffled = before.sample(frac=1, random_state=0), after.sample(frac=1, random_state=1)
    cases = {
        "ids in order": (before, after),
        "ids shuffled": shuffled,
        "sparse ids": [frame.assign(id=frame.id * 1_000_003) for frame in shuffled],
        "text keys": [frame.assign(id="order-" + frame.id.astype(str)) for frame in shuffled],
    }
    found = []
    for name, sides in cases.items():
        task = f"diff of {rows:,} rows, {name}"
        in_polars = [pl.from_pandas(side) for side in sides]
        assert len(wb.diff(*sides, key="id")) == len(polars_diff(*in_polars)) == CHANGES
        for peer, compare, own in (
            ("pandas", pandas_diff, sides),
            ("Polars", polars_diff, in_polars),
        ):
            ours = partial(wb.diff, *own, key="id")
            found.append(race(task, ours, peer, partial(compare, *own)))
    return found


def stored(folder: Path, rows: int) -> list[list[str]]:
    store, table = wb.Store(folder / "store"), orders(np.arange(rows))
    numbers, bare = itertools.count(), folder / "bare"
    store.write("orders", table)
    deltalake.write_deltalake(bare, table, configuration=SETTINGS)

    def merge(changed: pa.Table) -> None:
        merger = deltalake.DeltaTable(bare).merge(
            changed, "t.id = s.id", "s", "t", streamed_exec=False
        )
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def upsert(task: str, ids: np.ndarray) -> list[str]:
        changed = orders(ids)
        ours = partial(store.write, "orders", changed, mode="upsert", key="id")
        return race(task, ours, "deltalake", partial(merge, changed), repeats=1)

    def change_feed() -> pa.Table:
        return pa.table(deltalake.DeltaTable(bare).load_cdf(1, 1).read_all())

    def diff() -> wb.Result:
        return wb.Store(store.folder).diff("orders", 0, 1)

    def query() -> wb.Result:
        text = "FOR o IN orders FILTER o.id < 100000 COLLECT AGGREGATE n = SUM(o.amount) RETURN n"
        return wb.aql(text, {"orders": store.table("orders", version=0)}, cache=False)

    def polars_query() -> pl.DataFrame:
        scan = pl.scan_delta(bare, version=0).filter(pl.col("id") < 100_000)
        return scan.select(pl.col("amount").sum()).collect()

    small = orders(np.arange(1_000))
    found = [
        race(
            f"write {rows:,} rows",
            lambda: store.write(f"t{next(numbers)}", table),
            "deltalake",
            lambda: deltalake.write_deltalake(folder / f"t{next(numbers)}", table),
            repeats=2,
        ),
        race(
            "append 1,000 rows",
            lambda: store.write("small", small),
            "deltalake",
            lambda: deltalake.write_deltalake(folder / "small", small, mode="append"),
            repeats=10,
        ),
        race(
            f"read {rows:,} rows",
            lambda: store.read("orders"),
            "deltalake",
            lambda: deltalake.DeltaTable(bare).to_pyarrow_table(engine="datafusion"),
        ),
        race("sum over 1% of the ids", query, "Polars", polars_query),
        upsert(f"upsert {CHANGES:,} scattered rows", draw.choice(rows, CHANGES, replace=False)),
        race(f"diff of those {CHANGES:,} changes", diff, "deltalake's raw feed", change_feed, 5),
        upsert(f"upsert {CHANGES:,} recent rows", np.arange(CHANGES) + rows - CHANGES // 2),
    ]
    assert len(diff()) == CHANGES
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="rows of the stored table")
    parser.add_argument("--kills", type=int, help="only kill this many writers, and check")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.kills:
            promised, found = runpy.run_path(str(CRASHES))["kill_rounds"](folder, arguments.kills)
            print(f"{promised} writes were acknowledged, and {found} are there, all whole.")
            return
        print_table(HEADINGS, frames(arguments.rows // 10))
        print_table(HEADINGS, stored(Path(folder), arguments.rows))


if __name__ == "__main__":
    main()
