import datetime as dt
import json
import os
import shutil
from pathlib import Path

import deltalake
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.jobs import Job

ROWS = [{"id": 1, "x": 10}, {"id": 2, "x": 20}]
FIXTURE = Path(__file__).with_name("format1")


def rows_of(store, name="t", **options):
    return sorted(store.read(name, **options).to_list(), key=lambda row: row["id"])


def schema_of(*fields):
    fields = [{"id": at, **field} for at, field in enumerate(fields, 1)]
    return wb.Schema.from_plain({"schema": "s", "table_list": [{"table": "t", "fields": fields}]})


ID = {"name": "id", "type": "Long", "isRequired": True}
X = {"name": "x", "type": "Long", "default": "-1"}


def test_appends_keep_their_order_also_when_compacted(store):
    assert [store.write("t", [{"id": -n}]) for n in range(8)] == list(range(8))
    rows = [{"id": -n} for n in range(8)]
    assert store.read("t").to_list() == rows
    assert store.compact("t") == store.compact("t") == 8
    assert store.read("t").to_list() == rows
    assert store.partitions("t").to_list()[0]["files"] == 1


def test_compaction_keeps_partitions_and_is_no_change(store):
    rows = [{"id": n, "p": ["a b/%é=", None][n % 2]} for n in range(6)]
    for row in rows:
        store.write("t", [row], partition_by="p", key="id")
    assert store.compact("t") == 6
    assert store.read("t").to_list() == rows[0::2] + rows[1::2]
    assert pl.read_delta(store.folder / "t").sort("id").to_dicts() == rows
    assert [len(part) for part in store.table("t").row_changes(5)] == [0, 0]
    assert store.vacuum("t", keep_days=1) == 0
    store.delete("t", rows[:2])
    assert rows_of(store) == rows[2:]


def test_an_inferred_schema_can_give_way_to_a_declared_one(store):
    store.write("t", ROWS)
    columns = [{"name": name, "type": "Long", "isNullable": True} for name in ("id", "x")]
    later = schema_of(*columns, X | {"name": "y"})
    expected = store.read("t", schema=later).to_list()
    store.write("t", [], schema=later)
    assert store.read("t").to_list() == expected == [row | {"y": -1} for row in ROWS]


def test_an_upsert_keeps_the_columns_that_it_lacks(store):
    store.write("t", ROWS, key="id")
    store.write("t", [{"id": 2, "y": None}, {"id": 3, "y": None}], mode="upsert")
    store.write("t", [{"id": 1, "y": 5}, {"id": 4, "y": 6}], mode="upsert")
    found = [tuple(row.values()) for row in rows_of(store)]
    assert found == [(1, 10, 5), (2, 20, None), (3, None, None), (4, None, 6)]
    assert store.read("t", version=0).names == ["id", "x"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"id": 3, "x": 1}, {"id": 4, "x": 1.5}], {}, "`x` in row 1"),
        ([{"id": 3, "x": "a", "new": 1}], {"mode": "replace"}, "`x` in row 0"),
        ([{"id": 3}, {"id": 4}, {"id": 3}], {"mode": "upsert", "key": "id"}, "3 in rows 0 and 2"),
        ([{"id": 3}, {"id": None}], {"mode": "upsert", "key": "id"}, "null in row 1"),
        (pd.DataFrame({"f": [1.0, None]}), {"mode": "replace", "key": "f"}, "null in row 1"),
        ([{"id": 5}, {"id": 2}], {"key": "id"}, "2 in row 1 .* has it already"),
        ([{"id": 5, "y": 1}], {"mode": "upsert", "key": "y"}, "null in row 0 of the table"),
        (ROWS, {"mode": "upsert"}, "needs `key`"),
        (ROWS, {"mode": "upsert", "key": "idd"}, "Did you mean `id`"),
        (ROWS, {"mode": "overwrite"}, "no mode"),
        (ROWS, {"partition_by": "x"}, "is partitioned by"),
        (ROWS, {"partition_by": ["x", "id"], "mode": "replace"}, "needs a column"),
        ([{"p": "a"}, {"p": ""}], {"partition_by": "p", "mode": "replace"}, "`p` in row 1"),
        ([{"../p": 1}], {"partition_by": "../p", "mode": "replace"}, "name a folder"),
        ([{"ID": 1}], {}, "cannot tell"),
        ([{"_change_type": 1}], {}, "does not allow"),
        (ROWS, {"schema": schema_of(ID)}, "field deleted"),
        (ROWS, {"schema": "s.json"}, "must be a `wb.Schema`"),
    ],
)
def test_a_bad_write_changes_nothing(store, rows, options, message):
    store.write("t", ROWS)
    files = set((store.folder / "t").rglob("*"))
    with pytest.raises(wb.WorkbenchError, match=message):
        store.write("t", rows, **options)
    assert set((store.folder / "t").rglob("*")) == files
    assert store.read("t").to_list() == ROWS


