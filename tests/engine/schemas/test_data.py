"""Validation, and rows saved in both layouts."""

import datetime
from pathlib import Path

import fastavro
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.schemas.support import ID, field, schema, table
from tests.engine.tables.files.test_avro import EVERY_TYPE

LAYOUTS = pytest.mark.parametrize("ending", ["avro", "parquet"])
LINE = field(1, "units", "Byte", isRequired=True)
FIRST = schema(
    table("line", LINE),
    table(
        "orders", ID, field(2, "shop", "String", isRequired=True), field(3, "lines", "List:line")
    ),
)
SECOND = schema(
    table(
        "line",
        LINE,
        field(2, "price", "Double", default="0.5"),
        field(0, "total", "Double", default="0", isDerived=True),
    ),
    table(
        "orders",
        ID,
        field(2, "store", "String", default="none"),
        field(3, "lines", "List:line"),
        field(4, "shop", "Date", default="2026-01-31"),  # the name that field 2 had
        field(5, "best", "line"),
        field(0, "label", "String", default="?", isDerived=True),
    ),
).derive({"line.total": lambda it: it["units"].to_numpy() * it["price"].to_numpy()})
OLD_ROWS = [{"id": 1, "shop": "a", "lines": [{"units": 4}]}, {"id": 2, "shop": ""}]
ADDED = {"shop": datetime.date(2026, 1, 31), "best": None, "label": "?"}
OLD_ROWS_NOW = [
    {"id": 1, "store": "a", "lines": [{"units": 4, "price": 0.5, "total": 2.0}], **ADDED},
    {"id": 2, "store": "", "lines": [], **ADDED},
]


@pytest.mark.parametrize(
    ("row", "place"),
    [
        ({"id": None}, "id"),
        ({"id": 1.5}, "id"),
        ({"id": "1"}, "id"),
        ({"lines": [{"units": "many"}]}, "lines[0].units"),
        ({"lines": [{"units": 1}, {"units": 128}]}, "lines[1].units"),
        ({"lines": [None]}, "lines[0]"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_bad_value_is_named_and_nothing_is_written(row, place, tmp_path):
    with pytest.raises(wb.SchemaError) as caught:
        FIRST.save([OLD_ROWS[0], OLD_ROWS[0] | row], tmp_path / "orders.avro")
    assert (caught.value.field, caught.value.row) == (place, 1)
    assert not list(tmp_path.iterdir())


def test_a_nan_is_a_gap_unless_the_field_is_a_float():
    optional = [field(2, "n", default="7"), field(3, "x", "Double", default="0")]
    gaps = pd.DataFrame({"id": [1, 2], "n": [1, None], "x": [1, None]})
    rows = schema(table("t", ID, *optional)).validate(gaps)
    assert (rows["n"].to_pylist(), str(rows["x"][1])) == ([1, 7], "nan")


def test_text_is_not_a_number():
    with pytest.raises(wb.SchemaError, match="`id` in row 0 must be a Long, but is '1'"):
        FIRST.validate(pd.DataFrame({"id": ["1"], "shop": ["a"]}))


@LAYOUTS
def test_files_of_format_version_1_load(ending):
    path = Path(__file__).with_name("fixtures") / f"orders-1.{ending}"
    assert SECOND.load(path).to_list() == OLD_ROWS_NOW


def test_a_folder_of_several_schemas_and_layouts_loads_as_one(tmp_path):
    FIRST.save(OLD_ROWS, tmp_path / "1.avro")
    FIRST.save(OLD_ROWS, tmp_path / "2.parquet")
    SECOND.save([{"id": 3, "best": {"units": 2, "price": 3.0}}], tmp_path / "3.avro")
    SECOND.save([], tmp_path / "4.avro")
    pd.DataFrame({"id": [4], "store": ["foreign"]}).to_parquet(tmp_path / "5.parquet")
    *old, new, foreign = SECOND.load(tmp_path).to_list()
    assert old == OLD_ROWS_NOW * 2
    assert (new["store"], new["best"]["total"], foreign["store"]) == ("none", 6.0, "foreign")


@LAYOUTS
def test_data_of_a_later_schema_or_another_table_is_refused(ending, tmp_path):
    SECOND.save([{"id": 1}], path := tmp_path / f"orders.{ending}")
    with pytest.raises(wb.SchemaError, match=rf"(?s)orders\.{ending}.*field deleted"):
        FIRST.load(path)
    with pytest.raises(wb.SchemaError, match="holds the table `orders`, not `line`"):
        SECOND.load(path, table="line")


@LAYOUTS
def test_an_inferred_schema_keeps_every_type_and_name(ending, tmp_path):
    rows = EVERY_TYPE.append_column(" padded ", [[1, 2, None]]).append_column("", [[3, None, 4]])
    inferred = wb.Schema.infer(rows)
    inferred.save(rows, path := tmp_path / f"all.{ending}")
    assert inferred.load(path).to_arrow() == rows
    extended = inferred.extend(pa.schema({"new": pa.int8()}))
    assert extended.load(path).to_arrow() == rows.append_column("new", pa.nulls(3, pa.int8()))


def test_other_tools_open_the_files(tmp_path):
    expected = [OLD_ROWS[0], OLD_ROWS[1] | {"lines": []}]
    FIRST.save(OLD_ROWS, tmp_path / "orders.avro")
    FIRST.save(OLD_ROWS, tmp_path / "orders.parquet")
    with (tmp_path / "orders.avro").open("rb") as file:
        assert list(fastavro.reader(file)) == expected
    assert pl.read_avro(tmp_path / "orders.avro").to_dicts() == expected
    assert pl.read_parquet(tmp_path / "orders.parquet").to_dicts() == expected


def test_mistakes_in_derived_fields_are_named():
    with pytest.raises(wb.SchemaError, match=r"Did you mean `orders\.label`"):
        SECOND.derive({"labels": len})
    with pytest.raises(wb.SchemaError, match="gave 2 values for 1 rows"):
        SECOND.derive({"label": lambda _: ["a", "b"]}).adapt([{"id": 1}])
    with pytest.raises(wb.SchemaError, match=r"`orders\.label` failed with KeyError"):
        SECOND.derive({"label": lambda rows: rows["missing"]}).adapt([{"id": 1}])


def test_only_the_two_layouts_carry_a_schema(tmp_path):
    with pytest.raises(wb.FileError, match=r"\.avro for rows"):
        FIRST.save(OLD_ROWS, tmp_path / "orders.csv")
