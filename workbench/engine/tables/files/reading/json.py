"""JSON and JSON Lines files. One pass finds the keys and their types, and a second converts."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pyarrow as pa

from workbench.engine.errors import FileError, suggest
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill, types
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.cells.judge import judge, judge_dates
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.parallel import in_parallel
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import json_lines, json_shapes, text
from workbench.engine.tables.files.reading.json_shapes import Shape, TooComplex, spell
from workbench.engine.tables.files.reading.json_values import JsonValues
from workbench.engine.tables.files.reading.reader import Reader, convert_columns
from workbench.engine.tables.files.reading.text import Block

BATCH_ROWS = 1 << 15

type Rows = list[dict[str, Any]]


class JsonLinesReader(Reader):
    options_taken: ClassVar[tuple[str, ...]] = ("decimal", "dayfirst", "zone", "encoding")

    def __init__(self, files: Sequence[File], options: Options) -> None:
        super().__init__(files, options)
        self._shape = Shape()
        self._schema: pa.Schema | None = None
        self.row_counts = []
        for file, progress in zip(files, text.progress_of(files), strict=True):
            with _blaming(file):
                self.row_counts.append(sum(self._learn(file, progress)))
        self.names = list(self._shape.fields)

    def _learn(self, file: File, progress: range) -> Iterator[int]:
        """Add a file to the shape, and give the size of each batch."""
        for rows in self._batches(file, progress, self._parse_known):
            if isinstance(rows, list):
                self._shape.add(rows)
                is_plain = self._shape.is_plain
                self._schema = pa.schema(self._shape.type) if is_plain else None
            yield len(rows)

    def _parse_known(self, block: Block) -> pa.RecordBatch | None:
        return json_lines.parse(block, self._schema, other_keys="error")

    def _batches(
        self, file: File, progress: range, parse: Callable[[Block], pa.RecordBatch | None]
    ) -> Iterator[pa.RecordBatch | Rows]:
        """The rows as `parse` gives them or, where it gives None, as Python does."""
        encoding = self.options.encoding
        rest = text.utf8_chunks(file, encoding, progress)
        start = next(rest, b"")
        chunks = itertools.chain([start], rest)
        if not (start.startswith(b"{") and json_lines.last_boundary(start)):
            yield from _as_rows(self._values(file, JsonValues(file, encoding, chunks)))
            return
        blocks = json_lines.blocks(chunks)
        # The first block goes alone, because the others are parsed with what it teaches.
        for group in (itertools.islice(blocks, 1), blocks):
            for block, batch in in_parallel(lambda block: (block, parse(block)), group):
                if batch is not None and self._shape.add_parsed(batch.to_struct_array()):
                    yield batch
                else:
                    values = JsonValues(file, encoding, iter([block.content]), block.offset)
                    yield from _as_rows(values.batches())

    def _values(self, file: File, values: JsonValues) -> Iterator[list[Any]]:
        return values.batches()

    def read(self, columns: Sequence[str]) -> list[pa.ChunkedArray]:
        table = self._table(columns)

        def all_texts() -> list[pa.ChunkedArray]:
            texts = [name for name in self.names if self._shape.fields[name].kinds == {str}]
            return self._table(texts).columns

        context = Context(self.options, self._place, all_cells=all_texts)
        return convert_columns(columns, lambda name: self._judge(name, table[name], context))

    def _table(self, columns: Sequence[str]) -> pa.Table:
        shapes = {name: self._shape.fields[name] for name in columns}
        as_text = {name for name in columns if self.options.type_of(name) is not None}
        schema = pa.schema(
            (name, types.STRING if name in as_text else shapes[name].type) for name in columns
        )

        is_plain = all(
            shape.is_plain and shape.type == schema.field(name).type
            for name, shape in shapes.items()
        )

        def parse(block: Block) -> pa.RecordBatch | None:
            return json_lines.parse(block, schema if is_plain else None, other_keys="ignore")

        def convert(rows: Rows) -> pa.RecordBatch:
            converters = (spell if name in as_text else shapes[name].to_arrow for name in columns)
            pairs = zip(columns, converters, strict=True)
            arrays = [to_arrow([row.get(name) for row in rows]) for name, to_arrow in pairs]
            return pa.record_batch(arrays, schema)

        def batches() -> Iterator[pa.RecordBatch]:
            for file, progress in zip(self.files, text.progress_of(self.files), strict=True):
                with _blaming(file):
                    for rows in self._batches(file, progress, parse):
                        yield convert(rows) if isinstance(rows, list) else rows

        return spill.collect(schema, batches() if columns else ())

    def _judge(self, name: str, values: pa.ChunkedArray, context: Context) -> pa.ChunkedArray:
        """JSON has no dates, so strings may be those. A string of digits stays a string."""
        kinds = self._shape.fields[name].kinds
        if float in kinds:
            context = replace(context, options=replace(self.options, decimal="."))
        is_mixed = values.type == types.STRING and len(kinds) > 1
        if is_mixed or self.options.type_of(name) is not None:
            return judge(name, values, context)
        return judge_dates(name, values, context) if kinds == {str} else values

    def _place(self, row: int) -> str:
        at, row = self.locate(row)
        return f"{self.files[at]}, record {row + 1}"


class JsonReader(JsonLinesReader):
    """A file that is one object may only be a wrapper around its rows."""

    options_taken = (*JsonLinesReader.options_taken, "sheet")

    def _values(self, file: File, values: JsonValues) -> Iterator[list[Any]]:
        batches = values.batches()
        first = list(itertools.islice(batches, 2))
        if not first and not values.is_array:
            raise FileError(f"{file} is empty.")
        is_one = not values.is_array and len(first) == 1 and len(first[0]) == 1
        if is_one and type(first[0][0]) is dict:
            return iter([self._unwrap(file, first[0][0])])
        if self.options.sheet is not None:
            raise FileError(f"{file} is not one object, so it has no key for `sheet` to name.")
        return itertools.chain(first, batches)

    def _unwrap(self, file: File, document: dict[str, Any]) -> list[Any]:
        arrays = dict(_arrays(document))
        if (key := self.options.sheet) is not None:
            if key not in arrays:
                hint = suggest(str(key), arrays, "arrays")
                raise FileError(f"There is no array `{key}` in {file}.", hint=hint)
            return arrays[str(key)]
        tables = [key for key, array in arrays.items() if dict in map(type, array)]
        if len(tables) > 1:
            raise FileError(
                f"{file} holds several arrays of objects.",
                hint=f"Choose one, as in `wb.read(path, sheet={tables[0]!r})`. "
                + suggest("", tables, "arrays"),
            )
        if tables or list(arrays.values()) == [[]]:
            return arrays[tables[0]] if tables else []
        if columns := _columns(document):
            return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
        return [document]


@contextlib.contextmanager
def _blaming(file: File) -> Iterator[None]:
    try:
        yield
    except TooComplex as error:
        raise FileError(f"{file} {error}.") from None
    except UnicodeEncodeError as error:
        problem = f"holds half of a Unicode character, in {error.object!a:.60}"
        raise FileError(f"{file} {problem}.") from None


def _as_rows(batches: Iterable[list[Any]]) -> Iterator[Rows]:
    for batch in batches:
        for values in itertools.batched(batch, BATCH_ROWS, strict=False):
            current_job().check()
            yield [value if type(value) is dict else {"value": value} for value in values]


def _arrays(document: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """The arrays in an object and in the objects inside it, by paths such as `data.items`."""
    for key, value in document.items():
        if type(value) is list:
            yield key, value
        elif type(value) is dict and depth < json_shapes.MOST_NESTING:
            yield from ((f"{key}.{path}", array) for path, array in _arrays(value, depth + 1))


def _columns(document: dict[str, Any]) -> list[list[Any]]:
    """The columns of an object that has one under each key, as arrays or by row number."""
    values = list(document.values())
    if all(type(each) is list and len(each) == len(values[0]) for each in values):
        return values
    if all(type(each) is dict and list(each) == list(values[0]) for each in values):
        numbered = all(key.isdigit() for each in values[:1] for key in each)
        return [list(each.values()) for each in values] if numbered else []
    return []
