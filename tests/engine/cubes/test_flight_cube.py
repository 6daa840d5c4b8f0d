"""Subtotals over New York's flights of 2013, against DuckDB's."""

import duckdb
import pytest

import workbench as wb
from tests.support import TABLES, assert_same, needs_tables

MEASURES = {
    "SUM(distance)": "sum(distance)",
    "AVG(arr_delay)": "avg(arr_delay)",
    "SUM(distance) / SUM(air_time)": "sum(distance) / sum(air_time)",
    "MEDIAN(dep_delay)": "median(dep_delay)",
    "COUNT_DISTINCT(tailnum)": "count(DISTINCT tailnum)",
}
QUARTER = "'2013-Q' || quarter(timezone('America/New_York', time_hour))"


@needs_tables
@pytest.mark.parametrize("count", [3, 5], ids=["from finer groups", "from the rows"])
def test_every_subtotal(count):
    path, measures = TABLES / "flights.parquet", list(MEASURES)[:count]
    cube = wb.Cube(path, dimensions=[["origin", "dest"], "time_hour"], measures=measures)
    pivot = cube.pivot(
        rows=["origin", "dest"], columns="time_hour.quarter", measures=measures, expand_rows="all"
    )
    ours = {
        (*row.path, None, None)[:2] + (*column.path, None)[:1]: values
        for row in pivot.rows
        for column in pivot.columns
        if (values := [pivot.value(row, column, name) for name in measures])[0] is not None
    }
    sql = f"""SELECT origin, dest, quarter, {", ".join(MEASURES[name] for name in measures)}
        FROM (SELECT *, {QUARTER} AS quarter FROM read_parquet(?))
        GROUP BY ROLLUP(origin, dest), ROLLUP(quarter)"""
    theirs = {row[:3]: list(row[3:]) for row in duckdb.sql(sql, params=[str(path)]).fetchall()}
    assert len(ours) > 1000
    assert_same(ours, theirs)
