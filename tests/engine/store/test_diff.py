import random

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb

pytestmark = pytest.mark.usefixtures("each_way_to_compare")

BEFORE = [{"id": 1, "a": 1, "b": "x"}, {"id": 2, "a": 2, "b": "y"}, {"id": 3, "a": 3, "b": None}]
AFTER = [{"id": 4, "a": 4, "b": "w"}, {"id": 3, "a": 3, "b": "z"}, {"id": 2, "a": 0, "b": "y"}]


def ids(found):
    return [row["id"] for row in found.to_list()]


def categorical(rows):
    return pd.DataFrame(rows).astype({"text": pd.CategoricalDtype(["p", "q"])})


@pytest.mark.parametrize("seed", range(24))
def test_against_dicts(seed):
    draw = random.Random(seed)
    key = [["id"], ["name"], ["name", "id"]][seed % 3]
    order = sorted if seed % 2 else list
    spread = draw.choice([1, 10**15])
    choices = {"n": [1, 1, 1, None], "text": ["p", "p", "q", None], "tags": [[1], [1], [], None]}

    def side():
        return [
            {"id": n * spread, "name": f"k{n}"} | {k: draw.choice(v) for k, v in choices.items()}
            for n in order(draw.sample(range(-20, 20), 30))
        ]

    sides = side(), side()
    old, new = ({tuple(row[k] for k in key): row for row in rows} for rows in sides)
    expected = [
        (each, "ADDED" if each not in old else "MODIFIED" if each in new else "DELETED")
        for each in sorted(old | new)
        if old.get(each) != new.get(each)
    ]
    kinds = [list, pd.DataFrame, pl.DataFrame, categorical, categorical]
    found = wb.diff(*(draw.choice(kinds)(rows) for rows in sides), key=key).to_list()
    assert [(tuple(row[k] for k in key), row["change"]) for row in found] == expected
    for row, (each, _) in zip(found, expected, strict=True):
        assert row["text_before"] == old.get(each, {}).get("text")
        assert row["tags_after"] == new.get(each, {}).get("tags")


def test_long_cells_in_slices_of_large_tables():
    texts = [f"{n:0{n % 23}}" for n in range(300_000)]
    before = pa.table({"id": texts, "text": texts, "n": pa.array(range(300_000), pa.int32())})
    edited = [text if n % 1000 else "x" + text[1:] for n, text in enumerate(texts)]
    after = before.set_column(1, "text", [edited])
    found = wb.diff(before[5:], after[:-7], key=["id", "n"])
    assert found.counts == {"ADDED": 5, "MODIFIED": 299, "DELETED": 7}


def test_filters_and_pages():
    found = wb.diff(BEFORE, AFTER, key="id")
    assert isinstance(found, wb.Result)
    assert found.names == ["change", "id", "a_before", "a_after", "b_before", "b_after"]
    assert found.counts == {"ADDED": 1, "MODIFIED": 2, "DELETED": 1}
    assert found.changed_cells == {"a": 1, "b": 1}
    assert ids(found.filter(change=["added", "DELETED"])) == [1, 4]
    assert ids(found.filter(key=[2, 4, 9], change="MODIFIED")) == ids(found.filter(key=2)) == [2]
    assert ids(found.filter(key=pd.DataFrame(BEFORE[:1]))) == [1]
    assert ids(found.filter(columns="b")) == [3]
    assert [ids(found.page(n, size=3)) for n in range(3)] == [[1, 2, 3], [4], []]
    assert ids(wb.diff(BEFORE, AFTER, key="id", columns="a")) == [1, 2, 4]
    assert ids(wb.diff(BEFORE, AFTER, key=["id", "a"]).filter(key=(2, 0))) == [2]


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ([1, 2**53 + 1, None], [1.0, 2.0**53, float("nan")], [1]),
        ([0.0, float("nan"), 1.0], [-0.0, None, 1.0 + 1e-15], [2]),
        ([1, None, 2], ["1", None, None], [0, 2]),
        ([True, False, None], [1, 5, None], [1]),
        ([{"a": 1}, {"a": None}, None], [{"a": 1, "b": None}, None, {"a": 1, "b": 1}], [1, 2]),
        ([[1.0], [float("nan")], [1.0, 2.0]], [[1], [None], [2, 1]], [2]),
        ([[1], None, None], [1, None, 2], [0, 2]),
        (
            pa.array([1, 2, 3], pa.timestamp("s", "UTC")),
            pa.array([10**9, 2 * 10**9 + 1, None], pa.timestamp("ns", "Asia/Tokyo")),
            [1, 2],
        ),
    ],
)
def test_values_are_compared_and_not_their_types(before, after, changed):
    old, new = (pa.table({"id": [0, 1, 2], "x": values}) for values in (before, after))
    assert wb.diff(old, new, key="id").to_arrow()["id"].to_pylist() == changed


