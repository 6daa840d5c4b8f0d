"""No cache hides an edit, and no edit reaches a result."""

import gc
import os
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb

TOTALS = "FOR r IN t COLLECT k = r.k AGGREGATE n = SUM(r.n) RETURN { k, n }"


def totals(workspace, table):
    return {row["k"]: row["n"] for row in workspace.aql(TOTALS, {"t": table}).to_list()}


def by_loc(frame):
    frame.loc[0, "k"], frame.loc[2, "n"] = "b", 9


def by_array(frame):
    frame["k"].array[0], frame["n"].array[2] = "b", 9


def by_assignment(frame):
    frame["k"], frame["n"] = ["b", "b", "a"], [1, 2, 9]


@pytest.mark.parametrize("edit", [by_loc, by_array, by_assignment])
@pytest.mark.parametrize("key_type", ["str", "category", "object"])
def test_an_edit_to_a_frame_shows(workspace, edit, key_type):
    frame = pd.DataFrame({"k": pd.Series(["a", "b", "a"], dtype=key_type), "n": [1, 2, 3]})
    assert totals(workspace, frame) == {"a": 4, "b": 2}
    edit(frame)
    assert totals(workspace, frame) == {"a": 9, "b": 3}


@pytest.mark.parametrize("wrap", [lambda data: pd.DataFrame(data, copy=False), pa.table])
def test_a_write_to_a_shared_array_shows(workspace, wrap):
    keys, numbers = np.array([1, 2, 1]), np.array([1.0, 2.0, 3.0])
    table = wrap({"k": keys, "n": numbers})
    assert totals(workspace, table) == {1: 4, 2: 2}
    keys[0], numbers[1] = 10**12, 7
    assert totals(workspace, table) == {1: 3, 2: 7, 10**12: 1}


def test_an_edit_to_a_polars_frame_shows(workspace):
    frame = pl.DataFrame({"k": ["a", "b", "a"], "n": [1, 2, 3]})
    assert totals(workspace, frame) == {"a": 4, "b": 2}
    frame[0, "k"] = "b"
    assert totals(workspace, frame) == {"a": 3, "b": 3}


def test_a_rewritten_file_shows_even_with_its_size_and_time(workspace, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("k,n\na,1\n")
    before = path.stat()
    assert totals(workspace, path) == {"a": 1}
    path.write_text("k,n\na,2\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert totals(workspace, path) == {"a": 2}


def test_a_file_at_rest_is_cached_until_it_changes(tmp_path):
    workspace, path = wb.Workspace(), tmp_path / "t.csv"
    path.write_text("k,n\na,1\n")
    time.sleep(2.1)  # a newer file has no version yet
    assert [workspace.aql(TOTALS, {"t": path}).profile.cached for _ in range(2)] == [False, True]
    path.write_text("k,n\na,2\n")
    assert totals(workspace, path) == {"a": 2}


def test_a_result_outlives_edits(workspace):
    frame = pd.DataFrame({"n": [1, 2], "x": [0.5, np.nan], "k": ["a", "b"]})
    result = workspace.aql("FOR r IN t RETURN r", {"t": frame})
    for edited in (frame, result.to_pandas()):
        edited["n"].array[0], edited["x"].array[0], edited["k"].array[0] = 9, 9, "z"
    assert result.to_list() == [{"n": 1, "x": 0.5, "k": "a"}, {"n": 2, "x": None, "k": "b"}]


def test_the_result_cache_tells_tables_and_binds_apart():
    workspace = wb.Workspace()
    one, two = (workspace.aql(f"RETURN {{ n: {n} }}") for n in (1, 2))

    def run(table, bound, **options):
        result = workspace.aql(
            "FOR r IN t RETURN [TO_STRING(r.n), TO_STRING(@x)]",
            {"t": table},
            {"x": bound},
            **options,
        )
        return *result.to_list()[0], result.profile.cached

    assert run(one, 1) == ("1", "1", False)
    assert run(one, 1) == ("1", "1", True)
    assert run(one, 1, cache=False) == ("1", "1", False)
    assert run(one, True) == ("1", "true", False)
    assert run(two, True) == ("2", "true", False)
    ids = [1]
    assert run(one, ids) == ("1", "[1]", False)
    ids.append(2)
    assert run(one, ids) == ("1", "[1,2]", False)


@pytest.mark.parametrize(
    ("query", "seconds"), [("RETURN RAND()", 60), ("RETURN DATE_NOW()", 60), ("RETURN 1", 0)]
)
def test_chance_clocks_and_expired_results_are_not_served(query, seconds):
    workspace = wb.Workspace(cache_seconds=seconds)
    assert not any(workspace.aql(query).profile.cached for _ in range(2))


def test_the_result_cache_is_bounded():
    workspace = wb.Workspace(memory_limit="100MB")
    for first in range(12):
        workspace.aql(f"FOR n IN {first}..100000 RETURN n")
    assert 0 < workspace.memory()["cached_results"] <= 5_000_000


def test_codes_go_with_their_frame():
    workspace = wb.Workspace(executor="kernels")
    frame = pd.DataFrame({"k": ["a", "b"] * 500, "n": 1})
    totals(workspace, frame)
    assert workspace.memory()["column_codes"] >= 1000
    del frame
    gc.collect()
    assert workspace.memory()["column_codes"] == 0
