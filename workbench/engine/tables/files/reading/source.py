"""A path as a source."""

import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from workbench.engine.errors import FileError, suggest
from workbench.engine.jobs import current_job
from workbench.engine.tables.files.formats import named_format
from workbench.engine.tables.files.options import Options, column_types
from workbench.engine.tables.files.paths import File, find_files, local_path
from workbench.engine.tables.files.reading.snapshot import Snapshot
from workbench.engine.tables.source import Scan, Source

MOST_SNAPSHOTS = 32
# The share of the job's memory limit that the columns of files read before may hold.
MEMORY_SHARE = 0.125

# By path and options, with the one used longest ago first.
_recent: dict[tuple[Path, Options], tuple[tuple[File, ...], Snapshot]] = {}
_recent_lock = threading.Lock()


class FileSource(Source):
    """Whatever files a path stands for at the moment that they are asked for."""

    def __init__(self, path: Path, options: Options) -> None:
        self._given = path
        self._path = path.absolute()
        self._options = options

    @property
    def names(self) -> Sequence[str]:
        return self._snapshot().names

    @property
    def version(self) -> Hashable | None:
        files = self._files()
        return (files, self._options) if all(file.is_settled for file in files) else None

    def scan(self, columns: Sequence[str]) -> Scan:
        snapshot = self._snapshot()
        for name in set(columns) - set(snapshot.names):
            hint = suggest(name, snapshot.names, "columns")
            raise FileError(f"`{self._given}` has no column `{name}`.", hint=hint)
        try:
            return snapshot.scan(columns)
        finally:
            _forget_old_snapshots()

    def to_pandas(self) -> pd.DataFrame:
        """The whole table as a DataFrame."""
        from workbench.engine.tables.result import Result  # which imports `export` from here

        return Result(self.to_arrow()).to_pandas()

    def __repr__(self) -> str:
        shown = dict(self._options.given())
        if self._options.types:
            shown["types"] = {name: str(type) for name, type in self._options.types}
        options = "".join(f", {name}={value!r}" for name, value in shown.items())
        return f"wb.read({str(self._given)!r}{options})"

    def _files(self) -> tuple[File, ...]:
        return find_files(self._path, any_name=self._options.format is not None)

    def _snapshot(self) -> Snapshot:
        key, files = (self._path, self._options), self._files()
        with _recent_lock:
            if (kept := _recent.pop(key, None)) and kept[0] == files:
                _recent[key] = kept
                return kept[1]
        is_settled = all(file.is_settled for file in files)
        snapshot = Snapshot(files, self._options)
        if is_settled:
            with _recent_lock:
                _recent[key] = files, snapshot
        return snapshot


def _forget_old_snapshots() -> None:
    room = current_job().memory_limit * MEMORY_SHARE
    with _recent_lock:
        for rank, (key, (_, snapshot)) in enumerate(reversed(list(_recent.items()))):
            size = snapshot.nbytes
            if rank >= MOST_SNAPSHOTS or size > room:
                del _recent[key]
            else:
                room -= size


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    types: Mapping[str, object] | None = None,
    header: int | None = None,
    skip: int | None = None,
    footer: int | None = None,
    format: str | None = None,
) -> FileSource:
    """A file, a folder or a glob as a source. Nothing is read until a query needs it.

    The options settle what a file leaves open; an error says which one it needs.

    - `sheet`: the name or position of a sheet, or the key of an array in a JSON object.
    - `sep`, `decimal`: the separator of fields, and the decimal mark.
    - `dayfirst`: whether 01/02/2026 is in February.
    - `encoding`: for text that is not UTF-8, UTF-16 or Windows-1252.
    - `types`: the types of some columns, as in `{"zip": "string"}`.
    - `header`: the line with the column names, counted from 1, or False if there is none.
    - `skip`, `footer`: how many rows to leave out under the header, and at the end.
    - `format`: "csv", "jsonl", "parquet" and so on, where the file's name does not say.
    """
    options = Options(
        format=None if format is None else named_format(format),
        sheet=sheet,
        sep=sep,
        decimal=decimal,
        dayfirst=dayfirst,
        encoding=encoding,
        header=header,
        skip=skip,
        footer=footer,
        types=None if types is None else column_types(types),
    )
    return FileSource(local_path(path), options)