@pytest.mark.parametrize("name", ["..", "../t", "a/b", "a\\b", "", ".locks", "t\n", "x" * 300, 3])
def test_names_stay_in_the_folder(store, name):
    for use in (store.read, store.drop, lambda name: store.write(name, ROWS)):
        with pytest.raises(wb.StoreError, match="cannot be the name"):
            use(name)
    assert list(store.folder.parent.rglob("*")) == [store.folder]


@pytest.mark.parametrize("folder", ["a[1]", "a|b", "file/below"])
def test_a_folder_that_cannot_hold_a_store(tmp_path, folder):
    (tmp_path / "file").touch()
    with pytest.raises(wb.StoreError, match="cannot hold a store"):
        wb.Store(tmp_path / folder)


def test_a_link_is_not_followed(store, tmp_path):
    (store.folder / "t").symlink_to(tmp_path)
    with pytest.raises(wb.StoreError, match="is a link"):
        store.write("t", ROWS)


def test_a_folder_with_other_files_does_not_become_a_table(store):
    (store.folder / "t").mkdir()
    (store.folder / "t" / "notes.txt").write_text("mine")
    with pytest.raises(wb.StoreError, match="is not a table"):
        store.write("t", ROWS)


def test_a_declared_schema_evolves(store):
    store.write("t", [{"id": 1}, {"id": 2, "x": 5}], schema=schema_of(ID, X), key="id")
    with pytest.raises(wb.SchemaError, match="`y` in row 0"):
        store.write("t", [{"id": 3, "y": 1}])
    with pytest.raises(wb.SchemaError, match="`id` in row 0 is required"):
        store.write("t", [{"x": 3}])
    later = schema_of(ID | {"name": "no"}, X, {"name": "y", "type": "String", "default": "none"})
    store.write("t", [{"no": 2, "y": "b"}], schema=later, mode="upsert")
    rows = [{"no": 1, "x": -1, "y": "none"}, {"no": 2, "x": 5, "y": "b"}]
    assert store.read("t").to_list() == pl.read_delta(store.folder / "t").to_dicts() == rows
    assert store.read("t", version=0, schema=later).to_list()[0] == rows[0]
    found = store.diff("t", 0)
    assert [row["no"] for row in found.to_list()] == [2]
    assert [each[:2] for each in found.column_changes] == [("no", "RENAMED"), ("y", "ADDED")]


def test_nested_records_gain_members(store):
    store.write("t", [{"id": 1, "r": {"a": 1}, "tags": []}])
    store.write("t", [{"id": 2, "r": {"a": 2, "b": "x"}, "tags": [1]}])
    assert rows_of(store)[0] == {"id": 1, "r": {"a": 1, "b": None}, "tags": []}
    assert store.diff("t", 0, key="id").counts == {"ADDED": 1, "MODIFIED": 0, "DELETED": 0}


def test_times_survive_copying(store, tmp_path):
    store.write("t", ROWS, key="id")
    store.write("other", ROWS, key="id")
    between = dt.datetime.now()
    store.write("t", [{"id": 1, "x": 0}, {"id": 3, "x": 0}], mode="upsert")
    store.delete("t", [{"id": 2}])
    store.write("t", ROWS[:1], mode="replace")
    store.write("new", ROWS, key="id")
    copy = wb.Store(shutil.copytree(store.folder, tmp_path / "copy", copy_function=shutil.copy))
    assert copy.read("t", at=between).to_list() == copy.read("t", at=str(between)).to_list() == ROWS
    history = copy.history("t").to_list()
    assert [tuple(row.values())[2:] for row in history] == [
        ("append", 2, 0, 0),
        ("upsert", 1, 1, 0),
        ("delete", 0, 0, 1),
        ("replace", 1, 0, 2),
    ]
    for row in history:
        assert copy.table("t", at=row["timestamp"]).version_number == row["version"]
    assert {name: len(found) for name, found in copy.diffs(between).items()} == {"new": 2, "t": 1}
    assert list(copy.diffs(between, tables="other")) == ["other"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": 1}, "no version 1"),
        ({"version": -1}, "no version -1"),
        ({"version": "0"}, "whole number"),
        ({"at": "2001-01-01"}, "did not exist"),
        ({"at": "soon"}, "not a time"),
        ({"at": 0}, "not a time"),
        ({"at": "2001-01-01", "version": 0}, "not both"),
    ],
)
def test_a_version_that_is_not_there(store, options, message):
    store.write("t", ROWS)
    with pytest.raises(wb.StoreError, match=message):
        store.read("t", **options)


