"""A table's name where an array is expected."""

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench as wb

ROWS = pa.table({"x": [1, None, 1], "inner": [{"y": 2}, None, {"y": 5}], "wide": ["a", "b", "a"]})


@pytest.fixture
def path(tmp_path):
    pq.write_table(ROWS, tmp_path / "rows.parquet")
    return str(tmp_path / "rows.parquet")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("LENGTH(t)", 3),
        ("COUNT(@@t)", 3),
        ("LENGTH(FOR r IN t FILTER r.x == 1 RETURN r)", 2),
        ("t[*].x", [1, None, 1]),
        ("SUM(@@t[*].inner.y)", 7),
    ],
)
def test_only_the_needed_columns_are_read(workspace, path, expression, expected):
    arguments = f"RETURN {expression}", {"t": path}, {"@t": "t"}
    assert workspace.aql(*arguments).to_list() == [expected]
    assert "wide" not in str(workspace.explain(*arguments))


def test_distinct_rows_are_counted_by_their_values(workspace):
    query = "RETURN LENGTH(FOR r IN t RETURN DISTINCT r)"
    assert workspace.aql(query, {"t": ROWS.select(["wide"])}).to_list() == [2]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("t[*].widt", "no column named `widt`"),
        ("LENGTH(FOR r IN t COLLECT x = r.x RETURN r)", "gone after COLLECT"),
        ("LENGTH(tt[*].x)", "no variable named `tt`"),
    ],
)
def test_mistakes(workspace, path, expression, message):
    with pytest.raises(wb.QueryError, match=message):
        workspace.aql(f"RETURN {expression}", {"t": path})


def test_a_notebooks_text_is_not_taken_for_a_path(workspace):
    variables = {"city": "Bern"}
    with pytest.raises(wb.QueryError, match="write `@city`"):
        workspace.aql("RETURN LENGTH(city)", variables, variables)


@pytest.mark.parametrize("name", [None, "x"])
def test_a_dask_series_is_what_a_pandas_series_is(workspace, name):
    series = pd.Series([3, 1, 2], pd.Index([7, 8, 9], name="id"), name=name)
    for query in ("FOR r IN t RETURN r", "RETURN LENGTH(t)"):
        expected = workspace.aql(query, {"t": series}).to_list()
        assert workspace.aql(query, {"t": dd.from_pandas(series, 2)}).to_list() == expected
