import json
import random

import pytest

import workbench as wb
from tests.engine.schemas.support import ID, field, plain, schema, table


def orders(*fields, **keys):
    return [table("orders", ID, *fields, **keys)]


KEY = {"isRequired": True, "isAscSortKey": True}
BROKEN = [
    ("illegal default", orders(field(2, "n"))),
    ("illegal default", orders(field(2, "n", "Byte", default="128"))),
    ("illegal default", orders(field(2, "n", "Double", default="1e21"))),
    ("illegal default", orders(field(2, "n", "Double", default="NaN"))),
    ("illegal default", orders(field(2, "n", "Binary", default="a"))),
    ("illegal default", orders(field(2, "n", "List:Long", default="1"))),
    ("illegal default", orders(field(2, "n", default="1", isRequired=True))),
    ("illegal sort key", orders(field(2, "n", default="1", isAscSortKey=True))),
    ("illegal sort key", orders(field(2, "n", isDesSortKey=True, **KEY))),
    ("multiple sort keys", orders(field(2, "a", **KEY), field(3, "b", **KEY))),
    ("unknown type", orders(field(2, "n", "long"))),
    ("illegal name", orders(field(2, "a = 1; b", "Binary"))),
    ("duplicate name", orders(field(0, "id", default="1", isDerived=True))),
    ("duplicate name", orders() * 2),
    ("illegal version", orders(version=0)),
    ("illegal id", orders(field(3, "n", "Binary"))),
    ("illegal id", orders(field(2, "n", default="1", isDerived=True))),
    ("duplicate id", orders(field(1, "n", "Binary"))),
    ("illegal derived field", orders(field(0, "n", "List:Long", isDerived=True))),
    ("illegal restriction", orders(field(2, "n", "Binary", hasLargeList=True))),
    ("recursive table", orders(field(2, "parts", "List:orders"))),
    ("malformed", orders({"id": "two"})),
]


@pytest.mark.parametrize(("rule", "tables"), BROKEN)
def test_a_broken_rule_is_named(rule, tables):
    with pytest.raises(wb.SchemaError) as caught:
        schema(*tables)
    assert rule in [problem.rule for problem in caught.value.problems]


def test_the_defects_of_datamine_are_not_copied():
    note = field(2, "note", "String", default="it is not set")
    found = schema(table("e", ID), table("outer", field(1, "inner", "e"), note, version="2"))
    assert found.validate([{"inner": {"id": 1}}]).to_pylist() == [
        {"inner": {"id": 1}, "note": "it is not set"}
    ]


def test_tables_that_double_at_each_level_are_refused():
    levels = [table(f"t{n}", *(field(i, f"f{i}", f"t{n + 1}") for i in (1, 2))) for n in range(25)]
    with pytest.raises(wb.LimitError):
        schema(*levels, table("t25", ID))


def places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


def test_only_workbench_errors_come_out_of_the_reader():
    chance = random.Random(11)
    types = ["Date", "Time(ns)", "Duration", "Timestamp(ns, UTC)", "Decimal(5, 2)", "Float", "Null"]
    types += ["Timestamp(us, Mars/Base)", "Timestamp(us, ../x)", "Timestamp(us, +99:99)", "Long"]
    types += ["Decimal(0, 9)", "List:", "List:" * 40 + "Long", "line", "orders", "UnsignedLong"]
    odd = [
        None,
        True,
        -1,
        0,
        2,
        10**50,
        1.5,
        float("nan"),
        "",
        "\0",
        "\ud800",
        "1e9999",
        "é$",
        [],
        {},
    ]
    odd += ["2026-01-31", "25:00", "-9223372036854775808", "9" * 39, "x" * 2000, *types]
    valid = plain(
        table("line", ID, field(2, "price", "Double", default="0.5")),
        *orders(field(2, "lines", "List:line"), field(0, "n", default="1", isDerived=True)),
    )
    accepted = 0
    for _ in range(4000):
        mutant = json.loads(json.dumps(valid))
        if chance.random() < 0.4:
            changes = {"type": chance.choice(types), "default": chance.choice(odd)}
            mutant["table_list"][0]["fields"][1] |= changes
        else:
            owner, key = chance.choice(list(places(mutant)))
            owner[key] = chance.choice(odd)
        text = bytearray(json.dumps(mutant).encode())
        if chance.random() < 0.2:
            text[chance.randrange(len(text))] = chance.randrange(256)
        try:
            found = wb.Schema.from_json(bytes(text))
            compile(found.to_python(), "generated", "exec")
        except wb.WorkbenchError as error:
            str(error).encode()
        else:
            accepted += 1
            assert wb.Schema.from_json(found.to_json()) == found
    assert accepted > 100


@pytest.mark.parametrize(
    "text", ["", "[" * 100_000, "9" * 5000, '{"formatVersion": 2}', b"\xff\xfe\0"]
)
def test_text_that_is_no_schema(text):
    with pytest.raises(wb.WorkbenchError):
        wb.Schema.from_json(text)
