"""Whatever goes in comes back, by every path that writes or reads it."""

import datetime as dt
import uuid
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.store import comparing

NANOSECONDS = [1_700_000_000_123_456_789, None, -1]
COLUMNS = {
    "uint8": pa.array([255, None, 0], pa.uint8()),
    "uint32": pa.array([2**32 - 1, None, 0], pa.uint32()),
    "uint64": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "int64": pa.array([2**63 - 1, None, -(2**63)]),
    "float16": pa.array([1.5, None, -2.0], pa.float16()),
    "floats": pa.array([float("inf"), None, -float("inf")]),
    "bool": pa.array([True, None, False]),
    "text": pa.array(["", None, "é\0'\"" * 100]),
    "binary": pa.array([b"\xff\0", None, b""]),
    "fixed": pa.array([b"ab", None, b"cd"], pa.binary(2)),
    "decimal": pa.array([Decimal("9" * 36 + ".99"), None, Decimal("-0.01")], pa.decimal128(38, 2)),
    "date": pa.array([dt.date(1, 1, 1), None, dt.date(9999, 12, 31)]),
    "ns": pa.array(NANOSECONDS, pa.timestamp("ns")),
    "ns_zone": pa.array(NANOSECONDS, pa.timestamp("ns", "Asia/Tokyo")),
    "us": pa.array([1, None, -1], pa.timestamp("us")),
    "s_zone": pa.array([1, None, -1], pa.timestamp("s", "Europe/Berlin")),
    "duration": pa.array([1, None, -1], pa.duration("ms")),
    "time": pa.array([1, None, 86_399], pa.time32("s")),
    "time_ns": pa.array([1, None, 2], pa.time64("ns")),
    "category": pa.array(pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True)),
    "number_category": pa.array(pd.Categorical([3, None, 1], [3, 2, 1])),
    "null": pa.nulls(3),
    "uuid": pa.array([uuid.UUID(int=1).bytes, None, uuid.UUID(int=2).bytes], pa.uuid()),
    "list": pa.array([[2**64 - 1, None], None, []], pa.list_(pa.uint64())),
    "empty_lists": pa.array([[], None, [None]]),
    "vector": pa.array([[1, 2], None, [3, 4]], pa.list_(pa.float32(), 2)),
    "map": pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.uint8())),
    "struct": pa.array(
        [{"at": [1]}, None, {"at": None}], pa.struct({"at": pa.list_(pa.timestamp("ns", "UTC"))})
    ),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_type_comes_back(store, name, monkeypatch):
    rows = pa.table({"id": [0, 1, 2], "x": COLUMNS[name]})
    store.write("t", rows[:2], key="id")
    store.write("t", rows[2:])
    assert store.read("t").to_arrow().equals(rows)

    turned = pa.table({"id": [0, 1, 2], "x": rows["x"].take([1, 0, 2])})
    store.write("t", turned, mode="upsert")
    stored = store.read("t").to_arrow()
    assert stored.take(pa.compute.sort_indices(stored["id"])).equals(turned)
    changed = [] if name == "null" else [0, 1]
    assert [row["id"] for row in store.diff("t", 1).to_list()] == changed
    monkeypatch.setattr(comparing, "ROWS_WORTH_KERNELS", 1)
    assert [row["id"] for row in wb.diff(rows, turned, key="id").to_list()] == changed
    assert len(store.changes("t")) == 3 + len(changed)
    assert store.table("t").row_changes(0).added.schema == rows.schema
    assert len(pl.read_delta(store.folder / "t")) == 3


@pytest.mark.parametrize("name", COLUMNS)
def test_deleting_by_a_condition_on_any_type(store, name):
    store.write("t", pa.table({"id": [0, 1, 2], "x": COLUMNS[name]}))
    store.delete("t", where="row.x != null")
    assert [row["id"] for row in store.read("t").to_list()] == (
        [0, 1, 2] if name == "null" else [1]
    )
    store.delete("t", where="row.x == null")
    assert len(store.read("t")) == 0


@pytest.mark.parametrize("name", sorted(COLUMNS.keys() - {"null"}))
def test_any_type_is_a_key(store, name):
    rows = pa.table({"x": COLUMNS[name].take([0, 2]), "n": [1, 2]})
    store.write("t", rows[:1], key="x")
    store.write("t", rows[1:], key="x")
    store.write("t", rows.set_column(1, "n", [[1, 3]]), mode="upsert")
    assert sorted(store.read("t").to_arrow()["n"].to_pylist()) == [1, 3]
    assert store.diff("t", 1).counts == {"ADDED": 0, "MODIFIED": 1, "DELETED": 0}


def test_a_frame_comes_back(store):
    frame = wb.datasets.sales(500)
    frame["kind"] = pd.Categorical(["b", "a"] * 250, ["c", "b", "a"])
    frame["rank"] = frame["kind"].cat.as_ordered()
    frame["at"] = pd.date_range("2026-03-28", periods=500, freq="h", tz="Europe/Berlin", unit="ns")
    store.write("t", frame)
    pd.testing.assert_frame_equal(store.read("t").to_pandas(), frame)


def test_polars_both_ways(store):
    frame = pl.DataFrame({"id": [1, 2], "text": ["a", None], "tags": [["x"], []]})
    frame = frame.with_columns(kind=pl.Series(["u", "v"], dtype=pl.Enum(["v", "u"])))
    store.write("t", frame)
    assert pl.read_delta(store.folder / "t").to_dicts() == frame.to_dicts()
    assert store.read("t").to_list() == frame.to_dicts()
    assert not len(wb.diff(frame.reverse(), store.table("t"), key="id"))


def test_categories_grow_and_units_become_finer(store):
    first = {"c": pd.Categorical(["a"]), "at": pd.to_datetime(["2026-01-01"]).as_unit("s")}
    store.write("t", pd.DataFrame(first))
    moment = dt.datetime(2026, 1, 1, microsecond=5)
    store.write("t", [{"c": f"c{n}", "at": moment} for n in range(300)])
    frame = store.read("t").to_pandas()
    assert list(frame.c.cat.categories) == list(frame.c) == ["a", *(f"c{n}" for n in range(300))]
    assert frame["at"].iloc[-1] == moment


def test_nanoseconds_are_not_rounded_into_a_coarser_column(store):
    store.write("t", pa.table({"x": COLUMNS["us"]}))
    with pytest.raises(wb.SchemaError, match="`x` in row 0"):
        store.write("t", pa.table({"x": COLUMNS["ns"]}))


@pytest.mark.parametrize(
    "name", ["a b", "a.b", ".a", 'q"`x', "Größe (€)", "select", "A", "x'--", "1"]
)
def test_any_column_name(store, name):
    store.write("t", [{name: 1, "source": 1}, {name: 2, "source": 2}])
    store.write("t", [{name: 2, "source": 3, f"{name}2": 4}], mode="upsert", key=name)
    store.write("t", [{"source": 3, name: 7}], mode="upsert", key="source")
    store.delete("t", [{name: 1}], key=name)
    assert store.read("t").to_list() == [{name: 7, "source": 3, f"{name}2": 4}]
    assert len(store.diff("t", 0, key=name)) == 3
