"""Data files that carry their schema: Avro for rows, and Parquet for columns."""

import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import FileError
from workbench.engine.tables.files import export
from workbench.engine.tables.files.formats import split_name
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File, find_files, local_path
from workbench.engine.tables.files.reading.avro import AvroReader
from workbench.engine.tables.files.reading.columnar import ColumnarReader, ParquetReader

SCHEMA_KEY = b"workbench.schema"
TABLE_KEY = b"workbench.table"

_READERS: dict[str | None, type[ColumnarReader]] = {"avro": AvroReader, "parquet": ParquetReader}


class StoredRows(NamedTuple):
    """`idl` and `table` say what the rows were written under. Other tools leave them out."""

    file: File
    rows: pa.Table
    idl: bytes | None
    table: str | None


def write(
    rows: pa.Table, path: str | os.PathLike[str], idl: str, table: str, compression: str | None
) -> None:
    _reader_of(local_path(path))
    rows = rows.replace_schema_metadata({SCHEMA_KEY: idl, TABLE_KEY: table})
    export(rows, path, compression=compression)


def read(path: str | os.PathLike[str]) -> Iterator[StoredRows]:
    """Each file of a path, a folder or a glob."""
    for file in find_files(local_path(path), any_name=False):
        reader = _reader_of(file.path)([file], Options())
        (stored,), (positions,) = reader.schemas, reader.positions
        metadata = stored.metadata or {}
        idl, table = metadata.get(SCHEMA_KEY), metadata.get(TABLE_KEY)
        # The reader tidies names, and ours must stay as the schema spells them.
        names = [stored.names[positions[name]] if idl else name for name in reader.names]
        rows = pa.table(reader.read(reader.names), names=names)
        yield StoredRows(file, rows, idl, table and table.decode(errors="replace"))


def _reader_of(path: PurePath) -> type[ColumnarReader]:
    format, _ = split_name(path)
    if format not in _READERS:
        raise FileError(
            f"`{path}` is named as neither of the formats that carry a schema.",
            hint="End the name in .avro for rows, or in .parquet for columns.",
        )
    return _READERS[format]
