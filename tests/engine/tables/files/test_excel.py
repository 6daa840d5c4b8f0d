import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter

from workbench import FileError

ROWS = [["name", "qty"], ["Anna", 3], ["Bo", 12]]
EXPECTED = {"name": ["Anna", "Bo"], "qty": [3, 12]}


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Sales report"], [], *ROWS],
        [["Sales"], ["Exported:", date(2026, 1, 1)], [], *ROWS],
        [[], [], *([None, *row] for row in ROWS)],
        [ROWS[0], [], ROWS[1], [" "], ROWS[2]],
        [[" name ", "qty"], ["Anna ", "3"], ["Bo", 12]],
    ],
)
def test_layouts(load, rows):
    assert load(workbook(Data=rows), "book.XLSX") == EXPECTED


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2.5, "n/a", "#DIV/0!"], [1.0, 2.5, None, None]),
        ([1, "9007199254740993"], [1, 9007199254740993]),
        ([1.234, "1.234,5"], [1.234, 1234.5]),
        ([12, "007"], ["12", "007"]),
        ([1e-12, "x", True, date(2026, 1, 2)], ["1e-12", "x", "TRUE", "2026-01-02"]),
        ([1, True], ["1", "TRUE"]),
        (["NA", "NO"], ["NA", "NO"]),
        ([True, False], [True, False]),
        ([date(2026, 1, 2), "31.12.2026"], [date(2026, 1, 2), date(2026, 12, 31)]),
        ([datetime(2026, 1, 2), datetime(2026, 1, 2, 3)],) * 2,
        ([time(3, 4)],) * 2,
        ([timedelta(days=2, hours=1)],) * 2,
    ],
)
def test_cells(load, cells, expected):
    rows = [["x", "k"], *([cell, "k"] for cell in cells)]
    found = load(workbook(Data=rows), "book.xlsx")["x"]
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


def test_options_count_rows_as_the_sheet_does(load):
    content = workbook(Data=[[], ["x", "y"], *ROWS, ["Total", 15]])
    assert load(content, "book.xlsx", header=3, footer=1) == EXPECTED
    assert load(content, "book.xlsx", header=3, footer=1, types={"qty": str})["qty"] == ["3", "12"]
    with pytest.raises(FileError, match=r"sheet `Data` of .*, row 4, `Anna`"):
        load(content, "book.xlsx", header=3, footer=1, types={"name": int})
    with pytest.warns(UserWarning, match="footer=1"):
        load(content, "book.xlsx", header=3)


def test_sheets(load):
    other = [["a", "b"], [1, 2]]
    content = workbook(hidden=["Old"], Blank=[], Old=other, Data=ROWS, More=other)
    assert load(content, "book.xlsx") == EXPECTED
    assert load(content, "book.xlsx", sheet="More") == {"a": [1], "b": [2]}
    assert load(content, "book.xlsx", sheet=2) == EXPECTED
    with pytest.raises(FileError, match="Did you mean `Data`"):
        load(content, "book.xlsx", sheet="data")


def test_notes_before_the_table(load):
    with pytest.raises(FileError, match="sheet='Data'"):
        load(workbook(Notes=[["Read me"], ["Ask Anna."]], Data=ROWS), "book.xlsx")


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n", workbook(Data=ROWS)[:-200]], ids=["empty", "text", "cut"]
)
def test_damaged(load, content):
    with pytest.raises(FileError, match=r"book.xlsx` is (empty|damaged)"):
        load(content, "book.xlsx")


def test_stray_cell_in_the_far_corner(load):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "name")
        sheet.write("XFD1048576", "x")
    with pytest.raises(FileError, match="100 million cells"):
        load(buffer.getvalue(), "book.xlsx")
