"""The paths that only many rows or many groups reach, checked against pandas and DuckDB."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb

ROWS = 600_000
KERNELS = wb.Workspace(executor="kernels", threads=3)
DUCKDB = wb.Workspace(executor="duckdb")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(5)

    def texts(count, pattern):
        words = pa.array([pattern.format(number * 7919 % count) for number in range(count)])
        return words.take(rng.integers(count, size=ROWS)).to_pandas()

    late_outlier = rng.integers(50, size=ROWS)
    late_outlier[ROWS // 7 + 5000] = 4000
    values = rng.normal(size=ROWS)
    values[rng.random(ROWS) < 0.05] = np.nan
    return pd.DataFrame(
        {
            "few": rng.integers(5, size=ROWS),
            "many": rng.integers(400_000, size=ROWS),
            "wide": rng.integers(-(2**62), 2**62, ROWS),
            "clustered": np.where(rng.random(ROWS) < 0.001, 2**60, rng.permutation(ROWS)),
            "outlier": late_outlier,
            "short": texts(70_000, "k{}"),
            "long": texts(3000, "p" * 90 + "{}"),
            "value": values,
        }
    )


@pytest.mark.parametrize(
    "collect",
    [
        "many AGGREGATE a = SUM(r.value), b = VARIANCE(r.value), c = MEDIAN(r.value)",
        "wide AGGREGATE a = AVG(r.value), b = MIN(r.few)",
        "clustered AGGREGATE a = COUNT()",
        "value AGGREGATE a = MAX(r.short)",
        "outlier AGGREGATE a = SUM(r.few), b = SUM(r.many), c = SUM(r.outlier), d = SUM(r.few + 1)",
        "short, long AGGREGATE a = COUNT(r.value)",
        "many, short, long, outlier, wide AGGREGATE a = SUM(r.value)",
        "long AGGREGATE a = COUNT_DISTINCT(r.many), b = COUNT_DISTINCT(r.value)",
        "CUBE(few, long) AGGREGATE a = COUNT_DISTINCT(r.many), b = PERCENTILE(r.value, 90)",
        "ROLLUP(short, many) AGGREGATE a = STDDEV(r.value)",
        "AGGREGATE a = MEDIAN(r.few), b = COUNT_DISTINCT(r.wide), c = CORR(r.many, r.value)",
    ],
)
@pytest.mark.parametrize("condition", ["true", "r.few > 1"])
def test_the_executors_agree(frame, collect, condition):
    head, _, entries = collect.partition("AGGREGATE")
    keys = head.removeprefix("CUBE").removeprefix("ROLLUP").strip(" ()")
    measures = ", ".join(name for name in "abcd" if f" {name} =" in entries)
    outputs = ", ".join(filter(None, [keys, measures]))
    query = f"FOR r IN t FILTER {condition} COLLECT {collect} RETURN {{ {outputs} }}"
    ours, theirs = (workspace.aql(query, {"t": frame}) for workspace in (KERNELS, DUCKDB))
    assert ours.profile.executor == "kernels"
    pd.testing.assert_frame_equal(ours.to_pandas(), theirs.to_pandas(), rtol=1e-9, atol=1e-9)


def test_distinct_keeps_the_first_appearances(frame):
    result = KERNELS.aql("FOR r IN t RETURN DISTINCT r.short", {"t": frame})
    assert result.to_list() == frame["short"].unique().tolist()


def test_top_rows_across_threads(frame):
    query = """
        FOR r IN t LET n = ROW_NUMBER() OVER (PARTITION BY r.long ORDER BY r.few DESC)
        FILTER n <= 2 RETURN r.wide"""
    best = frame.sort_values("few", ascending=False, kind="stable").groupby("long").head(2)
    assert KERNELS.aql(query, {"t": frame}).to_list() == best.sort_index()["wide"].tolist()


def test_text_with_a_value_a_row_is_left_to_duckdb():
    table = pa.table({"id": pa.array(np.arange(ROWS)).cast(pa.string())})
    result = KERNELS.aql(
        'FOR r IN t FILTER r.id LIKE "%7" COLLECT WITH COUNT INTO n RETURN n', {"t": table}
    )
    assert (result.to_list(), result.profile.executor) == ([ROWS // 10], "duckdb")


@pytest.mark.parametrize(
    "values", [[2**63 - 1] * 3, [-(2**63), -1, 0], [-(2**63), 5], [2**62] * 4 + [None]]
)
def test_extreme_integers(values):
    query = """FOR r IN t COLLECT AGGREGATE s = SUM(r.n), low = MIN(r.n), n = COUNT(r.n),
        kinds = COUNT_DISTINCT(r.n) RETURN [s, low, n, kinds]"""
    known = [value for value in values if value is not None]
    result = KERNELS.aql(query, {"t": pa.table({"n": values})}).to_list()
    assert result == [[sum(known), min(known), len(known), len(set(known))]]


@pytest.mark.parametrize("condition", ["r.n < 0", "r.n <= r.n", "r.n != 5", "r.n / 2 < 0"])
def test_the_least_integer_is_not_null(condition):
    query = f"FOR r IN t FILTER {condition} COLLECT WITH COUNT INTO n RETURN n"
    assert KERNELS.aql(query, {"t": pa.table({"n": [-(2**63)]})}).to_list() == [1]


def test_decimals_past_64_bits_sum_exactly():
    values = [Decimal("123456789012345678901.25"), Decimal("-0.50"), None]
    query = "FOR r IN t COLLECT AGGREGATE s = SUM(r.x) RETURN s"
    assert KERNELS.aql(query, {"t": pa.table({"x": values})}).to_list() == [sum(values[:2])]


def test_variance_of_large_close_values():
    values = 1e9 + np.random.default_rng(1).random(ROWS)
    query = "FOR r IN t COLLECT AGGREGATE v = VARIANCE(r.x) RETURN v"
    (variance,) = KERNELS.aql(query, {"t": pa.table({"x": values})}).to_list()
    assert variance == pytest.approx(np.var(values - 1e9, ddof=1), rel=1e-6)