@pytest.mark.parametrize(
    ("where", "left"), [("row.x == null", [3, 4, 5]), ("row.x == 0", [0, 1, 2, 5])]
)
def test_deleting_tells_floats_apart_as_aql_does(store, where, left):
    values = [float("nan"), None, -float("nan"), 0.0, -0.0, 1.0]
    for n, value in enumerate(values):
        store.write("t", pa.table({"id": [n], "x": pa.array([value], pa.float64())}))
    store.delete("t", where=where)
    assert [row["id"] for row in rows_of(store)] == left


def test_a_bad_delete(store):
    store.write("t", ROWS)
    with pytest.raises(wb.StoreError, match="either"):
        store.delete("t")
    with pytest.raises(wb.QueryError, match="line 1, column 5"):
        store.delete("t", where="row.y > 1")
    with pytest.raises(wb.QueryError):
        store.delete("t", where="row.x >")
    with pytest.raises(wb.SchemaError, match="`id` in row 0"):
        store.delete("t", [{"id": "1"}], key="id")
    assert store.delete("t", [{"id": 9}], key="id") == store.delete("t", []) == 0


def test_a_dropped_table_starts_afresh(store):
    store.write("t", ROWS)
    table, old = store.table("t"), store.read("t")
    query = "FOR r IN t RETURN r.id"
    assert wb.aql(query, {"t": table}).to_list() == [1, 2]
    store.drop("t")
    assert "t" not in store
    store.write("t", [{"id": 1, "x": "text"}])
    assert wb.aql(query, {"t": table}).to_list() == [1]
    assert wb.diff(old, table, key="id").counts == {"ADDED": 0, "MODIFIED": 1, "DELETED": 1}


def test_vacuum_frees_only_old_versions(store):
    store.write("t", ROWS, key="id")
    store.write("t", ROWS[:1], mode="replace")
    assert store.vacuum("t", keep_days=1) == 0
    assert store.vacuum("t", keep_days=0) == 1
    assert store.read("t").to_list() == ROWS[:1]
    assert len(store.diff("t", 1)) == 0
    assert store.history("t").to_list()[-1]["operation"] == "vacuum"
    with pytest.raises(wb.StoreError, match="Version 0 of the table `t` cannot be read"):
        store.read("t", version=0)


def test_other_programs_may_write(store):
    store.write("t", pd.DataFrame({"id": [1], "c": pd.Categorical(["a"])}), key="id")
    more = pd.DataFrame({"id": [2], "c": ["b"], "y": [1.5]})
    deltalake.write_deltalake(store.folder / "t", more, mode="append", schema_mode="merge")
    deltalake.DeltaTable(store.folder / "t").update({"c": "'z'"}, predicate="id = 1")
    assert store.diff("t", 0).counts == {"ADDED": 1, "MODIFIED": 1, "DELETED": 0}
    store.write("t", [{"id": 2, "y": 2.5}], mode="upsert")
    assert rows_of(store) == [{"id": 1, "c": "z", "y": None}, {"id": 2, "c": "b", "y": 2.5}]

    deltalake.write_deltalake(store.folder / "theirs", pd.DataFrame(ROWS))
    store.write("theirs", [{"id": 1, "x": 0}], mode="upsert", key="id")
    assert [row["x_after"] for row in store.diff("theirs", 0).to_list()] == [0]


