"""CSV and TSV files. The text of the columns asked for is gathered first, and then judged."""

import itertools
from collections.abc import Iterator, Sequence

import pyarrow as pa

from workbench.engine.tables import spill
from workbench.engine.tables.files.cells import formulas
from workbench.engine.tables.files.cells.column import Column
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.cells.judge import judge
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.parallel import in_parallel
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import header, text
from workbench.engine.tables.files.reading.csv_file import CsvFile
from workbench.engine.tables.files.reading.reader import Reader, convert_columns, unite_names
from workbench.engine.tables.files.reading.text import Block


class CsvReader(Reader):
    options_taken = ("sep", "decimal", "dayfirst", "zone", "encoding", "header", "skip", "footer")

    def __init__(self, files: Sequence[File], options: Options) -> None:
        super().__init__(files, options)
        self._parts = [CsvFile(file, options) for file in files]
        self.names = unite_names(part.layout.positions for part in self._parts)

    def read(self, columns: Sequence[str]) -> list[pa.ChunkedArray]:
        cells = self._cells(columns)
        separators = {part.layout.syntax.separator for part in self._parts}
        context = Context(
            self.options,
            self._place,
            self._first_cells,
            lambda: self._cells(self.names).columns,
            separators.pop() if len(separators) == 1 else None,
        )
        return convert_columns(columns, lambda name: _unguard(judge(name, cells[name], context)))

    def _cells(self, columns: Sequence[str]) -> pa.Table:
        schema = pa.schema([(name, pa.string()) for name in columns])
        row_counts = [0] * len(self._parts)

        def parse(item: tuple[int, Block]) -> tuple[int, int, list[pa.Array]]:
            at, block = item
            return at, *self._parts[at].parse(block, columns)

        def batches() -> Iterator[pa.RecordBatch]:
            for at, rows, cells in in_parallel(parse, self._blocks()):
                row_counts[at] += rows
                yield pa.record_batch(cells, schema)

        table = spill.collect(schema, batches())
        self.row_counts = row_counts
        return table

    def _blocks(self) -> Iterator[tuple[int, Block]]:
        for at, progress in enumerate(text.progress_of(self.files)):
            part = self._parts[at]
            for block in part.blocks(progress):
                yield at, block
            if self.options.skip is None:
                header.warn_of_units(part.layout.first_rows, str(part.file))
            if self.options.footer is None:
                part.warn_of_totals(block)

    def _first_cells(self) -> Iterator[pa.ChunkedArray]:
        for column in itertools.zip_longest(*self._parts[0].layout.first_rows):
            yield pa.chunked_array([[cell or None for cell in column]], pa.string())

    def _place(self, row: int) -> str:
        at, row = self.locate(row)
        return self._parts[at].place(row)


def _unguard(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if values.type == pa.string() and formulas.may_be_guarded(values):
        return Column(values).convert(values.type, formulas.unguard)
    return values
