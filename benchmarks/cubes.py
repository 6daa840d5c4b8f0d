"""30 drills and filters, beside DuckDB on a native table: `python benchmarks/cubes.py [rows]`."""

import itertools
import statistics
import sys
import time

import duckdb
from timing import print_table

import workbench as wb

TEXTS = ("region", "category", "channel")
SQL = {
    "sold_at.year": "year(sold_at)",
    "sold_at.quarter": "quarter(sold_at)",
    "sold_at.month": "month(sold_at)",
}
MEASURES = {
    "revenue": "sum(revenue)",
    "quantity": "sum(quantity)",
    "average rating": "avg(rating)",
}


def walk(cube: wb.Cube) -> list[dict]:
    """Each view differs from the one before by what one click changes."""
    region, category, channel = (cube.members(name) for name in TEXTS)
    year, quarter = cube.members("sold_at.year"), cube.members("sold_at.quarter")
    changes = [
        {"rows": ["region", "store_id"], "columns": list(SQL), "measures": ["revenue"]},
        {"expand_rows": [[region[0]]]},
        {"expand_rows": [[region[0]], [region[1]]]},
        {"expand_columns": [[year[0]]]},
        {"expand_columns": [[year[0]], [year[0], quarter[1]]]},
        *({"filters": {"channel": [member]}} for member in channel),
        *({"filters": {"channel": channel[:2], "category": [member]}} for member in category[:3]),
        {"filters": {}},
        {"measures": ["revenue", "quantity"]},
        {"rows": ["category", "product_id"], "expand_rows": []},
        {"expand_rows": [[category[0]]]},
        {"expand_rows": [[category[0]], [category[2]]]},
        *({"filters": {"region": [member]}} for member in region[:3]),
        {"columns": ["channel"], "expand_columns": []},
        {"measures": ["average rating"]},
        {"filters": {"region": region[:2], "rating": [4, 5]}},
        {"filters": {"rating": [1]}},
        {"rows": ["store_id", "category"], "expand_rows": []},
        {"expand_rows": [[cube.members("store_id")[0]]]},
        {"filters": {}},
        {"measures": ["revenue"]},
        {"columns": list(SQL)},
        {"expand_columns": [[year[-1]]]},
        {"filters": {"channel": channel[:1]}},
    ]
    return list(itertools.accumulate(changes, lambda view, change: view | change))


def as_sql(view: dict) -> str:
    """The groups of the levels that show, with their subtotals."""
    rollups, keys = [], []
    for axis in ("rows", "columns"):
        depth = 1 + max(map(len, view.get(f"expand_{axis}", [])), default=0)
        shown = [SQL.get(name, name) for name in view[axis][:depth]]
        rollups.append(f"ROLLUP({', '.join(shown)})")
        keys += shown
    tests = [f"{name} IN {tuple(members)}" for name, members in view.get("filters", {}).items()]
    outputs = ", ".join([*keys, *(MEASURES[name] for name in view["measures"])])
    where = " AND ".join(tests) or "true"
    return f"SELECT {outputs} FROM sales WHERE {where} GROUP BY {', '.join(rollups)}"


def timed(run, *arguments, **options) -> float:
    started = time.perf_counter()
    run(*arguments, **options)
    return time.perf_counter() - started


def main() -> None:
    sales = wb.datasets.sales(int(float(sys.argv[1])) if len(sys.argv) > 1 else 10_000_000)
    connection = duckdb.connect()
    connection.register("source", sales.astype(dict.fromkeys(TEXTS, "category")))
    loading = timed(connection.execute, "CREATE TABLE sales AS FROM source")
    wb.Cube(sales[:100_000]).pivot(rows="region")  # loads the kernels

    started = time.perf_counter()
    cube = wb.Cube(sales)
    making = time.perf_counter() - started
    views, scans = walk(cube), cube.snapshot.scans
    ours = [timed(cube.pivot, **view) for view in views]
    theirs = [
        timed(lambda sql: connection.sql(sql).to_arrow_table(), as_sql(view)) for view in views
    ]
    figures = {
        "making the cube, or the table": (making, loading),
        "the whole walk": (sum(ours), sum(theirs)),
        "the median step": (statistics.median(ours), statistics.median(theirs)),
        "the slowest step": (max(ours), max(theirs)),
    }
    rows = [
        [name, f"{own * 1000:.0f}", f"{peer * 1000:.0f}", f"{peer / own:.1f}x"]
        for name, (own, peer) in figures.items()
    ]
    print(
        f"{len(sales):,} rows; {cube.snapshot.scans - scans} of {len(views)} steps read them; ms\n"
    )
    print_table(["", "Workbench", "DuckDB", "faster"], rows)


if __name__ == "__main__":
    main()
