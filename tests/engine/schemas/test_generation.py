import ast
import datetime
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import workbench as wb
from tests.engine.schemas.support import EXAMPLE, ID, field, needs_example, schema, table
from tests.engine.schemas.test_data import FIRST, LAYOUTS, OLD_ROWS, SECOND
from tests.engine.tables.files.test_avro import EVERY_TYPE

ATTACK = '\'"""\n\\\rimport os; os.abort()\u2028{0}#'
NAMES = [
    "class",
    "class_",
    "int",
    "list",
    "read",
    "self",
    "_table",
    "__init__",
    "ﬁ",
    "fi",
    "$",
    "None",
]
AWKWARD = schema(
    *(table(name, ID) for name in ["record", "Record", "_", "none", "schema", "$1", "Long"]),
    table(
        "str",
        *(field(at, name, "List:Integer") for at, name in enumerate(NAMES, 1)),
        field(13, "Record_", "record"),
        field(14, "other", "record"),
        field(15, "text", "String", default=ATTACK, column=ATTACK),
        field(16, "datetime", "Timestamp(us, Asia/Tokyo)", default="2026-01-01T00:00Z"),
        field(17, "decimal", "Decimal(5, 2)", default="1.5"),
    ),
)


def load(found, folder):
    (path := folder / "generated.py").write_text(found.to_python())
    return SimpleNamespace(**runpy.run_path(path))


@needs_example
@LAYOUTS
def test_the_example_round_trips(ending, tmp_path):
    made = load(wb.Schema.read(EXAMPLE), tmp_path)
    inner = made.SecondLevelNestedTable(
        byte_required_column=-128, boolean_list_column=[True, False]
    )
    full = made.MainTable(
        long_required_column=2**63 - 1,
        int_sorted_column=-(2**31),
        byte_column=127,
        boolean_column=True,
        short_column=-3,
        float_column=float("inf"),
        double_column=1e300,
        string_column="é" * 40_000,
        binary_column=b"\0\xff",
        nested_table_column=[
            made.FirstLevelNestedTable(int_required_column=1, nested_table_column=[inner, inner])
        ],
        struct_column=made.StructTable(nested_table_column=[inner]),
        int_list_column=[1, 2],
    )
    least = made.MainTable(long_required_column=0, int_sorted_column=2**31 - 1, string_column="")
    made.MainTable.write([full, least], path := tmp_path / f"main.{ending}")
    assert made.MainTable.read(path) == [full, least]
    assert (least.byte_column, least.double_column, least.struct_column) == (-1, 0.001, None)
    assert sorted([full, least]) == [least, full]
    derived = made.MainTable.read(path, derive={"int_derived_column": lambda it: it["byte_column"]})
    assert [record.int_derived_column for record in derived] == [127, -1]


@needs_example
def test_the_code_passes_mypy_which_finds_its_misuse(tmp_path):
    schemas = {"example": wb.Schema.read(EXAMPLE), "awkward": AWKWARD}
    for name, found in (schemas | {"every": wb.Schema.infer(EVERY_TYPE)}).items():
        (tmp_path / f"{name}.py").write_text(found.to_python())
    (tmp_path / "use.py").write_text(
        "import awkward, every\nfrom example import MainTable\n"
        "MainTable.read('a.avro')[0].byte_column = 'text'\n"
    )
    root = Path(wb.__file__).parents[1]
    options = ["--strict", "--follow-imports=silent", f"--cache-dir={root}/.mypy_cache/generated"]
    command = [sys.executable, "-m", "mypy", *options, *map(str, tmp_path.glob("*.py"))]
    environment = os.environ | {"MYPYPATH": str(root)}
    found = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    errors = [line for line in found.stdout.splitlines() if ": error:" in line]
    assert [error.partition(": error:")[0] for error in errors] == ["use.py:3"], found.stdout


def test_names_and_defaults_stay_data(tmp_path):
    imports = [it for it in ast.walk(ast.parse(AWKWARD.to_python())) if isinstance(it, ast.Import)]
    assert [it.names[0].name for it in imports] == ["dataclasses", "datetime", "decimal"]
    made = load(AWKWARD, tmp_path)
    record = made.Str(class_=[1], read_=[2], other=made.Record_(id=3))
    assert (record.text, record.datetime_.hour, made.SCHEMA) == (ATTACK, 9, AWKWARD)
    made.Str.write([record], tmp_path / "str.avro")
    assert made.Str.read(tmp_path / "str.avro") == [record]
    assert made.Long.from_source(made.Long.to_arrow([made.Long(id=1)])) == [made.Long(id=1)]


def test_records_hold_every_type(tmp_path):
    rows = EVERY_TYPE.drop_columns(["far", "clock_ns"])
    made = load(wb.Schema.infer(rows, name="row"), tmp_path)
    assert made.Row.to_arrow(made.Row.from_source(rows)) == rows


def test_new_classes_read_old_files(tmp_path):
    FIRST.save(OLD_ROWS, tmp_path / "old.avro")
    made = load(SECOND, tmp_path)
    first, _ = made.Orders.read(tmp_path / "old.avro")
    assert first == made.Orders(id=1, store="a", lines=[made.Line(units=4)])


def test_a_bad_record_is_named(tmp_path):
    made = load(SECOND, tmp_path)
    mistakes = {
        "id": {"id": 1.5},
        "lines[0].units": {"lines": [made.Line(units=300)]},
        "best": {"best": {"units": 1}},
        "shop": {"shop": datetime.datetime(2026, 1, 1, 9)},
    }
    for place, values in mistakes.items():
        with pytest.raises(wb.SchemaError) as caught:
            made.Orders.to_arrow([made.Orders(id=0), made.Orders(**{"id": 1} | values)])
        assert (caught.value.field, caught.value.row) == (place, 1)
