"""Excel and OpenDocument workbooks."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from workbench.engine.columns import threads
from workbench.engine.errors import FileError, suggest
from workbench.engine.jobs import current_job
from workbench.engine.tables.files.cells import mixed
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.parallel import result_of
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import header, text
from workbench.engine.tables.files.reading.reader import Reader, convert_columns, unite_names

BYTES_PER_CELL = 50
ROWS_PER_REPORT = 10_000


class ExcelReader(Reader):
    options_taken = ("sheet", "decimal", "dayfirst", "zone", "header", "skip", "footer")

    def __init__(self, files: Sequence[File], options: Options) -> None:
        super().__init__(files, options)
        self._sheets = [_Sheet(file, options) for file in files]
        self.names = unite_names(sheet.positions for sheet in self._sheets)
        self.row_counts = [len(sheet.rows) for sheet in self._sheets]

    @property
    def nbytes(self) -> int:
        return sum(self.row_counts) * len(self.names) * BYTES_PER_CELL

    def read(self, columns: Sequence[str]) -> list[pa.ChunkedArray]:
        for sheet in self._sheets:
            if self.options.skip is None:
                header.warn_of_units(_spelt(sheet.rows[: header.HEAD_ROWS]), sheet.name)
            if self.options.footer is None and sheet.rows:
                header.warn_of_totals(_spelt(sheet.rows[-1:])[0], sheet.name)
        context = Context(self.options, self._place, self._all_texts, self._all_texts)
        return convert_columns(
            columns, lambda name: mixed.convert(name, self._values(name), context)
        )

    def _values(self, name: str) -> list[Any]:
        return [value for sheet in self._sheets for value in sheet.column(name)]

    def _all_texts(self) -> Iterator[pa.ChunkedArray]:
        return (mixed.texts_among(self._values(name)) for name in self.names)

    def _place(self, row: int) -> str:
        at, row = self.locate(row)
        return f"{self._sheets[at].name}, row {self._sheets[at].numbers[row]}"


class _Sheet:
    """The rows of data in one sheet, and the number that the workbook shows beside each."""

    def __init__(self, file: File, options: Options) -> None:
        sheet = _load(file, options.sheet)
        self.name = f"the sheet `{sheet.name}` of {file}"
        rows = _rows(sheet, f"Reading {file.path.name}")
        head = _spelt(rows[: header.HEAD_ROWS + _leading_gap(sheet)])
        if options.header is None:
            at = header.find_header(head)
        elif options.header > len(rows):
            raise FileError(f"There is no row {options.header} for `header` in {self.name}.")
        else:
            at = options.header - 1 if options.header else None
        first = (0 if at is None else at + 1) + (options.skip or 0)
        names = [] if at is None else [mixed.spell(cell).strip() for cell in rows[at]]

        used = [at for at in range(first, len(rows)) if rows[at].count(None) < len(rows[at])]
        used = used[: max(0, len(used) - (options.footer or 0))]
        self.rows = [rows[at] for at in used]
        self.numbers = [at + 1 for at in used]
        filled = [
            "x" * (column.count(None) < len(column)) for column in zip(*self.rows, strict=True)
        ]
        self.positions = header.name_columns(names, [filled], max(len(names), len(filled)))

    def column(self, name: str) -> list[Any]:
        if name not in self.positions:
            return [None] * len(self.rows)
        at = self.positions[name]
        return [row[at] for row in self.rows]


def _spelt(rows: list[list[Any]]) -> list[list[str]]:
    return [list(map(mixed.spell, row)) for row in rows]


def _leading_gap(sheet: CalamineSheet) -> int:
    return sheet.start[0] if sheet.start else 0


def _load(file: File, wanted: str | int | None) -> CalamineSheet:
    def load() -> CalamineSheet:
        with text.reading(file) as raw, CalamineWorkbook.from_filelike(raw) as workbook:
            return _choose(file, workbook, wanted)

    current_job().report(f"Opening {file.path.name}")
    try:
        return result_of(threads.start(load))  # one long call, which cannot hear an interrupt
    except PasswordError:
        raise FileError(f"{file} has a password.", hint="Save a copy without one.") from None
    except CalamineError as error:
        if "limit exceeded" in str(error):
            raise FileError(
                f"A sheet of {file} spans more than 100 million cells.",
                hint="Delete what lies far below or to the right of the table.",
            ) from None
        problem = "is damaged, or is not a workbook" if file.stamp.size else "is empty"
        raise FileError(f"{file} {problem}.") from None


def _choose(file: File, workbook: CalamineWorkbook, wanted: str | int | None) -> CalamineSheet:
    """The sheet asked for or, by default, the first visible one that holds a table."""
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        wanted = names[wanted]
    if wanted is not None and wanted not in names:
        hint = suggest(str(wanted), names, "sheets")
        raise FileError(f"There is no sheet `{wanted}` in {file}.", hint=hint)
    if wanted is None:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [str(wanted)]
    loaded = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    filled = (sheet for sheet in loaded if sheet.height)
    first = next(filled, None)
    if first is None:
        raise FileError(
            f"{file} is empty." if wanted is None else f"The sheet `{wanted}` is empty."
        )
    if first.width == 1 and (table := next((each for each in filled if each.width > 1), None)):
        raise FileError(
            f"In {file}, the first sheet, `{first.name}`, has one column and may be only notes.",
            hint=f"Choose one, as in `wb.read(path, sheet={table.name!r})`. "
            + suggest("", names, "sheets"),
        )
    return first


def _rows(sheet: CalamineSheet, stage: str) -> list[list[Any]]:
    """Every row from the top of the sheet. Empty cells and errors such as #DIV/0! are None."""
    job = current_job()
    rows: list[list[Any]] = []
    for batch in itertools.batched(sheet.iter_rows(), ROWS_PER_REPORT, strict=False):
        job.report(stage, len(rows) / (sheet.total_height + 1))
        rows += (
            [(cell.strip(" ") or None) if type(cell) is str else cell for cell in row]
            for row in batch
        )
    return rows
