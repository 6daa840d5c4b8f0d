"""Reading some row groups of Parquet files, in bounded memory."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from workbench.engine.errors import FileError
from workbench.engine.remote import limits
from workbench.engine.remote.partitions import Partition
from workbench.engine.remote.sources import conformed
from workbench.engine.store.encoding import convert
from workbench.engine.tables import types
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading.columnar import ParquetReader, cast_array, opened

# Text that takes fewer bytes a row than this in a file is stored as codes, and is read so.
CODED_BYTES_A_ROW = 4
READ_BUFFER_BYTES = 4 << 20

_TEXT = (pa.string(), types.STRING)


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where a file has each column: in its schema, in its path, or as a range of numbers.

    `stored_as` has the types of a stored table, for which its files hold stand-ins.
    """

    file: File
    positions: Mapping[str, int]
    constants: Mapping[str, pa.Scalar]
    ranges: Mapping[str, range] = dataclasses.field(default_factory=dict)
    stored_as: pa.Schema | None = None


def leaves_of(schema: pa.Schema) -> list[range]:
    """For each column, the numbers of the Parquet columns that hold it."""

    def count(type: pa.DataType) -> int:
        type = getattr(type, "storage_type", type)
        return sum(count(type.field(at).type) for at in range(type.num_fields)) or 1

    ends = np.cumsum([0, *map(count, schema.types)]).tolist()
    return [range(*pair) for pair in itertools.pairwise(ends)]


class RowGroups(Partition):
    """Each entry of `runs` is a file and the numbers of some of its row groups."""

    bytes_read: int

    def __init__(self) -> None:
        self.runs: list[tuple[Layout, list[int]]] = []
        self.bytes_read = 0

    def add(self, layout: Layout, groups: Sequence[int], size: int) -> None:
        if not self.runs or self.runs[-1][0] is not layout:
            self.runs.append((layout, []))
        self.runs[-1][1].extend(groups)
        self.bytes_read += size

    @staticmethod
    def joined(partitions: Sequence[RowGroups]) -> RowGroups:
        whole = RowGroups()
        for partition in partitions:
            for layout, groups in partition.runs:
                whole.add(layout, groups, 0)
            whole.bytes_read += partition.bytes_read
        return whole

    def batches(self, schema: pa.Schema) -> Iterator[pa.Table]:
        """Small row groups are joined, as each batch has a fixed cost."""
        held: list[pa.Table] = []
        size = 0
        for layout, groups in self.runs:
            for batch in _read(layout, groups, schema):
                if held and (size >= limits.batch_bytes() or batch.schema != held[0].schema):
                    yield _one_table(held)
                    held, size = [], 0
                held.append(batch)
                size += max(batch.nbytes, 8 * len(batch))
        if held:
            yield _one_table(held)


def _one_table(tables: list[pa.Table]) -> pa.Table:
    if tables[0].num_columns:
        return pa.concat_tables(tables)
    return conformed({}, sum(map(len, tables)), tables[0].schema, cast_array)


def _read(layout: Layout, groups: Sequence[int], schema: pa.Schema) -> Iterator[pa.Table]:
    file = layout.file
    _check_unchanged(file)
    present = [name for name in schema.names if name in layout.positions]
    present.sort(key=layout.positions.__getitem__)
    cast = functools.partial(_cast, layout)
    with opened(file, ParquetReader.format_name) as stream:
        whole = pa.parquet.ParquetFile(stream)
        metadata, stored = whole.metadata, whole.schema_arrow
        starts = np.cumsum([0, *(metadata.row_group(at).num_rows for at in range(groups[-1]))])
        places, kinds = leaves_of(stored), stored.types
        positions = [layout.positions[name] for name in present]
        leaves = [leaf for at in positions for leaf in places[at]]
        texts = [places[at][0] for at in positions if kinds[at] in _TEXT]
        for group in groups:
            chunks = metadata.row_group(group)
            coded = [leaf for leaf in texts if _is_coded(chunks.column(leaf))]
            reader = pa.parquet.ParquetReader()
            reader.open(
                stream, metadata=metadata, read_dictionary=coded, buffer_size=READ_BUFFER_BYTES
            )
            row = int(starts[group])
            for batch in reader.iter_batches(_batch_rows(chunks, leaves), [group], leaves, False):
                for array in batch.columns:
                    _validate(array)
                arrays = dict(zip(present, batch.columns, strict=True))
                arrays |= _described(layout, schema, range(row, row + len(batch)))
                row += len(batch)
                yield conformed(arrays, len(batch), schema, cast)


def _check_unchanged(file: File) -> None:
    try:
        status = file.path.stat()
    except OSError as error:
        hint = "Every worker must see the files under the same path as the notebook does."
        raise FileError(f"{file} cannot be read: {error.strerror}.", hint=hint) from None
    # To the second, as machines may see a shared file's time with different precision.
    is_rewritten = abs(status.st_mtime_ns - file.stamp.modified_ns) >= 10**9
    if status.st_size != file.stamp.size or is_rewritten:
        raise FileError(f"{file} changed while it was being read.")


def _validate(array: pa.Array) -> None:
    """The kernels trust offsets and codes. Arrow checks codes more slowly than it reads them."""
    if isinstance(array, pa.DictionaryArray) and array.indices.type == pa.int32():
        codes = np.frombuffer(array.indices.buffers()[1], np.uint32, len(array), 4 * array.offset)
        if codes.max(initial=0) < len(array.dictionary):
            array = array.dictionary
    array.validate(full=True)


def _is_coded(chunk: Any) -> bool:
    is_small = chunk.total_uncompressed_size < CODED_BYTES_A_ROW * chunk.num_values + 4096
    return chunk.has_dictionary_page and is_small


def _batch_rows(chunks: Any, leaves: Sequence[int]) -> int:
    sizes = [chunks.column(leaf).total_uncompressed_size for leaf in leaves]
    row_bytes = sum(max(8, size / max(chunks.num_rows, 1)) for size in sizes)
    return max(1, int(limits.batch_bytes() / max(row_bytes, 8)))


def _described(layout: Layout, schema: pa.Schema, rows: range) -> dict[str, pa.Array]:
    arrays = {}
    for name in layout.constants.keys() & schema.names:
        value = layout.constants[name]
        if value.type == types.STRING and value.is_valid:
            codes = np.zeros(len(rows), np.int32)
            arrays[name] = pa.DictionaryArray.from_arrays(codes, pa.repeat(value, 1))
        else:
            arrays[name] = pa.repeat(value, len(rows))
    for name in layout.ranges.keys() & schema.names:
        index = layout.ranges[name]
        arrays[name] = pa.array(index.start + index.step * np.arange(rows.start, rows.stop))
    return arrays


def _cast(layout: Layout, array: pa.Array, field: pa.Field) -> pa.Array:
    if layout.stored_as is not None:
        array = convert(array, layout.stored_as.field(field.name).type)
    return cast_array(array, field, layout.file)
