"""A stored table as a source."""

import bisect
import datetime
import numbers
from collections.abc import Hashable, Sequence

import pandas as pd
import pyarrow as pa

from workbench.engine.errors import StoreError
from workbench.engine.jobs import as_job
from workbench.engine.schemas.schema import Schema
from workbench.engine.store import changes, keys
from workbench.engine.store.changes import RowChanges
from workbench.engine.store.log import Log
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Scan, Source

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

type Moment = str | datetime.date


class StoredResult(Result):
    """The rows of one version. Knowing which lets a diff read only the changes."""

    def __init__(self, rows: pa.Table, origin: Snapshot) -> None:
        super().__init__(rows)
        self.origin = origin


class StoredTable(Source):
    """A table of a store, which is read only when, and as far as, something asks.

    It follows the latest version, whichever process writes it, unless it came from `as_of`.
    """

    def __init__(self, log: Log, fixed: int | None = None) -> None:
        self.log = log
        self.name = log.name
        self.is_live = fixed is None
        self._fixed = fixed
        self._last_used: Snapshot | None = None

    @property
    def version_number(self) -> int:
        """The version that a scan would read now. Asking takes microseconds."""
        return self._latest() if self._fixed is None else self._fixed

    @property
    def version(self) -> Hashable:
        return self.log.stamp(self.version_number)

    def as_of(self, version: int | None = None, *, at: Moment | None = None) -> StoredTable:
        """A source that stays at a version: this one, the one in force `at` a time, or the current.

        A time without a zone is local time.
        """
        if version is not None and at is not None:
            raise StoreError("Give `version` or `at`, not both.")
        if at is not None:
            version = self.version_at(at)
            if version < 0:
                first = self.log.milliseconds(self.log.versions(self._latest())[0])
                hint = f"Its first version is from {pd.Timestamp(first, unit='ms', tz='UTC')}."
                raise StoreError(f"The table `{self.name}` did not exist at {at}.", hint=hint)
        fixed = StoredTable(
            self.log, self.version_number if version is None else self._has(version)
        )
        fixed._last_used = self._last_used
        return fixed

    def version_at(self, at: Moment) -> int:
        """The version that was the latest at a time, or -1 if there was none yet."""
        versions = self.log.versions(self._latest())
        milliseconds = (_moment(at) - EPOCH) // datetime.timedelta(milliseconds=1)
        count = bisect.bisect(versions, milliseconds, key=self.log.milliseconds)
        return versions[count - 1] if count else -1

    @property
    def names(self) -> Sequence[str]:
        return self.snapshot().layout.columns.names

    @property
    def schema(self) -> Schema:
        return self.snapshot().layout.schema

    @property
    def key(self) -> list[str] | None:
        return self.snapshot().key

    @property
    def row_count(self) -> int:
        return self.snapshot().row_count

    def scan(self, columns: Sequence[str]) -> Scan:
        snapshot = self.snapshot()
        if columns:
            keys.column_names(list(columns), snapshot.layout.columns.names, "columns", self._label)
        return snapshot.scan(columns)

    def to_arrow(self) -> pa.Table:
        snapshot = self.snapshot()
        return snapshot.scan(snapshot.layout.columns.names).read()

    @as_job
    def row_changes(
        self, start: int, end: int | None = None, *, columns: Sequence[str] | None = None
    ) -> RowChanges:
        """The rows `removed` from version `start`, and those `added`, to make version `end`.

        `end` is this source's version unless given, and -1 is the empty table before the first.
        An updated row is in both tables, and a row that came and went in between is in neither.
        Both have the types that a scan of `end` has. `columns` needs at least one name.

        Only the rows that were written or deleted are read. For a replace, that is all of them.
        """
        last = self.as_of(end)
        if start != -1 and self._has(start) > last.version_number:
            raise StoreError(f"Version {start} comes after version {last.version_number}.")
        wanted = keys.column_names(
            list(last.names if columns is None else columns), last.names, "columns", self._label
        )
        found = changes.between(self.log, start, last.version_number, wanted)
        return RowChanges(*map(last.snapshot().layout.present, found))

    def snapshot(self) -> Snapshot:
        version, snapshot = self.version_number, self._last_used
        if snapshot is None or snapshot.stamp != self.log.stamp(version):
            snapshot = self._last_used = Snapshot(self.log, version)
        return snapshot

    def __repr__(self) -> str:
        return f"<Stored table {self.name}, version {self.version_number}: {', '.join(self.names)}>"

    @property
    def _label(self) -> str:
        return f"the table `{self.name}`"

    def _latest(self) -> int:
        latest = self.log.latest()
        if latest is None:
            raise StoreError(f"The table `{self.name}` is no longer in the store.")
        return latest

    def _has(self, version: object) -> int:
        if not isinstance(version, numbers.Integral) or isinstance(version, bool):
            raise StoreError(f"A version is a whole number, not {version!r:.60}.")
        if not 0 <= int(version) <= self._latest():
            hint = f"Its versions are 0 to {self._latest()}."
            raise StoreError(f"The table `{self.name}` has no version {version}.", hint=hint)
        return int(version)


def _moment(at: object) -> datetime.datetime:
    try:
        moment = pd.NaT if isinstance(at, numbers.Number) else pd.Timestamp(at)
        if moment is not pd.NaT:
            return moment.to_pydatetime(warn=False).astimezone()
    except ValueError, TypeError, OverflowError:
        pass
    raise StoreError(f"{at!r:.60} is not a time.", hint='Write one like "2027-01-04 09:30".')
