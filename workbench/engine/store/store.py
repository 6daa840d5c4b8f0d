"""`wb.Store`."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import filelock

from workbench.engine.errors import StoreError, suggest
from workbench.engine.jobs import as_job, current_job
from workbench.engine.schemas.schema import Schema
from workbench.engine.store import checking, keys
from workbench.engine.store.keys import Names
from workbench.engine.store.log import Log
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.store.table import Moment, StoredTable
from workbench.engine.store.writing import NEW_ROWS, Writer
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

MODES = ("append", "upsert", "replace")
LOCK_POLL_SECONDS = 0.2

_TABLE_NAME = re.compile(r"\w(?:[\w .-]{0,98}\w)?")


class Store:
    """A folder of versioned tables, each a Delta Lake table in a folder of its own."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not isinstance(folder, (str, os.PathLike)) or "://" in str(folder) or folder == "":
            raise StoreError("A store is a folder on this machine: give its path.")
        try:
            self.folder = Path(folder).expanduser().resolve()
            self.folder.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise StoreError(f"`{folder!s:.200}` cannot hold a store: {reason}.") from None

    @as_job
    def write(
        self,
        name: str,
        source: Any,
        *,
        mode: Literal["append", "upsert", "replace"] = "append",
        key: Names | None = None,
        partition_by: Names | None = None,
        schema: Schema | None = None,
        table: str | None = None,
    ) -> int:
        """Write all of the rows or none, and return the new version. The first is 0.

        - `mode`: "upsert" updates the rows whose `key` exists, and appends the others.
        - `key`: columns that tell the rows apart. They are checked, and the table remembers them.
        - `partition_by`: columns that split the files. Only a new table or a replace sets them.
        - `schema`, `table`: a schema for the table to have from now on, and its table to use.
          Without one, the schema is inferred, and grows when a write brings new columns.
        """
        if mode not in MODES:
            hint = suggest(str(mode), MODES, "modes")
            raise StoreError(f"There is no mode {mode!r:.40}.", hint=hint)
        log = self._log(name)
        given = as_source(source).to_arrow()
        with self._locked(log) as current:
            old = current.layout if current else None
            layout, rows = checking.checked(given, old, schema, table)
            partitions = _partitions(current, partition_by, rows.column_names, mode)
            checking.check_partitions(rows, partitions)
            writer = Writer(log, current, layout, partitions)
            if key is None and mode == "upsert":
                key = writer.key
                if key is None:
                    raise StoreError("An upsert needs `key`, the columns that identify a row.")
            present = [
                name
                for name in given.column_names or rows.column_names
                if name in rows.column_names
            ]
            key = None if key is None else keys.column_names(key, present, "key", NEW_ROWS)
            if current is None or mode == "replace":
                writer.replace(rows, key, mode)
            elif key and mode == "upsert":
                writer.upsert(rows, key, present)
            else:
                writer.append(rows, key)
            return StoredTable(log).version_number

    def table(
        self, name: str, *, version: int | None = None, at: Moment | None = None
    ) -> StoredTable:
        """A lazy source. Without `version` or `at`, it follows the table's latest version."""
        log = self._log(name)
        if log.latest() is None:
            hint = suggest(name, self.names, "tables")
            raise StoreError(f"The store has no table `{name}`.", hint=hint)
        table = StoredTable(log)
        return table if version is None and at is None else table.as_of(version, at=at)

    @as_job
    def read(self, name: str, *, version: int | None = None, at: Moment | None = None) -> Result:
        """The table's rows: now, in a version, or at a time."""
        return Result(self.table(name, version=version, at=at).to_arrow())

    @property
    def names(self) -> list[str]:
        """The names of the tables."""
        folders = (path for path in self.folder.glob("*") if _TABLE_NAME.fullmatch(path.name))
        return sorted(path.name for path in folders if Log(path).latest() is not None)

    def __repr__(self) -> str:
        return f"wb.Store({str(self.folder)!r})"

    def _log(self, name: str) -> Log:
        if not isinstance(name, str) or not _TABLE_NAME.fullmatch(name):
            raise StoreError(
                f"{name!r:.120} cannot be the name of a table.",
                hint="Use up to 100 letters, digits and `_`, with spaces, `.` or `-` between them.",
            )
        if (self.folder / name).is_symlink():
            raise StoreError(f"`{name}` is a link, and a table must lie in the store's folder.")
        return Log(self.folder / name)

    @contextlib.contextmanager
    def _locked(self, log: Log) -> Iterator[Snapshot | None]:
        """Wait for other writers, so that the latest version stays so while a write is checked.

        The system frees the lock of a process that dies.
        """
        lock = filelock.FileLock(self.folder / ".locks" / log.name)
        while not lock.is_locked:
            try:
                lock.acquire(LOCK_POLL_SECONDS, poll_interval=0.005)
            except filelock.Timeout:
                current_job().report(f"Waiting for another writer of {log.name}")
            except OSError as error:
                message = f"The table `{log.name}` cannot be written: {error.strerror}."
                raise StoreError(message) from None
        try:
            latest = log.latest()
            yield None if latest is None else Snapshot(log, latest)
        finally:
            lock.release()


def _partitions(
    current: Snapshot | None, wanted: Names | None, columns: list[str], mode: str
) -> list[str]:
    kept = []
    if current:
        renamed = dict(zip(current.layout.columns.names, columns, strict=False))
        kept = [renamed[name] for name in current.partition_by]
    if wanted is None:
        return kept
    names = keys.column_names(wanted, columns, "partition_by", NEW_ROWS) if wanted != [] else []
    if current and mode != "replace" and names != kept:
        raise StoreError(
            f"The table `{current.log.name}` is partitioned by {kept}, not by {names}.",
            hint='To change that, write all its rows with `mode="replace"`.',
        )
    return names
