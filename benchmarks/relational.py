"""Joins, sorts and windows beside DuckDB: `python benchmarks/relational.py [rows] [name ...]`.

DuckDB returns its rows in the order that AQL promises, and is handed a row number for that.
"""

import re
import sys

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from sample import SHAPES, make_frame
from timing import best_of, print_table

import workbench as wb

QUERIES = {
    "join, then group": (
        "FOR r IN x FOR d IN dim FILTER d.id == r.id6"
        " COLLECT kind = d.kind AGGREGATE s = SUM(r.v3) RETURN { kind, s }",
        "SELECT kind, sum(v3) FROM x JOIN dim ON id = id6 GROUP BY ALL ORDER BY kind",
    ),
    "join, every row": (
        "FOR r IN x FOR d IN dim FILTER d.id == r.id6 RETURN { v: r.v3, kind: d.kind }",
        "SELECT v3, kind FROM x JOIN dim ON id = id6 ORDER BY x.place, dim.place",
    ),
    "left join": (
        "FOR r IN x LET kind = FIRST(FOR d IN dim FILTER d.id == r.id6 RETURN d.kind)"
        " RETURN { v: r.v3, kind }",
        "SELECT v3, kind FROM x LEFT JOIN dim ON id = id6 ORDER BY x.place",
    ),
    "filter": (
        "FOR r IN x FILTER r.v3 < 10 RETURN { a: r.id1, v: r.v3 }",
        "SELECT id1, v3 FROM x WHERE v3 < 10",
    ),
    "sort": (
        "FOR r IN x SORT r.v3 DESC RETURN { a: r.id6, v: r.v3 }",
        "SELECT id6, v3 FROM x ORDER BY v3 DESC, place",
    ),
    "top 100": (
        "FOR r IN x SORT r.v3 DESC LIMIT 100 RETURN { a: r.id3, v: r.v3 }",
        "SELECT id3, v3 FROM x ORDER BY v3 DESC, place LIMIT 100",
    ),
    "q8 top 2 by group": (
        "FOR r IN x LET n = ROW_NUMBER() OVER (PARTITION BY r.id6 ORDER BY r.v3 DESC)"
        " FILTER n <= 2 RETURN { a: r.id6, v: r.v3 }",
        "SELECT id6, v3 FROM x"
        " QUALIFY row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) <= 2 ORDER BY place",
    ),
    "moving average": (
        "FOR r IN x RETURN AVG(r.v3) OVER"
        " (PARTITION BY r.id4 ORDER BY r.at ROWS BETWEEN 6 PRECEDING AND CURRENT ROW)",
        'SELECT avg(v3) OVER (PARTITION BY id4 ORDER BY "at", place'
        " ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) FROM x ORDER BY place",
    ),
}


def on_duckdb(connection, sql: str, frames: dict[str, pd.DataFrame], convert) -> pa.Table:
    for name, frame in frames.items():
        used = frame[
            [column for column in frame if re.search(rf"\b{column}\b", sql)] or frame.columns[:1]
        ]
        connection.register(
            name, convert(used.assign(place=np.arange(len(frame))) if "place" in sql else used)
        )
    return connection.sql(sql).to_arrow_table()


def main() -> None:
    rows = int(float(sys.argv[1])) if len(sys.argv) > 1 else 10_000_000
    ids = np.arange(1, rows // 100 + 1)
    frames = {
        "x": make_frame(rows, SHAPES[0]),
        "dim": pd.DataFrame({"id": ids, "kind": [f"kind {id % 50}" for id in ids]}),
    }
    connection, table = duckdb.connect(), []
    for name, (aql, sql) in QUERIES.items():
        if sys.argv[2:] and name not in sys.argv[2:]:
            continue
        ours = best_of(lambda aql=aql: wb.aql(aql, frames, cache=False), 2)
        theirs = min(
            best_of(lambda sql=sql, form=form: on_duckdb(connection, sql, frames, form), 2)
            for form in (lambda frame: frame, pa.Table.from_pandas)
        )
        table.append([name, f"{ours * 1000:.0f}", f"{theirs * 1000:.0f}", f"{ours / theirs:.2f}"])
    print(f"{rows:,} rows; ms\n")
    print_table(["query", "Workbench", "DuckDB", "time ratio"], table)


if __name__ == "__main__":
    main()
