"""A view of a stored table, which catches up from the changes between its versions."""

import contextlib
import threading
from collections.abc import Hashable
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import StoreError
from workbench.engine.store.table import StoredTable
from workbench.engine.tables.result import Result
from workbench.engine.views.multisets import OutOfStep
from workbench.engine.views.shape import Query
from workbench.engine.views.upkeep import Executions, Upkeep

# Keys and texts stay behind when their rows go, until this many have, or as many as there were.
REMOVED_BEFORE_RENEWAL = 2_000_000


class _Kept(NamedTuple):
    upkeep: Upkeep
    table: StoredTable
    version: Hashable
    result: Result


class TableFollower:
    """Catches up when it is read, so it sees what other processes write."""

    def __init__(self, table: StoredTable, query: Query, executions: Executions) -> None:
        self._table, self._query, self._executions = table, query, executions
        self._lock = threading.Lock()
        self._kept: _Kept | None = None
        self._schema: pa.Schema | None = None
        self._removable = 0

    def result(self) -> Result:
        with self._lock:
            now = self._table.as_of()
            version = now.version
            if self._kept is None or self._kept.version != version:
                kept, self._kept = self._kept, None
                upkeep = kept.upkeep if kept and self._update(kept, now) else self._start(now)
                self._kept = _Kept(upkeep, now, version, upkeep.result())
            return self._kept.result

    def _start(self, now: StoredTable) -> Upkeep:
        self._schema = _schema_of(now)
        shape = self._query.bind(self._schema, self._executions("auto"))
        upkeep = Upkeep(shape, self._executions, retracts=True)
        rows = now.scan(upkeep.columns or now.names[:1]).read()
        upkeep.change(rows)
        self._removable = max(len(rows), REMOVED_BEFORE_RENEWAL)
        return upkeep

    def _update(self, kept: _Kept, now: StoredTable) -> bool:
        """False where it must start again, as when the table was dropped or its history is gone."""
        with contextlib.suppress(StoreError, OutOfStep):
            if kept.table.version != kept.version or _schema_of(now) != self._schema:
                return False
            columns = kept.upkeep.columns or now.names[:1]
            changes = now.row_changes(kept.table.version_number, columns=columns)
            self._removable -= len(changes.removed)
            if self._removable > 0:
                kept.upkeep.change(changes.added, changes.removed)
                return True
        return False

    def close(self) -> None:
        self._kept = None


def _schema_of(table: StoredTable) -> pa.Schema:
    layout = table.snapshot().layout
    return layout.present(layout.columns.empty_table()).schema
