"""Parquet and Arrow files, which say what their types are."""

import contextlib
import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from workbench.engine.errors import FileError
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill, types
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import header, text
from workbench.engine.tables.files.reading.reader import Reader, unite_names
from workbench.engine.tables.source import normalise_field
from workbench.engine.tables.storage import normalise_array
from workbench.engine.tables.types import Type

BATCH_ROWS = 1 << 18
ARROW_FILE_MAGIC = b"ARROW1"


class ColumnarReader(Reader):
    """`positions` says, for each file, where each of its columns is in its schema.

    `ranges` has, for each file, the column that is only described there.
    """

    format_name: str

    def __init__(self, files: Sequence[File], options: Options) -> None:
        super().__init__(files, options)
        self.schemas: list[pa.Schema] = []
        self.positions: list[dict[str, int]] = []
        for file in files:
            current_job().check()
            with self._opened(file) as stream:
                self.schemas.append(self._schema(stream))
                self.positions.append(_positions(self.schemas[-1]))
        self.ranges = [_range_index(schema) for schema in self.schemas]
        self.names = unite_names(map(itertools.chain, self.ranges, self.positions, strict=True))

    @abstractmethod
    def _schema(self, stream: pa.NativeFile) -> pa.Schema: ...

    @abstractmethod
    def _batches(self, stream: pa.NativeFile, positions: list[int]) -> Iterator[pa.RecordBatch]:
        """The columns at these rising positions. With none, the batches only count the rows."""

    def _opened(self, file: File) -> contextlib.AbstractContextManager[pa.NativeFile]:
        return opened(file, self.format_name)

    def type_of(self, name: str) -> Type:
        """The normalised type that holds a column's values from all files."""
        if (wanted := self.options.type_of(name)) is not None:
            return wanted
        first_with: dict[Type, File] = {}
        for at, file in enumerate(self.files):
            if name in self.positions[at]:
                first_with.setdefault(self.schemas[at].field(self.positions[at][name]).type, file)
            elif name in self.ranges[at]:
                first_with.setdefault(types.INTEGER, file)
        schemas = [pa.schema([normalise_field(pa.field(name, type))]) for type in first_with]
        try:
            return types.normalise(pa.unify_schemas(schemas, promote_options="permissive").types[0])
        except pa.ArrowException:
            found = " and ".join(f"{type} in {file}" for type, file in list(first_with.items())[:4])
            raise FileError(
                f"The column `{name}` is {found}.",
                hint=f'Give it one type, as in `wb.read(path, types={{"{name}": "string"}})`.',
            ) from None

    def read(self, columns: Sequence[str]) -> list[pa.ChunkedArray]:
        schema = pa.schema((name, self.type_of(name)) for name in columns)
        row_counts = [0] * len(self.files)

        def batches() -> Iterator[pa.RecordBatch]:
            for at, (file, positions) in enumerate(zip(self.files, self.positions, strict=True)):
                present = sorted(positions.keys() & columns, key=positions.__getitem__)
                with self._opened(file) as stream:
                    for batch in self._batches(stream, [positions[name] for name in present]):
                        current_job().report(f"Reading {file.path.name}", at / len(self.files))
                        batch.validate(full=True)  # the kernels trust offsets
                        arrays = dict(zip(present, batch.columns, strict=False))
                        rows = np.arange(row_counts[at], row_counts[at] + len(batch))
                        for name, index in self.ranges[at].items():
                            arrays[name] = pa.array(index.start + index.step * rows)
                        row_counts[at] += len(batch)
                        nulls = pa.nulls(len(batch))
                        found = [(arrays.get(field.name, nulls), field) for field in schema]
                        yield pa.record_batch([cast_array(*each, file) for each in found], schema)

        table = spill.collect(schema, batches())
        self.row_counts = row_counts
        return table.columns


@contextlib.contextmanager
def opened(file: File, format_name: str) -> Iterator[pa.NativeFile]:
    # Not mapped: a result must not change, or crash, when the file is written again.
    with text.reading(file):
        try:
            with pa.OSFile(bytes(file.path)) as stream:
                yield stream
        except pa.ArrowException, OSError, ValueError:
            problem = f"is damaged, or is not {format_name}"
            raise FileError(f"{file} {problem if file.stamp.size else 'is empty'}.") from None


def _positions(schema: pa.Schema) -> dict[str, int]:
    """A pandas index comes first if it has a name, and is left out if not."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    named = header.name_columns(schema.names, [["x"] * len(schema)], len(schema))
    order = sorted(named, key=lambda name: name not in index)
    return {name: named[name] for name in order if not name.startswith("__index_level_")}


def _range_index(schema: pa.Schema) -> dict[str, range]:
    """pandas does not store an index of evenly spaced integers, but only describes it."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(index, dict) and index["name"] not in (None, *schema.names)
    }


class MisfitError(FileError):
    """Values that their column's type cannot hold. `problem` says so without naming the file."""

    problem = ""


def cast_array(array: pa.Array, field: pa.Field, file: File | str) -> pa.Array:
    if array.null_count == len(array):
        return pa.nulls(len(array), field.type)
    try:
        values = normalise_array(array, types.normalise(array.type))
        if pa.types.is_integer(values.type) and pa.types.is_decimal(field.type):
            # Arrow refuses a decimal that is too narrow for the type, even if the values fit.
            values = values.cast(pa.decimal128(types.MOST_DECIMAL_DIGITS, 0))
        return pc.cast(values, field.type)
    except pa.ArrowException, TypeError:
        problem = (
            f"the column `{field.name}` is {array.type},"
            f" with values that cannot be read as {field.type}."
        )
        error = MisfitError(f"In {file}, {problem}")
        error.problem = problem
        raise error from None


class ParquetReader(ColumnarReader):
    format_name = "a Parquet file"

    def __init__(self, files: Sequence[File], options: Options) -> None:
        self.row_counts = []
        super().__init__(files, options)

    def _schema(self, stream: pa.NativeFile) -> pa.Schema:
        parquet = pa.parquet.ParquetFile(stream)
        self.row_counts.append(parquet.metadata.num_rows)
        return parquet.schema_arrow

    def _batches(self, stream: pa.NativeFile, positions: list[int]) -> Iterator[pa.RecordBatch]:
        parquet = pa.parquet.ParquetFile(stream, pre_buffer=False)
        names = parquet.schema_arrow.names
        # Arrow selects by name, and takes a dot in one for a path into a struct.
        by_name = len(set(names)) == len(names) and not any("." in name for name in names)
        wanted = [names[at] for at in positions] if by_name else None
        threaded = current_job().threads > 1
        for group in range(parquet.num_row_groups):
            for batch in parquet.iter_batches(BATCH_ROWS, [group], wanted, use_threads=threaded):
                yield batch if by_name else batch.select(positions)


class ArrowReader(ColumnarReader):
    """Both the file format, also called Feather, and the stream format."""

    format_name = "an Arrow or Feather file"

    def _schema(self, stream: pa.NativeFile) -> pa.Schema:
        return (pa.ipc.open_file if _is_file(stream) else pa.ipc.open_stream)(stream).schema

    def _batches(self, stream: pa.NativeFile, positions: list[int]) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcReadOptions(
            included_fields=positions or [0], use_threads=current_job().threads > 1
        )
        if _is_file(stream):
            reader = pa.ipc.open_file(stream, options=options)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from pa.ipc.open_stream(stream, options=options)


def _is_file(stream: pa.NativeFile) -> bool:
    magic = stream.read(len(ARROW_FILE_MAGIC))
    stream.seek(0)
    return magic == ARROW_FILE_MAGIC
