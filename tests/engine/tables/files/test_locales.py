"""Files from spreadsheets in other countries and time zones."""

import sys
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from workbench import FileError, Result, WorkbenchError, aql, read

NEW_YORK = "America/New_York"
WINTER, SUMMER = datetime(2026, 1, 1, 2, tzinfo=UTC), datetime(2026, 7, 1, 2, tzinfo=UTC)


@pytest.fixture
def column(load):
    def column(cells, **options):
        return load("x\tk\n" + "".join(f"{cell}\tk\n" for cell in cells), **options)["x"]

    return column


@pytest.mark.parametrize("positions", [["1.1", "1.10"], ["1.1", "1.2"], ["1.01", "1.10"]])
def test_a_point_among_decimal_commas_is_text(load, positions):
    content = "Pos;Preis;Menge\n{};2,50;1.000\n{};3,50;2.000".format(*positions)
    assert load(content) == {"Pos": positions, "Preis": [2.5, 3.5], "Menge": [1000, 2000]}


def test_points_are_decimal_where_nothing_speaks_for_commas(load):
    assert load("a;b\n1.1;1.234\n1.2;2.000") == {"a": [1.1, 1.2], "b": [1.234, 2.0]}
    assert load('a,b\n1.1,"1,2"\n1.2,"3,4"')["a"] == [1.1, 1.2]


def test_a_late_decimal_comma_is_still_a_number(load):
    assert load("a;b\n" + "1;2,5\n" * 300 + "1,5;2,5")["a"][-1] == 1.5


@pytest.mark.parametrize(
    "cells",
    [["1.1", "1.10"], ["3.9", "3.10", "NA"], ["1.2", "1.19", "1.20"], ["1.1"] * 999 + ["1.10"]],
)
def test_versions_stay_text(column, small_chunks, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    "cells", [["1.10", "1.90"], ["2.5", "2.50"], ["1.1", "1.10", "1.05"], ["1.0", "1.10"]]
)
def test_amounts_are_not_versions(column, cells):
    assert column(cells) == list(map(float, cells))


def test_the_decimal_option_makes_versions_numbers(column):
    assert column(["1.1", "1.10"], decimal=".") == [1.1, 1.1]


def test_versions_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["version", "name"], [3.9, "a"], ["3.10", "b"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").to_arrow()["version"].to_pylist() == ["3.9", "3.10"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "#NV", "#WERT!", "#¡DIV/0!", "#N/B"], [1.5, None, None, None, None]),
        (["#NV", "#1"], ["#NV", "#1"]),
        (["1.200,50 €", " -   € ", "- 3,00 €"], [1200.5, 0, -3]),
        (["$ -  ", "$ (1.50)"], [0, -1.5]),
        (["- €"] * 300 + ["2,50 €"], [0] * 300 + [2.5]),
        (["$", "$"], ["$", "$"]),
        (["12.\u2013", "1'200.-", "3.50", "4.50-"], [12, 1200, 3.5, -4.5]),
        (["12,- €", "1.200,-- €"], [12, 1200]),
    ],
)
def test_spreadsheet_spellings(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("zone", "instants", "found"),
    [
        (NEW_YORK, [WINTER, None, SUMMER], NEW_YORK),
        (NEW_YORK, [WINTER, None], "-05:00"),
        ("Europe/Paris", [WINTER, SUMMER], "Europe/Berlin"),
        ("Asia/Kolkata", [WINTER, SUMMER], "+05:30"),
        ("UTC", [WINTER, SUMMER], "UTC"),
    ],
)
def test_an_export_keeps_its_days(tmp_path, name, zone, instants, found):
    table = pa.table({"t": pa.array(instants, pa.timestamp("us", zone))})
    Result(table).export(tmp_path / name)
    back = read(tmp_path / name)
    assert back.to_arrow()["t"].type.tz == found
    query = "FOR r IN rows RETURN [DATE_DAY(r.t), DATE_HOUR(r.t), DATE_MINUTE(r.t)]"
    assert aql(query, {"rows": back}).to_list() == aql(query, {"rows": table}).to_list()
    assert read(tmp_path / name, zone=zone).to_arrow().equals(table)


def test_offsets_of_no_one_zone(write):
    path = write("t,naive\n2026-01-01 10:00+01,2026-01-01 10:00\n1.1.2026 10:00 -0800,\n")
    assert read(path, types={"t": "timestamp"}).to_arrow()["t"].type.tz == "UTC"
    assert [field.type.tz for field in read(path, zone=NEW_YORK).to_arrow().schema] == [
        NEW_YORK,
        None,
    ]
    with pytest.raises(FileError, match="must be a time zone"):
        read(path, zone="Mars/Olympus")


def test_a_warning_points_at_the_caller(write):
    path = write("a,b\nx,1\nTotal,1\n")
    with pytest.warns(UserWarning, match="footer=1") as caught:
        aql("FOR r IN rows RETURN r", {"rows": path})
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"decimal": ","}, "v1.5 x;-1,234;2,50"),
        ({"sep": ";", "decimal": ","}, "v1.5 x;-1,234;2,50"),
        ({"sep": ",", "decimal": ","}, 'v1.5 x,"-1,234","2,50"'),
        ({"format": "tsv", "decimal": ","}, "v1.5 x\t-1,234\t2,50"),
        ({"sep": " "}, '"v1.5 x" -1.234 2.50'),
    ],
)
def test_european_export(load, options, line):
    text = Result(pa.table({"a": ["v1.5 x"], "b": [-1.234], "c": [Decimal("2.50")]})).export(
        **options
    )
    assert text.splitlines()[1] == line
    assert load(text, sep=options.get("sep")) == {"a": ["v1.5 x"], "b": [-1.234], "c": [2.5]}


@pytest.mark.parametrize(
    "options", [{"sep": ";;"}, {"decimal": "x"}, {"sep": ";", "format": "json"}]
)
def test_export_refuses_marks_that_it_cannot_use(options):
    with pytest.raises(FileError, match=r"`sep`|`decimal`"):
        Result(pa.table({"a": [1]})).export(**options)


def test_to_polars(monkeypatch):
    result = Result(pa.table({"a": [1, None]}))
    assert result.to_polars().to_dicts() == result.to_list()
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(WorkbenchError, match="pip install polars"):
        result.to_polars()


@pytest.mark.parametrize("offset", ["-05:00", "+05:30"])
def test_a_fixed_offset_reaches_pandas_and_polars(write, offset):
    result = Result(read(write(f"t\n2026-01-01 23:00{offset}\n")).to_arrow())
    assert result.to_pandas()["t"][0].hour == 23
    assert result.to_polars()["t"][0].hour == 23
