"""The rows that a delete is meant for, as values of the columns that pick them out."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.aql.binder import bind_query
from workbench.engine.aql.catalog import Catalog
from workbench.engine.aql.execution import Execution
from workbench.engine.aql.parser import parse
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError, Span, StoreError
from workbench.engine.jobs import current_job
from workbench.engine.schemas.conforming import conform, rows_from
from workbench.engine.store import keys
from workbench.engine.store.keys import Names
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.tables.database import Database
from workbench.engine.tables.source import MemoryScan, Scan, Source

OWNER = "the rows to delete"
_OPENING = "FOR row IN stored FILTER ("
_CLOSING = "\n) RETURN 1"


def listed(snapshot: Snapshot, source: Source, key: Names | None) -> pa.Table:
    """The keys in a source, with the table's types."""
    layout = snapshot.layout
    if not source.names:
        return pa.table({})
    if key is None:
        key = snapshot.key
    if key is None:
        raise StoreError("Deleting rows needs `key`, the columns that identify them.")
    key = keys.column_names(key, layout.columns.names, "key", f"the table `{snapshot.log.name}`")
    given = source.scan(keys.column_names(key, source.names, "key", OWNER)).read()
    keys.refuse_nulls(given, OWNER)
    type_of = {field.column: field.type for field in layout.schema.table(layout.table).stored}
    columns = {}
    for name in key:
        values, place = given[name].combine_chunks(), rows_from(0).member(name)
        columns[name] = conform(values, type_of[name], layout.schema.tables, place, nullable=True)
    return pa.table(columns)


def meeting(snapshot: Snapshot, where: str, bind: Mapping[str, Any]) -> pa.Table:
    """The rows for which an AQL condition on `row` is true."""
    if not isinstance(where, str):
        raise StoreError(f"`where` is a condition such as 'row.n < 0', not {where!r:.60}.")
    source = _Watched(snapshot)
    job = current_job()
    database = Database(threads=job.threads, memory_limit=job.memory_limit)
    execution = Execution(database, ColumnMemo(job.memory_limit), "duckdb", "run")
    try:
        query = parse(_OPENING + where + _CLOSING)
        output = bind_query(query, Catalog({"stored": source}, bind), execution)
        rows = next(step for step in output.plan.walk() if isinstance(step, plan.Scan))
        found = execution.table(output.with_value(rows.position))
    except QueryError as error:
        if error.span:
            ends = (min(max(end - len(_OPENING), 0), len(where)) for end in error.span)
            error.span = Span(*ends)
        raise error.locate(where) from None
    # Rows that agree in the columns that the condition reads get the same answer.
    columns = source.asked_for or snapshot.layout.columns.names[:1]
    if snapshot.key and snapshot.log.is_unique(snapshot.version, snapshot.key):
        columns = snapshot.key
    return snapshot.read(columns).take(found[0])


class _Watched(Source):
    """Notes the columns that a query reads, and skips no row, so positions are row numbers."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.asked_for: list[str] = []

    @property
    def names(self) -> Sequence[str]:
        return self._snapshot.layout.columns.names

    def scan(self, columns: Sequence[str]) -> Scan:
        self.asked_for = list(dict.fromkeys([*self.asked_for, *columns]))
        rows = self._snapshot.read(columns or self.names[:1])
        return MemoryScan(rows.select(columns), rows, len(rows))
