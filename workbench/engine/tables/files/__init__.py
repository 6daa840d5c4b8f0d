"""Files in and out."""

import glob
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from workbench.engine.errors import FileError
from workbench.engine.tables.source import MemoryScan, Scan, Source


class FileSource(Source):
    def __init__(self, path: str) -> None:
        self._path = path

    def _table(self) -> pa.Table:
        paths = sorted(glob.glob(self._path))  # noqa: PTH207
        if not paths:
            raise FileError(f"There is no file `{self._path}`.")
        load = pa.parquet.read_table if paths[0].endswith(".parquet") else pa.csv.read_csv
        return pa.concat_tables(map(load, paths), promote_options="permissive")

    @property
    def names(self) -> Sequence[str]:
        return self._table().column_names

    def scan(self, columns: Sequence[str]) -> Scan:
        table = self._table()
        return MemoryScan(table.select(columns), self, table.num_rows)


def read(path: str | os.PathLike[str]) -> Source:
    """A CSV or Parquet file, or a glob of them, as a source."""
    return FileSource(os.fspath(path))


def export(
    table: pa.Table,
    target: str | os.PathLike[str] | IO[Any] | None,
    *,
    format: str | None,
    compression: str | None,
) -> str | bytes | None:
    """Write a table as CSV or Parquet."""
    if isinstance(target, (str, os.PathLike)):
        format = format or Path(target).suffix[1:]
    buffer = io.BytesIO()
    if format == "parquet":
        pa.parquet.write_table(table, buffer, compression=compression or "snappy")
    else:
        pa.csv.write_csv(table, buffer)
    if target is None:
        return buffer.getvalue() if format == "parquet" else buffer.getvalue().decode()
    if isinstance(target, (str, os.PathLike)):
        Path(target).write_bytes(buffer.getvalue())
    else:
        target.write(
            buffer.getvalue().decode() if isinstance(target, io.TextIOBase) else buffer.getvalue()
        )
    return None
