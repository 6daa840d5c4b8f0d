"""Avro files and SQLite tables, beside the fastest other way to read or write them."""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

import workbench as wb
from workbench.engine import databases

ROWS = 500_000


def compare(task: str, ours: Callable[[], object], peer: str, theirs: Callable[[], object]) -> None:
    mine, other = (min(timeit.repeat(work, number=1, repeat=3)) for work in (ours, theirs))
    print(f"{task}: {mine:.2f} s, {peer} {other:.2f} s, {other / mine:.2f} times as fast")


def main(folder: Path) -> None:
    chance = np.random.default_rng(0)
    shops = pa.array(chance.integers(0, 100, ROWS)).cast(pa.string())
    table = pa.table({"id": np.arange(ROWS), "revenue": chance.random(ROWS), "shop": shops})
    result, frame, path = wb.Result(table), pl.DataFrame(table), folder / "ours.avro"
    compare(
        "Write Avro",
        lambda: result.export(path),
        "Polars",
        lambda: frame.write_avro(folder / "theirs.avro", "snappy"),
    )

    def read_afresh() -> None:
        wb.default_workspace().clear_caches()
        wb.read(path).to_arrow()

    compare("Read Avro", read_afresh, "Polars", lambda: pl.read_avro(path))

    url = f"sqlite:///{folder}/shop.db"
    result.export(url, table="sales")
    with databases.connect_sqlite(folder / "shop.db", timeout=1) as link, link.cursor() as cursor:
        compare(
            "Read SQLite",
            lambda: wb.read(url, table="sales").to_arrow(),
            "ADBC alone",
            lambda: cursor.execute("SELECT * FROM sales").fetch_arrow_table(),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