def test_columns_that_come_and_go():
    found = wb.diff(
        [{"change": 1, "a": 1, "b": 1}], [{"change": 1, "b": 1.0, "c": 2}], key="change"
    )
    assert found.column_changes == [
        ("a", "DELETED", "int64", None),
        ("b", "RETYPED", "int64", "double"),
        ("c", "ADDED", None, "int64"),
    ]
    assert found.names[:2] == ["change", "input_change"]
    assert found.changed_cells == {"b": 0, "c": 1, "a": 1}


def test_empty_sides():
    assert wb.diff([], AFTER, key="id").counts["ADDED"] == 3
    assert wb.diff(BEFORE, [], key="id").counts["DELETED"] == 3
    assert wb.diff(pd.DataFrame(columns=["id", "a"]), AFTER, key="id").counts["ADDED"] == 3
    assert wb.diff(pd.DataFrame({"id": []}), [{"id": "a"}], key="id").counts["ADDED"] == 1
    assert len(wb.diff([], [], key="id")) == len(wb.diff(BEFORE, BEFORE, key="id")) == 0


@pytest.mark.parametrize(
    ("after", "key", "message"),
    [
        (AFTER + AFTER[1:], "id", "`id` = 3 in rows 1 and 3 of `after`"),
        (AFTER + AFTER[:1], "id", "`id` = 4 in rows 0 and 3 of `after`"),
        (BEFORE + BEFORE[2:], "id", "`id` = 3 in rows 2 and 3 of `after`"),
        (AFTER, "b", "`b` is null in row 2 of `before`"),
        (pd.DataFrame({"id": [1, None]}), "id", "null in row 1 of `after`"),
        ([{"id": "1"}], "id", "one side"),
        ([{"no": 1}], "id", "not a column of `after`"),
        (pd.DataFrame([[1, 2, 3]], columns=["id", "a", "a"]), "id", "2 columns"),
        (AFTER, None, "needs `key`"),
        (AFTER, [], "must be a column's name"),
    ],
)
def test_bad_keys(after, key, message):
    with pytest.raises(wb.StoreError, match=message):
        wb.diff(BEFORE, after, key=key)


def test_a_duplicate_among_unchanged_stored_rows_is_found(store):
    store.write("t", BEFORE, key="id")
    store.write("t", BEFORE[:1])
    store.delete("t", where="row.id == 1")
    store.write("t", AFTER, mode="upsert")
    for versions in (0, 1), (1, 3):
        with pytest.raises(wb.StoreError, match=r"Duplicate key .* version 1"):
            store.diff("t", *versions)
    assert ids(store.diff("t", 0, 3)) == [1, 2, 3, 4]


def test_a_stored_diff_reads_only_the_changes(store):
    store.write("t", BEFORE)
    store.write("t", AFTER, mode="upsert", key="id")
    before, after = store.read("t", version=0), store.read("t")
    for file in (store.folder / "t").glob("*.parquet"):
        file.unlink()
    assert ids(store.diff("t", 0)) == ids(wb.diff(before, after)) == [2, 3, 4]