def test_damage_and_later_formats_are_reported(store):
    store.write("t", ROWS)
    next((store.folder / "t").glob("*.parquet")).write_bytes(b"junk")
    with pytest.raises(wb.StoreError, match="cannot be read"):
        store.read("t")
    entry = next((store.folder / "t" / "_delta_log").glob("*.json"))
    actions = [json.loads(line) for line in entry.read_text().splitlines()]
    actions[0]["commitInfo"]["workbench"]["format"] = 2
    entry.write_text("\n".join(map(json.dumps, actions)))
    with pytest.raises(wb.StoreError, match="format 2"):
        store.write("t", ROWS)
    os.truncate(entry, 20)
    with pytest.raises(wb.StoreError, match="cannot be read"):
        store.read("t")
    assert store.drop("t") is None


def test_a_cancelled_write_changes_nothing(store):
    store.write("t", ROWS)
    job = Job(on_progress=lambda stage, _: stage.startswith("Writing") and job.cancel())
    with job.running(), pytest.raises(wb.Cancelled):
        store.write("t", pd.DataFrame({"id": range(8_000_000)}), mode="replace")
    assert store.read("t").to_list() == ROWS


def test_format_1_opens(tmp_path):
    """The fixture is never written again: every later version must read and extend it."""
    store = wb.Store(shutil.copytree(FIXTURE, tmp_path / "store"))
    first = store.read("stock", version=0).to_pandas().sort_values("id")
    assert list(first["size"].cat.categories) == ["S", "M", "L"]
    assert first["count"].tolist() == [2**64 - 1, 0, 7]
    assert first["seen"].iloc[0] == pd.Timestamp("2027-01-05 12:00:00.000000001", tz="Asia/Tokyo")
    found = store.diff("stock", 0).to_list()
    assert [(row["id"], row["change"], row["note_after"]) for row in found] == [
        (2, "MODIFIED", "counted"),
        (3, "DELETED", None),
        (4, "ADDED", "new"),
    ]
    assert store.read("declared").to_list() == [{"id": 1, "x": -1}]
    assert store.write("stock", [{"id": 1, "note": "later"}], mode="upsert") == 3


@pytest.mark.parametrize("rewrites", [False, True])
def test_a_dict_that_leaves_a_field_out_keeps_its_value(store, rewrites):
    rows = [{"id": id, "x": id, "y": "old", "z": None} for id in (1, 2, 3)]
    store.write("t", rows, key="id")
    z = 1 if rewrites else None  # a first type for `z` rewrites the table
    patches = [{"id": 2, "y": "new"}, {"id": 1, "x": 7}, {"id": 3, "x": None}, {"id": 4, "z": z}]
    store.write("t", patches, mode="upsert")
    assert sorted(tuple(row.values()) for row in store.read("t").to_list()) == [
        (1, 7, "old", None),
        (2, 2, "new", None),
        (3, None, "old", None),
        (4, None, None, z),
    ]


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ("row == {id: 1, x: 10}", [2]),
        ("row IN [{x: 20, id: 2}]", [1]),
        ("true", []),
        ("false", [1, 2]),
    ],
)
def test_a_condition_sees_the_row_as_it_is_stored(store, where, left):
    store.write("t", ROWS)
    store.delete("t", where=where)
    assert [row["id"] for row in store.read("t").to_list()] == left


@pytest.mark.parametrize("wrap", [lambda n: {"n": n}, lambda n: [{"n": n}]], ids=["one", "list"])
def test_records_pick_rows_out(store, wrap):
    store.write("t", [{"k": wrap(1), "x": 1}, {"k": wrap(2), "x": 2}, {"k": None, "x": 3}])
    store.delete("t", where="row.k == null")
    store.delete("t", where="row.k == @k", bind={"k": wrap(1)})
    store.write("t", [{"k": wrap(2), "x": 5}], mode="upsert", key="k")
    assert store.read("t").to_list() == [{"k": wrap(2), "x": 5}]


def test_a_partition_must_fit_a_folder_name(store):
    store.write("t", [{"p": "a" * 253, "x": 1}, {"p": "é" * 42, "x": 1}], partition_by="p")
    with pytest.raises(wb.SchemaError, match=r"`p` in row 1 .* too long"):
        store.write("t", [{"p": "a", "x": 2}, {"p": "é" * 43, "x": 3}])
    assert len(store.read("t")) == 2


def test_empty_records_are_refused_by_their_name_in_the_data(store):
    with pytest.raises(wb.SchemaError, match=r"`a b\.meta` has only empty records"):
        store.write("t", [{"a b": {"n": 1, "meta": {}}}])
