import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import workbench as wb
from workbench.extension.table import cells

CLOCKS_GO_BACK = [datetime(2025, 10, 26, hour, 30, tzinfo=UTC) for hour in (0, 1)]
CASES = [
    (pa.array([2**63 - 1, None]), "integer", ["9223372036854775807", None]),
    (pa.array([2**64 - 1], pa.uint64()), "integer", ["18446744073709551615"]),
    (pa.array([Decimal(10**30)]), "integer", [str(10**30)]),
    (pa.array([Decimal("0E-10"), Decimal("-1.5")]), "decimal", ["0.0000000000", "-1.5000000000"]),
    (pa.array([0.1 + 0.2, 12.25, -0.0]), "float", ["0.30", "12.25", "0.00"]),
    (pa.array([float("nan"), float("-inf"), 1e300]), "float", [None, "-inf", "1e+300"]),
    (pa.array([0.00012345, 2e-9]), "float", ["0.00012345", "2e-09"]),
    (pa.array([0.1], pa.float32()), "float", ["0.1"]),
    (pa.array([True, None]), "bool", ["true", None]),
    (pa.array(["", "a\nb\x1b[0m"]), "string", ["", "a↵b␛[0m"]),
    (pa.array(["x" * 500]), "string", ["x" * 79 + "…"]),
    (pa.array(["b", None]).dictionary_encode(), "string", ["b", None]),
    (pa.array(["b"], pa.string_view()), "string", ["b"]),
    (pa.array([b"\x00a"]), "binary", ["0x0061"]),
    (pa.array([date(1, 2, 3)]), "date", ["0001-02-03"]),
    (pa.array([time(10), time(0, 0, 0, 5000)]), "time", ["10:00:00", "00:00:00.005"]),
    (pa.array([datetime(2025, 3, 1), None]), "timestamp", ["2025-03-01", None]),
    (pa.array([-1], pa.timestamp("ns")), "timestamp", ["1969-12-31 23:59:59.999999999"]),
    (pa.array([253_402_300_801], pa.timestamp("s")), "timestamp", ["10000-01-01 00:00:01"]),
    (
        pa.array([*CLOCKS_GO_BACK, None], pa.timestamp("s", "Europe/Berlin")),
        "timestamp, Europe/Berlin",
        ["2025-10-26 02:30:00+02:00", "2025-10-26 02:30:00+01:00", None],
    ),
    (pa.array([timedelta(1, 60), timedelta(0, -1.5)]), "duration", ["1d 00:01:00", "-00:00:01.5"]),
    (pa.array([[1, None], [], None]), "array of integer", ["[1, null]", "[]", None]),
    (
        pa.array([{"a": ["x"], "b c": date(2025, 1, 2)}]),
        "object",
        ['{a: ["x"], "b c": 2025-01-02}'],
    ),
    (pa.nulls(1), "null", [None]),
]


@pytest.mark.parametrize(("array", "label", "expected"), CASES)
def test_values_as_text(array, label, expected):
    (column,) = cells.static_columns(pa.table({"x": array}))
    assert (column.type, column.cells) == (label, expected)


@pytest.mark.parametrize("array", [array for array, *_ in CASES])
def test_every_type_can_be_shown_sorted_searched_and_opened(array, click):
    table = wb.ResultTable(pa.table({"x": array, "n": range(len(array))}))
    for state in ({"sort_by": "x"}, {"chart": {}}, {"search": "0"}, {"search": "no such text"}):
        assert "error" not in click(table, "update", **state)
        json.dumps(table.get_state(), allow_nan=False)
    table.search = ""
    assert click(table, "_read_cell", row=0, column=0)["value"] is not None


def test_a_long_list_is_cut_short():
    (column,) = cells.static_columns(pa.table({"x": [list(range(100_000))]}))
    assert column.cells[0].startswith("[0, 1, 2, ")
    assert len(column.cells[0]) == cells.CELL_CHARACTERS


@pytest.mark.parametrize(
    ("value", "expected"),
    [(1 / 3, "0.3333333333333333"), ("a\nb", "a\nb"), ({"a": [1]}, "{\n  a: [\n    1\n  ]\n}")],
)
def test_the_full_value_is_not_rounded(value, expected):
    assert cells.full_text(cells.plain(pa.chunked_array([[value]])), limit=100) == expected
