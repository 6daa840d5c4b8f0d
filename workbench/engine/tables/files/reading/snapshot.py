"""Files as they were at one moment, with the columns that have been read from them."""

import functools
import threading
import zipfile
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.errors import FileError, suggest
from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.files.cells import dates, numbers
from workbench.engine.tables.files.cells.column import MISSING_WORDS, Column
from workbench.engine.tables.files.cells.conventions import Context
from workbench.engine.tables.files.cells.judge import judge
from workbench.engine.tables.files.formats import TEXT_FORMATS, split_name
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading import text
from workbench.engine.tables.files.reading.avro import AvroReader
from workbench.engine.tables.files.reading.columnar import ArrowReader, ParquetReader
from workbench.engine.tables.files.reading.csv import CsvReader
from workbench.engine.tables.files.reading.excel import ExcelReader
from workbench.engine.tables.files.reading.json import JsonLinesReader, JsonReader
from workbench.engine.tables.files.reading.parquet_scan import ParquetScan, duckdb_can_scan
from workbench.engine.tables.files.reading.reader import Reader, unite_names
from workbench.engine.tables.source import MemoryScan, Scan, normalise_field

READERS: dict[str, type[Reader]] = {
    **dict.fromkeys(("csv", "tsv"), CsvReader),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), ExcelReader),
    **dict.fromkeys(("arrow", "arrows"), ArrowReader),
    "avro": AvroReader,
    "json": JsonReader,
    "jsonl": JsonLinesReader,
    "parquet": ParquetReader,
}


class Snapshot:
    def __init__(self, files: Sequence[File], options: Options) -> None:
        self._reader = reader_for(files, options)(files, options)
        self._columns: dict[str, pa.ChunkedArray] = {}
        self._column_bytes = 0
        self._row_count: int | None = None
        self._lock = threading.Lock()
        # JSON names columns only in its rows, so with no rows it may well have none.
        if not self._reader.names and not isinstance(self._reader, JsonLinesReader):
            raise FileError(f"{files[0]} is empty: it has no rows, and names no columns.")
        keys = unite_names(dict(file.partition) for file in files)
        self.partition_keys = [key for key in keys if key not in self._reader.names]
        self.names = self._reader.names + self.partition_keys
        for name, _ in options.types or ():
            if name not in self.names:
                hint = suggest(name, self.names, "columns")
                raise FileError(f"`types` names `{name}`, which {files[0]} lacks.", hint=hint)

    @property
    def nbytes(self) -> int:
        return self._reader.nbytes + self._column_bytes

    @property
    def is_only_text(self) -> bool:
        return isinstance(self._reader, CsvReader)

    @property
    def parquet(self) -> ParquetReader | None:
        return self._reader if isinstance(self._reader, ParquetReader) else None

    def parquet_schema(self, columns: Sequence[str]) -> pa.Schema:
        assert self.parquet is not None
        return pa.schema(
            normalise_field(pa.field(name, self.partition_values(name).type))
            if name in self.partition_keys
            else pa.field(name, self.parquet.type_of(name))
            for name in columns
        )

    def scan(self, columns: Sequence[str]) -> Scan:
        if (reader := self.parquet) is not None:
            schema = self.parquet_schema(columns)
            if duckdb_can_scan(reader, schema):
                return ParquetScan(reader, schema, functools.partial(self._read, columns))
        return MemoryScan(self._read(columns), self, self._row_count)

    def _read(self, columns: Sequence[str]) -> pa.Table:
        # A query that waits for another's read must still hear an interrupt.
        while not self._lock.acquire(timeout=threads.POLL_SECONDS):
            current_job().check()
        try:
            self._load([name for name in dict.fromkeys(columns) if name not in self._columns])
        finally:
            self._lock.release()
        if not columns:
            return pa.table([pa.nulls(self._row_count)], names=["rows"]).select([])
        return pa.table([self._columns[name] for name in columns], names=columns)

    def _load(self, columns: list[str]) -> None:
        stored = [name for name in columns if name not in self.partition_keys]
        if stored or self._row_count is None:
            values = self._reader.read(stored)
            rows = sum(self._reader.row_counts)
            if self._row_count not in (None, rows) or any(len(each) != rows for each in values):
                raise FileError(f"{self._reader.files[0]} changed while it was being read.")
            self._row_count = rows
            self._columns.update(zip(stored, values, strict=True))
        for name in set(columns) & set(self.partition_keys):
            counts = self._reader.row_counts
            files = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
            self._columns[name] = self.partition_values(name).take(files)
        self._column_bytes += sum(self._columns[name].nbytes for name in columns)

    def partition_values(self, key: str) -> pa.ChunkedArray:
        """A value a file. Only integers and ISO dates are more than text."""
        files, options = self._reader.files, self._reader.options
        texts = [dict(file.partition).get(key) for file in files]
        cells = pa.chunked_array([texts], pa.string())
        if options.type_of(key) is not None:
            return judge(key, cells, Context(options, lambda at: f"the path of {files[at]}"))
        if set(texts) & set(MISSING_WORDS):
            return cells
        values = Column(cells).read([numbers.INTEGERS, *dates.iso_readings(types.DATE)])
        return cells if values is None else values


def reader_for(files: Sequence[File], options: Options) -> type[Reader]:
    first_with: dict[type[Reader], File] = {}
    for file in files:
        first_with.setdefault(READERS[_format_of(file, options)], file)
    (reader, file), *others = first_with.items()
    if others:
        raise FileError(
            f"{file} and {others[0][1]} have different formats.",
            hint=f"Choose one with a pattern, such as `**/*{file.path.suffix}`.",
        )
    for name, _ in options.given():
        if name not in ("format", "types", *reader.options_taken):
            raise FileError(f"`{name}` does not apply to the format of {file}.")
    return reader


def _format_of(file: File, options: Options) -> str:
    format, compression = split_name(file.path)
    format = options.format or format
    if format is None and compression == "zip":
        with text.reading(file) as raw, zipfile.ZipFile(raw) as archive:
            format, _ = split_name(PurePath(text.zip_member(file, archive).filename))
    if format is None:
        raise FileError(
            f"The name of {file} does not say what format it has.",
            hint='Name it, as in `wb.read(path, format="csv")`.',
        )
    if compression is not None and format not in (*TEXT_FORMATS, "parquet"):
        raise FileError(f"{file} cannot be read while it is packed.", hint="Unpack it first.")
    return format
