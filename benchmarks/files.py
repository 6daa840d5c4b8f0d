"""Queries on files that have not been read before, beside DuckDB on the same files.

Run it with `uv run python benchmarks/files.py [rows]`.
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb
from timing import best_of, print_table

import workbench as wb
from workbench.engine.tables.files import file_cache, paths

REPEATS = 3
SALES = """
SELECT i AS id, 'region ' || hash(i) % 12 AS region, 'product ' || hash(i + 1) % 1000 AS product,
    (hash(i + 2) % 100)::INTEGER AS units, round(hash(i + 3) % 100000 / 100, 2) AS price,
    DATE '2024-01-01' + (hash(i + 4) % 900)::INTEGER AS day
FROM range($rows) AS numbers(i)
"""
QUESTIONS = {
    "sum by region": (
        "COLLECT region = s.region AGGREGATE total = SUM(s.price) RETURN { region, total }",
        "SELECT region, sum(price) FROM sales GROUP BY region ORDER BY region",
    ),
    "filtered, by product": (
        'FILTER s.day >= "2025-06-01" COLLECT product = s.product'
        " AGGREGATE units = SUM(s.units), price = AVG(s.price) RETURN { product, units, price }",
        "SELECT product, sum(units), avg(price) FROM sales WHERE day >= '2025-06-01'"
        " GROUP BY product ORDER BY product",
    ),
    "100 rows by id": (
        "FILTER s.id >= 500000 AND s.id < 500100 RETURN s",
        "SELECT * FROM sales WHERE id >= 500000 AND id < 500100",
    ),
    "top 10": (
        "SORT s.price DESC LIMIT 10 RETURN { id: s.id, price: s.price }",
        "SELECT id, price FROM sales ORDER BY price DESC, id LIMIT 10",
    ),
    "every row": ("RETURN s", "SELECT * FROM sales"),
}


def compare(path: Path, aql: str, sql: str) -> tuple[float, float]:
    workspace = wb.Workspace()
    connection = duckdb.connect(config={"threads": workspace.threads})

    def ours() -> object:
        file_cache.clear()
        workspace.clear_caches()
        return workspace.aql(f"FOR s IN sales {aql}", {"sales": path}, cache=False).to_arrow()

    def theirs() -> object:
        return connection.sql(sql.replace("FROM sales", f"FROM '{path}'")).to_arrow_table()

    return best_of(ours, REPEATS), best_of(theirs, REPEATS)


def main(rows: int = 10_000_000) -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("sales.csv", "sales.parquet")]
        for path in files:
            duckdb.execute(f"COPY ({SALES}) TO '{path}'", {"rows": rows})
        time.sleep(paths.SETTLING_NS / 1e9)  # a file is looked at more often while it is new
        for path in files:
            for question, (aql, sql) in QUESTIONS.items():
                ours, theirs = compare(path, aql, sql)
                times = (f"{ours * 1000:,.0f}", f"{theirs * 1000:,.0f}", f"{ours / theirs:.2f}")
                lines.append((path.name, question, *times))
    print_table(("file", "query", "Workbench ms", "DuckDB ms", "ratio"), lines)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
