"""Excel workbooks. A value that a cell would change is written as text."""

import datetime
import decimal
import tempfile
from collections.abc import Callable
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from workbench.engine.errors import FileError
from workbench.engine.tables import types
from workbench.engine.tables.files.writing import batches
from workbench.engine.tables.files.writing.spelling import as_text
from workbench.engine.tables.source import normalise_field

MOST_ROWS = 1_048_575
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
MOST_DIGITS = 15
BATCH_BYTES = 1 << 17
HINT = "Export to CSV or Parquet instead."

# Days since 1970. Excel's calendar is wrong before March 1900, and ends with 9999.
_FIRST_DAY, _LAST_DAY = -25_508, 2_932_896
_NUMBER_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_WIDTHS = {"timestamp": 19, "string": 16}


def write_workbook(table: pa.Table, stream: IO[bytes], compression: None) -> None:
    for count, most, things in (
        (table.num_rows, MOST_ROWS, "rows"),
        (table.num_columns, MOST_COLUMNS, "columns"),
    ):
        if count > most:
            problem = f"The table has {count:,} {things}, and an Excel sheet holds {most:,}."
            raise FileError(problem, hint=HINT)
    # Its rows go to a file as they are written, which an interrupt must not leave behind.
    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        workbook = xlsxwriter.Workbook(stream, options)
        sheet = workbook.add_worksheet()
        try:
            _fill(workbook, sheet, table)
        except BaseException:
            sheet.row_data_fh.close()
            raise
        try:
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _fill(workbook: Any, sheet: Any, table: pa.Table) -> None:
    def write_text(row: int, column: int, text: str, *style: object) -> None:
        if len(text) > MOST_CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
            raise FileError(
                f"Row {row} of the column `{table.column_names[column]:.60}` is longer than the"
                f" {MOST_CHARACTERS:,} characters that an Excel cell holds.",
                hint=HINT,
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
        else:
            sheet.write_string(row, column, text, *style)

    writers: dict[type, Callable[..., object]] = {
        str: write_text,
        bool: sheet.write_boolean,
        **dict.fromkeys((int, float, decimal.Decimal), sheet.write_number),
    }
    for kind, pattern in _NUMBER_FORMATS.items():
        style = workbook.add_format({"num_format": pattern})
        writers[kind] = lambda *cell, style=style: sheet.write_datetime(*cell, style)

    bold = workbook.add_format({"bold": True})
    for at, field in enumerate(table.schema):
        width = _WIDTHS.get(types.kind_of(normalise_field(field).type), 10)
        sheet.set_column(at, at, min(50, max(width, len(field.name)) + 2))
        write_text(0, at, field.name, bold)
    sheet.freeze_panes(1, 0)
    row = 0
    for rows in batches.slices(table, size=BATCH_BYTES):
        for values in zip(*map(_cells, batches.normalised(rows)), strict=True):
            row += 1
            for at, value in enumerate(values):
                if value is not None:
                    writers[type(value)](row, at, value)


def _cells(values: pa.Array) -> list[Any]:
    type = values.type
    if type == types.BOOL:
        return values.to_pylist()
    if types.is_number(type):
        texts = as_text(values).to_pylist()
        pairs = zip(values.to_pylist(), texts, strict=True)
        return [text if text is None or not _fits(value, text) else value for value, text in pairs]
    if types.is_instant(type):
        return _instants(values)
    if types.is_duration(type):
        return values.cast(types.DURATION, safe=False).to_pylist()
    if pa.types.is_time(type):
        return values.cast(types.TIME, safe=False).to_pylist()
    return as_text(values).to_pylist()


def _fits(number: Any, text: str) -> bool:
    if isinstance(number, float):
        return abs(number) < 1e308
    digits = text.rstrip("0") if "." in text else text
    return len(digits.replace(".", "").lstrip("-0")) <= MOST_DIGITS


def _instants(values: pa.Array) -> list[Any]:
    """Excel has no zones, so a zoned time is written as the clock there showed it."""
    local = pc.local_timestamp(values) if getattr(values.type, "tz", None) else values
    if types.is_timestamp(local.type):
        local = local.cast(pa.timestamp("us"), safe=False)
    days = local.cast(types.DATE).view(pa.int32())
    fits = pc.and_(pc.greater_equal(days, _FIRST_DAY), pc.less_equal(days, _LAST_DAY))
    cells = pc.if_else(fits, local, None).to_pylist()
    return [cell or text for cell, text in zip(cells, as_text(values).to_pylist(), strict=True)]
