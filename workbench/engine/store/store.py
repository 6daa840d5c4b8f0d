"""`wb.Store`."""

import contextlib
import datetime
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import filelock
import numpy as np
import pyarrow as pa

from workbench.engine.errors import StoreError, suggest
from workbench.engine.jobs import as_job, current_job
from workbench.engine.schemas.schema import Schema
from workbench.engine.store import checking, events, keys, reports
from workbench.engine.store.diff import Diff, diff
from workbench.engine.store.keys import Names
from workbench.engine.store.log import Log
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.store.table import Moment, StoredResult, StoredTable
from workbench.engine.store.writing import NEW_ROWS, Writer
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

MODES = ("append", "upsert", "replace")
MOST_DAYS_KEPT = 10_000
LOCK_POLL_SECONDS = 0.2

_NOT_IN_FOLDER = re.compile(r"[\[\]|\x00-\x1f]")
_TABLE_NAME = re.compile(r"\w(?:[\w .-]{0,98}\w)?")


class Store:
    """A folder of versioned tables, each a Delta Lake table in a folder of its own."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        if not isinstance(folder, (str, os.PathLike)) or "://" in str(folder) or folder == "":
            raise StoreError("A store is a folder on this machine: give its path.")
        try:
            self.folder = Path(folder).expanduser().resolve()
            if found := _NOT_IN_FOLDER.search(str(self.folder)):
                raise ValueError(f"`deltalake` cannot use a path with {found[0]!r} in it")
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
        with self._locked(log):
            latest = log.latest()
            current = None if latest is None else Snapshot(log, latest)
            layout, rows = checking.checked(given, current, schema, table)
            partitions = checking.partitions(rows, layout, current, partition_by, mode)
            writer = Writer(log, current, layout, partitions)
            if key is None and mode == "upsert":
                key = writer.key
                if key is None:
                    raise StoreError("An upsert needs `key`, the columns that identify a row.")
            # An empty list of rows does not say which columns it has.
            given_names = set(given.column_names)
            present = [c for c in rows.column_names if c in given_names or not len(given)]
            key = None if key is None else keys.column_names(key, present, "key", NEW_ROWS)
            if current is None or mode == "replace":
                writer.replace(rows, key, mode)
            elif key and mode == "upsert":
                writer.upsert(rows, key, present, checking.gaps(source, present))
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
    def read(
        self,
        name: str,
        *,
        version: int | None = None,
        at: Moment | None = None,
        schema: Schema | None = None,
    ) -> Result:
        """The table's rows: now, in a version, or at a time. A time without a zone is local.

        With a `schema`, the table's own or a later one, the rows come as that reads them: with
        its defaults filled in, and its derived fields computed.
        """
        table = self.table(name, version=version, at=at).as_of()
        snapshot = table.snapshot()
        if schema is None:
            return StoredResult(table.to_arrow(), snapshot)
        layout = snapshot.layout
        rows = snapshot.read(layout.columns.names)
        later = checking.as_schema(schema)
        own = layout.table_in(later)
        return Result(later.adapt(rows, written_under=layout.schema_with_table(own), table=own))

    @as_job
    def delete(
        self,
        name: str,
        source: Any = None,
        *,
        key: Names | None = None,
        where: str | None = None,
        bind: Mapping[str, Any] | None = None,
    ) -> int:
        """Delete the rows whose `key` is in `source`, or those `where` an AQL condition holds.

        The condition calls a row `row`, as in `where="row.day < @first", bind={"first": ...}`.
        Returns the new version, or the current one if no row matched.
        """
        if (source is None) == (where is None) or (where is not None and key is not None):
            hint = "To remove the whole table and its history, use `drop`."
            raise StoreError(
                "Give either the rows to delete and their `key`, or `where`.", hint=hint
            )
        # AQL is only imported for this.
        from workbench.engine.store import deleting

        with self._changing(name) as (writer, current):
            if where is None:
                writer.delete(deleting.listed(current, as_source(source), key))
            else:
                writer.delete(deleting.meeting(current, where, bind or {}))
            return StoredTable(current.log).version_number

    @as_job
    def diff(
        self,
        name: str,
        before: int | Moment,
        after: int | Moment | None = None,
        *,
        key: Names | None = None,
        columns: Names | None = None,
    ) -> Diff:
        """What changed between two versions or times. `after` is now unless given.

        At a time before its first version, a table counts as empty.
        """
        table = self.table(name)
        sides = [_version_of(table, moment) for moment in (before, after)]
        no_rows: list[dict[str, Any]] = []
        old, new = (no_rows if version < 0 else table.as_of(version) for version in sides)
        return diff(
            old, new, key=table.key if key is None and min(sides) < 0 else key, columns=columns
        )

    @as_job
    def diffs(
        self, before: Moment, after: Moment | None = None, *, tables: Names | None = None
    ) -> dict[str, Diff]:
        """A diff between two times for each table written in between, or each of `tables`."""
        if isinstance(before, int) or isinstance(after, int):
            raise StoreError("Each table counts its own versions, so `diffs` takes times.")
        if tables is None:
            every = map(self.table, self.names)
            tables = [t.name for t in every if _version_of(t, before) != _version_of(t, after)]
        found = {}
        for name in [tables] if isinstance(tables, str) else tables:
            if self.table(name).key is None:
                hint = "Use `diff` with `key=` for it, and leave it out of `tables=` here."
                raise StoreError(f"The table `{name}` has no key.", hint=hint)
            found[name] = self.diff(name, before, after)
        return found

    @as_job
    def changes(
        self, name: str, since: int | Moment | None = None, until: int | Moment | None = None
    ) -> Result:
        """An event for each row changed after `since`, or ever, and up to `until`, or now."""
        table = self.table(name)
        first = -1 if since is None else _version_of(table, since)
        last = _version_of(table, until)
        if first > last:
            raise StoreError("`since` comes after `until`.")
        parts = [
            events.of_version(table.log, version, schema_of=last)
            for version in range(first + 1, last + 1)
        ]
        return Result(pa.concat_tables(parts) if parts else events.none(table.log, max(last, 0)))

    def follow(self, name: str, *, since: int | Moment | None = None) -> Any:
        """A source for `Stream.attach`: the events of `changes`, and later ones as they come."""
        # Importing streams loads their kernels.
        from workbench.engine.store.following import ChangeReader
        from workbench.engine.streams.sources.reader import Source

        table = self.table(name)
        return Source(ChangeReader, table, -1 if since is None else _version_of(table, since))

    def history(self, name: str) -> Result:
        """One row a version, oldest first: when and how it was made, and the rows it touched."""
        table = self.table(name)
        return Result(reports.history(table.log, table.version_number))

    def partitions(self, name: str) -> Result:
        """One row a partition: its values, and its `files`, `rows` and `bytes`."""
        return Result(reports.partitions(self.table(name).snapshot()))

    @as_job
    def compact(self, name: str) -> int:
        """Join small files, which makes reading faster. Returns the table's version after that."""
        with self._changing(name) as (writer, current):
            writer.compact()
            return StoredTable(current.log).version_number

    @as_job
    def vacuum(self, name: str, *, keep_days: int) -> int:
        """Remove the files that no version of the last days needs, and return how many.

        Older versions, and the changes between them, can no longer be read.
        """
        if type(keep_days) is not int or not 0 <= keep_days <= MOST_DAYS_KEPT:
            raise StoreError(f"`keep_days` must be from 0 to {MOST_DAYS_KEPT}, not {keep_days!r}.")
        with self._changing(name) as (writer, _):
            return writer.vacuum(keep_days * 24)

    def drop(self, name: str) -> None:
        """Remove a table and all its history, for good."""
        log = self.table(name).log
        with (
            self._locked(log),
            log.errors("The folder of"),
            tempfile.TemporaryDirectory(prefix=".dropped-", dir=self.folder) as trash,
        ):
            # Moving it first makes the table go at once, and not file by file.
            log.folder.rename(Path(trash) / name)

    def __contains__(self, name: object) -> bool:
        return name in self.names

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
    def _changing(self, name: str) -> Iterator[tuple[Writer, Snapshot]]:
        table = self.table(name)
        with self._locked(table.log):
            current = table.snapshot()
            yield Writer(table.log, current, current.layout), current

    @contextlib.contextmanager
    def _locked(self, log: Log) -> Iterator[None]:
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
            yield
        finally:
            lock.release()


def _version_of(table: StoredTable, moment: int | Moment | None) -> int:
    """The version that a number, a time or None for now stands for. -1 is before the first."""
    if isinstance(moment, (str, datetime.date, np.datetime64)):
        return table.version_at(moment)
    return table.as_of(moment).version_number
