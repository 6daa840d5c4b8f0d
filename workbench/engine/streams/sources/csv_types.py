"""The types of a CSV file's columns, kept the same from one stretch of rows to the next.

Each stretch is judged together with a sample of the column's first cells. So `12` stays text under
`007`, and 01/02 is read in the same way as an earlier 13/01.
"""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError
from workbench.engine.streams.sources.reader import Rejects
from workbench.engine.tables.files.cells import formulas
from workbench.engine.tables.files.cells.column import Column
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.cells.judge import judge
from workbench.engine.tables.files.options import Options

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

SAMPLE_CELLS = 64
# With more in one stretch, it is the type that is wrong.
MOST_MISFITS = 500


class CsvTypes:
    """`samples` has some cells of each column that has a type, and none of one that is text."""

    def __init__(
        self, name: str, options: Options, stream: Stream, samples: dict[str, list[str]]
    ) -> None:
        self._name, self._options, self.samples = name, options, samples
        self._time, self._intake = stream.clock.time, stream.network.source.intake

    def convert(self, cells: pa.Table, separator: str, rejects: Rejects) -> pa.Table:
        def known() -> list[pa.ChunkedArray]:
            return [pa.chunked_array([sample], pa.string()) for sample in self.samples.values()]

        def every() -> list[pa.ChunkedArray]:
            return known() + cells.columns

        def first() -> list[pa.ChunkedArray]:
            return known() + cells[:SAMPLE_CELLS].columns

        context = Context(self._options, lambda row: f"`{self._name}`", first, every, separator)
        columns, is_bad = [], np.zeros(len(cells), bool)
        for name in cells.column_names:
            values, misfits = self._column(name, cells[name], context)
            columns.append(values)
            if misfits is not None:
                for row in cells.filter(misfits & ~is_bad).to_pylist():
                    reason = f"The field `{name}` holds {row[name]!r:.60}, unlike the others in its"
                    rejects.append((row, f"{reason} column. For text, say so with `types=`."))
                is_bad |= misfits
        table = pa.table(columns, cells.column_names)
        return table.filter(~is_bad) if is_bad.any() else table

    def _column(
        self, name: str, cells: pa.ChunkedArray, context: Context
    ) -> tuple[pa.ChunkedArray, np.ndarray | None]:
        """The values, and which rows have a cell that does not fit."""
        if self.samples.get(name) == [] or self._options.type_of(name) in _TEXT:
            return _as_text(cells), None
        if name not in self.samples and not len(Column(cells).sample):
            return pa.chunked_array([pa.nulls(len(cells))]), None
        if (values := self._typed(name, cells, context)) is not None:
            if name not in self.samples:
                self._remember(name, cells.filter(values.is_valid()))
            return values, None
        must_have_type = name == self._time or self._options.type_of(name) is not None
        if name not in self.samples and must_have_type:
            self._remember_first_that_fits(name, cells, context)
        if name not in self.samples:
            self.samples = self.samples | {name: []}
            return _as_text(cells), None
        wanted = self._intake.wanted
        if name != self._time and wanted is not None and name not in wanted:
            return cells, None
        misfits = pc.is_in(cells, self._misfits(name, cells, context))
        values = self._typed(name, pc.if_else(misfits, None, cells), context)
        if values is None:
            raise self._not_one_type(name)
        return values, misfits.to_numpy()

    def _typed(self, name: str, cells: pa.ChunkedArray, context: Context) -> pa.ChunkedArray | None:
        sample = pa.array(self.samples.get(name, []), pa.string())
        try:
            values = judge(
                name, pa.chunked_array([pa.concat_arrays([sample, *cells.chunks])]), context
            )
        except FileError as error:
            if not error.hint:  # a cell that does not fit the options, and not an open question
                return None
            hint = error.hint.replace("wb.read", "wb.sources.follow")
            raise FileError(error.message, hint=hint) from None
        return None if values.type in _TEXT else values[len(sample) :]

    def _remember(self, name: str, cells: pa.ChunkedArray) -> None:
        places = np.unique(np.linspace(0, len(cells) - 1, SAMPLE_CELLS, dtype=int))
        # A new dict, as a position that was handed over earlier holds the old one.
        self.samples = self.samples | {name: cells.take(places).to_pylist()}

    def _remember_first_that_fits(
        self, name: str, cells: pa.ChunkedArray, context: Context
    ) -> None:
        sample = pa.chunked_array([Column(cells).sample])
        for at in range(len(sample)):
            if self._typed(name, sample[at : at + 1], context) is not None:
                self._remember(name, sample[at : at + 1])
                return
        if self._options.type_of(name) is not None:
            raise self._not_one_type(name)

    def _misfits(self, name: str, cells: pa.ChunkedArray, context: Context) -> pa.Array:
        misfits: list[str] = []
        pending = [pa.chunked_array([cells.drop_null().unique()])]
        while pending:
            texts = pending.pop()
            if self._typed(name, texts, context) is not None:
                continue
            if len(texts) > 1:
                pending += [texts[: len(texts) // 2], texts[len(texts) // 2 :]]
            elif len(misfits) < MOST_MISFITS:
                misfits += texts.to_pylist()
            else:
                raise self._not_one_type(name)
        return pa.array(misfits, pa.string())

    def _not_one_type(self, name: str) -> FileError:
        return FileError(
            f"In `{self._name}`, many cells of the column `{name}` do not fit its type.",
            hint=f'Read it as text with `wb.sources.follow(path, types={{"{name}": "string"}})`.',
        )


_TEXT = (pa.string(), pa.large_string())


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if formulas.may_be_guarded(cells):
        return Column(cells).convert(cells.type, formulas.unguard)
    return cells
