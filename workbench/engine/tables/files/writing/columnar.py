"""Parquet and Arrow."""

from typing import IO

import pyarrow as pa
import pyarrow.parquet

from workbench.engine.errors import FileError
from workbench.engine.tables.files.writing import batches

ROW_GROUP_BYTES = 1 << 25


def write_parquet(table: pa.Table, stream: IO[bytes], compression: str | None) -> None:
    try:
        writer = pa.parquet.ParquetWriter(stream, table.schema, compression=compression or "none")
    except pa.ArrowNotImplementedError:
        raise FileError(
            "Parquet cannot hold one of these columns, such as an object without attributes.",
            hint="Export to Arrow or JSON instead.",
        ) from None
    with writer:
        for rows in batches.slices(table, size=ROW_GROUP_BYTES):
            writer.write_table(rows)


def write_arrow_file(table: pa.Table, stream: IO[bytes], compression: str | None) -> None:
    # A file has room for one dictionary a column.
    table = table.unify_dictionaries()
    options = pa.ipc.IpcWriteOptions(compression=compression)
    _write_batches(table, pa.ipc.new_file(stream, table.schema, options=options))


def write_arrow_stream(table: pa.Table, stream: IO[bytes], compression: str | None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression)
    _write_batches(table, pa.ipc.new_stream(stream, table.schema, options=options))


def _write_batches(table: pa.Table, writer: pa.ipc.RecordBatchStreamWriter) -> None:
    with writer:
        for rows in batches.slices(table):
            writer.write_table(rows)
