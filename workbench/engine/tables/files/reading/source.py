"""A path as a source."""

import contextlib
import dataclasses
import importlib
import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.engine import databases
from workbench.engine.errors import DatabaseError, FileError, suggest
from workbench.engine.tables.files.formats import named_format
from workbench.engine.tables.files.options import TYPE_NAMES, Options, column_types
from workbench.engine.tables.files.paths import File, find_files, local_path
from workbench.engine.tables.files.reading.cache import file_cache
from workbench.engine.tables.files.reading.columnar import ParquetReader
from workbench.engine.tables.files.reading.snapshot import Snapshot, reader_for
from workbench.engine.tables.source import Scan, Source

if TYPE_CHECKING:
    from workbench.engine.tables.databases.source import DatabaseSource

_defaults: ContextVar[Options | None] = ContextVar("read_defaults", default=None)


class FileSource(Source):
    """Whatever files a path stands for at the moment that they are asked for."""

    noun = "file"

    def __init__(self, path: Path, options: Options) -> None:
        self._given = path
        self._path = path.absolute()
        self._options = options

    @property
    def names(self) -> Sequence[str]:
        names = self.snapshot().names
        file_cache.trim()
        return names

    @property
    def version(self) -> Hashable | None:
        files = self._files()
        return (files, self._options) if all(file.is_settled for file in files) else None

    @property
    def is_parquet(self) -> bool:
        return reader_for(self._files(), self._options) is ParquetReader

    def scan(self, columns: Sequence[str]) -> Scan:
        snapshot = self.snapshot()
        if missing := set(columns) - set(snapshot.names):
            name = min(missing)
            hint = suggest(name, snapshot.names, "columns")
            raise FileError(f"`{self._given}` has no column `{name}`.", hint=hint)
        try:
            return snapshot.scan(columns)
        finally:
            file_cache.trim()

    def as_text(self, columns: Sequence[str]) -> FileSource:
        """The same files with these columns as they are spelt, where the format is only text."""
        if not self.snapshot().is_only_text:
            return self
        types = dict.fromkeys(columns, TYPE_NAMES["string"]) | dict(self._options.types or ())
        return FileSource(self._given, dataclasses.replace(self._options, types=(*types.items(),)))

    def __repr__(self) -> str:
        shown = dict(self._options.given())
        if self._options.types:
            shown["types"] = {name: str(type) for name, type in self._options.types}
        options = "".join(f", {name}={value!r}" for name, value in shown.items())
        return f"wb.read({str(self._given)!r}{options})"

    def _files(self) -> tuple[File, ...]:
        return find_files(self._path, any_name=self._options.format is not None)

    def snapshot(self) -> Snapshot:
        return file_cache.snapshot(self._path, self._options, self._files())


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    zone: str | None = None,
    encoding: str | None = None,
    types: Mapping[str, object] | None = None,
    header: int | None = None,
    skip: int | None = None,
    footer: int | None = None,
    format: str | None = None,
    table: str | None = None,
    query: str | None = None,
) -> FileSource | DatabaseSource:
    """A file, a folder, a glob or a database as a source. Nothing is read until a query needs it.

    The options settle what a file leaves open; an error says which one it needs.

    - `sheet`: the name or position of a sheet, or the key of an array in a JSON object.
    - `sep`, `decimal`: the separator of fields, and the decimal mark.
    - `dayfirst`: whether 01/02/2026 is in February.
    - `zone`: the time zone of timestamps that have offsets, such as "America/New_York".
    - `encoding`: for text that is not UTF-8, UTF-16 or Windows-1252.
    - `types`: the types of some columns, as in `{"zip": "string"}`.
    - `header`: the line with the column names, counted from 1, or False if there is none.
    - `skip`, `footer`: how many rows to leave out under the header, and at the end.
    - `format`: "csv", "jsonl", "parquet" and so on, where the file's name does not say.
    - `table`, `query`: what to read from a `postgresql://` or `sqlite:///` URL.
    """
    given: dict[str, Any] = {
        "format": format,
        "sheet": sheet,
        "sep": sep,
        "decimal": decimal,
        "dayfirst": dayfirst,
        "zone": zone,
        "encoding": encoding,
        "header": header,
        "skip": skip,
        "footer": footer,
        "types": types,
    }
    if databases.is_url(path):
        if unsuited := [name for name, value in given.items() if value is not None]:
            raise DatabaseError(f"`{unsuited[0]}` applies to files, not to a database.")
        module = importlib.import_module("workbench.engine.tables.databases.source")
        return module.DatabaseSource(path, table=table, query=query)
    local = local_path(path)
    if table is not None or query is not None:
        hint = f'For an SQLite file, write "sqlite:///{databases.masked(str(local))}".'
        raise FileError("`table` and `query` need the URL of a database.", hint=hint)
    return FileSource(local, _options(**given))


@contextlib.contextmanager
def reading_with(**options: Any) -> Iterator[None]:
    """Make these the defaults of `read`, and so the options of the paths inside a query."""
    with _defaults.set(_options(**options)):
        yield


def _options(*, format: object = None, types: object = None, **others: Any) -> Options:
    given: dict[str, Any] = {name: value for name, value in others.items() if value is not None}
    if format is not None:
        given["format"] = named_format(format)
    if types is not None:
        given["types"] = column_types(types)
    return dataclasses.replace(_defaults.get() or Options(), **given)
