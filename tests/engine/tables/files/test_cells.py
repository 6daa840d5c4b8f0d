from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from workbench import FileError, read


@pytest.fixture
def column(load):
    """One column of a file with another beside it."""

    def column(cells, separator="\t", **options):
        lines = [f"x{separator}k", *(f'"{cell}"{separator}k' for cell in cells)]
        return load("\n".join(lines), **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "-7", "9223372036854775807"], [0, -7, 2**63 - 1]),
        (["1", "NA", "", "n/a", "#DIV/0!"], [1, None, None, None, None]),
        (["+3", "-2"], [3.0, -2.0]),
        (["1", "0.5", "1e-3", "-inf", "NaN"], [1.0, 0.5, 0.001, float("-inf"), None]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1,234.5", "2,000"], [1234.5, 2000.0]),
        (["1.234,5", "2.000"], [1234.5, 2000.0]),
        (["1,234,567", "12"], [1234567, 12]),
        (["1.234.567", "12"], [1234567, 12]),
        (["1\u00a0234,5", "1 000"], [1234.5, 1000.0]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567.0]),
        (["(3.5)", "2-", "\u22121"], [-3.5, -2.0, -1.0]),
        (["$1,200.50", "-$3"], [1200.5, -3.0]),
        (["12,50 €", "3 €"], [12.5, 3.0]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["TRUE", "false", "True", "NA"], [True, False, True, None]),
        (["2026-12-31", "NULL"], [date(2026, 12, 31), None]),
        (["31.12.2026", "1.2.2026"], [date(2026, 12, 31), date(2026, 2, 1)]),
        (["01.02.26"], [date(2026, 2, 1)]),
        (["1/2/2026", "12/31/2026"], [date(2026, 1, 2), date(2026, 12, 31)]),
        (["1/2/99", "31/12/26"], [date(1999, 2, 1), date(2026, 12, 31)]),
        (["03/03/2026"], [date(2026, 3, 3)]),
        (["2026/1/2", "2 Jan 2026", "02-Jan-26", "January 2, 2026"], [date(2026, 1, 2)] * 4),
        (["2026-01-02T03:04", "2026-01-02"], [datetime(2026, 1, 2, 3, 4), datetime(2026, 1, 2)]),
        (["31.12.2026 09:05:01"], [datetime(2026, 12, 31, 9, 5, 1)]),
        (
            ["12/31/2026 12:05 AM", "1/2/2026 1:00:30 PM"],
            [datetime(2026, 12, 31, 0, 5), datetime(2026, 1, 2, 13, 0, 30)],
        ),
        (
            ["2026-01-02T03:00:00+01:00", "2026-01-02 02:00:00Z", "2026-01-02 02:00:00 UTC"],
            [datetime(2026, 1, 2, 2, tzinfo=UTC)] * 3,
        ),
        (["23:59:01", "00:00:00.5"], [time(23, 59, 1), time(0, 0, 0, 500_000)]),
    ],
)
def test_values(column, cells, expected):
    found = column(cells)
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["00.5", "1.5"],
        ["12345678901234567890", "1"],
        ["9007199254740993", "0.5"],
        ["+4917012345678", "+4712345678"],
        ["0x1F", "2"],
        ["12E999", "1"],
        ["NA", "NO", "null"],
        ["NA", "NA"],
        ["Infinity", "Nan"],
        ["192.168.100.200", "10.100.100.100"],
        ["1.2.10", "2.0.11"],
        ["1.5", "2,5"],
        ["$1", "€2"],
        ["12%", "3%"],
        ["yes", "no"],
        ["12:30", "03:45"],
        ["2026-02-30", "2026-01-01"],
        ["13/01/2026", "01/13/2026"],
        ["2026-01-01T00:00:00Z", "2026-01-01T00:00:00"],
    ],
    ids=str,
)
def test_text_that_would_lose_something_stays_text(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("usual", "last", "first", "expected"),
    [
        ("1", "1.5", 1.0, 1.5),
        ("1", "007", "1", "007"),
        ("1", "NA", 1, None),
        ("NA", "NO", "NA", "NO"),
        ("", "5", None, 5),
        ("1,234", "1,5", 1.234, 1.5),
        ("1.234", "1.234,5", 1234.0, 1234.5),
        ("01/02/2026", "01/13/2026", date(2026, 1, 2), date(2026, 1, 13)),
        ("01.02.2026", "01.13.2026", date(2026, 1, 2), date(2026, 1, 13)),
    ],
)
def test_last_cell_decides(column, small_chunks, usual, last, first, expected):
    found = column([usual] * 1000 + [last])
    assert (found[0], found[-1]) == (first, expected)
    assert type(found[0]) is type(first)


@pytest.mark.parametrize(
    ("cell", "separator", "option", "answers"),
    [
        ("01/02/2026", ",", "dayfirst", {True: date(2026, 2, 1), False: date(2026, 1, 2)}),
        ("1.234", ";", "decimal", {".": 1.234, ",": 1234}),
        ("1,234", "\t", "decimal", {".": 1234, ",": 1.234}),
    ],
)
def test_ambiguity_names_its_option(column, cell, separator, option, answers):
    with pytest.raises(FileError, match=f"(?s)line 3, `{cell}` in the column `x`.*{option}="):
        column(["", cell], separator)
    for choice, expected in answers.items():
        assert column([cell], separator, **{option: choice}) == [expected]


def test_separator_settles_the_usual_cases(column):
    assert column(["1,234"], ",") == [1234]
    assert column(["1,234"], ";") == [1.234]


def test_another_column_settles_it_even_if_not_asked_for(write):
    rows = "01/02/2026;1.234;01/01/2026;1\n" * 300 + "01/02/2026;1.234;31/01/2026;2,5\n"
    table = read(write("a;b;c;d\n" + rows)).scan(["a", "b"]).read()
    assert table.to_pylist()[0] == {"a": date(2026, 2, 1), "b": 1234}


def test_ambiguous_column_does_not_block_the_others(write):
    assert read(write("a,b\n01/02/2026,1\n")).scan(["b"]).read()["b"].to_pylist() == [1]


def test_dayfirst_is_not_overruled_in_silence(column):
    with pytest.raises(FileError, match=r"line 3, `12/31/2026`.*dayfirst=True"):
        column(["01/02/2026", "12/31/2026"], dayfirst=True)


@pytest.mark.parametrize(
    ("cells", "wanted", "expected"),
    [
        (["1", "NA"], "string", ["1", "NA"]),
        (["007", "12.0"], int, [7, 12]),
        (["1", ""], "float", [1.0, None]),
        ([""], "int", [None]),
        (["yes", "0"], "bool", [True, False]),
        (["1.234,50"], pa.decimal128(10, 2), [Decimal("1234.50")]),
        (["46387"], "date", [date(2026, 12, 31)]),
        (["20261231"], "date", [date(2026, 12, 31)]),
        (["46387.5"], "timestamp", [datetime(2026, 12, 31, 12)]),
        (["2026-12-31"], "timestamp", [datetime(2026, 12, 31)]),
        (["9:30"], "time", [time(9, 30)]),
    ],
)
def test_types(column, cells, wanted, expected):
    assert column(cells, types={"x": wanted}) == expected


def test_type_that_does_not_fit_names_the_line(column, small_chunks):
    with pytest.raises(FileError, match="line 702, `about 5` in the column `x`"):
        column(["1"] * 700 + ["about 5", "2"], types={"x": "float"})


def test_types_of_unknown_column(column):
    with pytest.raises(FileError, match="The columns are: x, k"):
        column(["1"], types={"y": "int"})
