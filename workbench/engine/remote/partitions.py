"""A part of a table that one task reads, a batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import pyarrow as pa

from workbench.engine.remote import limits
from workbench.engine.remote.sources import conformed
from workbench.engine.tables.files.reading.columnar import cast_array


class Partition(ABC):
    """`bytes_read` is what its batches take from files."""

    bytes_read: int | None = None

    @abstractmethod
    def batches(self, schema: pa.Schema) -> Iterator[pa.Table]:
        """The rows, in the schema's types but that text may be spelt in any way."""


def batches_of(
    table: pa.Table, rows: int | None, schema: pa.Schema, place: str
) -> Iterator[pa.Table]:
    """A table in memory. It may lack some of the schema's columns, or all."""
    rows = len(table) if rows is None else rows
    length = max(1, rows * limits.batch_bytes() // max(table.nbytes, 8 * rows, 1))

    def cast(column: pa.ChunkedArray | pa.Array, field: pa.Field) -> pa.ChunkedArray:
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        return pa.chunked_array([cast_array(chunk, field, place) for chunk in chunks], field.type)

    for start in range(0, rows, length):
        batch = table.slice(start, length)
        arrays = dict(zip(batch.column_names, batch.columns, strict=True))
        yield conformed(arrays, min(length, rows - start), schema, cast)
