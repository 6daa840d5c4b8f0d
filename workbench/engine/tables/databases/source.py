"""A table or a query in a database as a source, and a table written to one."""

import functools
import re
from collections.abc import Sequence
from typing import Any, Literal, get_args
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine import databases
from workbench.engine.errors import DatabaseError, suggest
from workbench.engine.jobs import as_job
from workbench.engine.tables import spill, types
from workbench.engine.tables.databases.dialect import Column, Dialect, Marks, Relation
from workbench.engine.tables.databases.postgresql import Postgresql
from workbench.engine.tables.databases.sqlite import Sqlite
from workbench.engine.tables.pushdown import DeferredScan, Request
from workbench.engine.tables.source import Scan, Source, normalise_field

type Mode = Literal["create", "append", "replace"]

ALL_ROWS = 2**62
MOST_CONDITIONS = 100
MOST_PARAMETERS = 1000
_TABLE_IN_URL = re.compile(r"(?<=[?&])table=([^&]*)(&|$)")
_COUNTED = Column(types.INTEGER, "1")


class DatabaseSource(Source):
    """What the table or query holds at the moment that it is asked. No connection stays open."""

    def __init__(self, url: str, *, table: str | None, query: str | None) -> None:
        self._database, self._table = _open(url, table)
        self._query = query
        if self._table is not None and query is not None:
            raise DatabaseError("Give `table` or `query`, not both.")
        if query is not None:
            _check_text("`query`", query)

    @property
    def names(self) -> Sequence[str]:
        return list(self._database.run("Reading", self._relation).declared)

    def scan(self, columns: Sequence[str]) -> Scan:
        def describe(cursor: Any) -> tuple[Relation, list[Column]]:
            relation = self._relation(cursor)
            for name in columns:
                if name not in relation.declared:
                    hint = suggest(name, relation.declared, "columns")
                    raise DatabaseError(f"{self!r} has no column `{name}`.", hint=hint)
            return relation, self._database.columns(cursor, relation, columns)

        relation, found = self._database.run("Reading", describe)
        by_name = dict(zip(columns, found, strict=True))
        schema = pa.schema((name, column.type) for name, column in by_name.items())
        return DeferredScan(schema, functools.partial(self._fetch, relation, by_name))

    @as_job
    def to_arrow(self) -> pa.Table:
        return super().to_arrow()

    def __repr__(self) -> str:
        # A query is not shown, as it may hold a password too.
        what = "query=..." if self._query is not None else f"table={self._table!r}"
        return f"wb.read({self._database.shown!r}, {what})"

    def _relation(self, cursor: Any) -> Relation:
        database = self._database
        if self._query is not None:
            return database.query(cursor, self._query)
        if self._table is not None and (relation := database.table(cursor, self._table)):
            return relation
        hint = suggest(self._table or "", database.table_names(cursor), "tables")
        if self._table is None:
            raise DatabaseError("Say what to read, with `table=` or `query=`.", hint=hint)
        raise DatabaseError(f"`{database.shown}` has no table `{self._table}`.", hint=hint)

    def _fetch(self, relation: Relation, columns: dict[str, Column], request: Request) -> pa.Table:
        database, marks = self._database, Marks()
        tests = [
            database.condition(relation, columns[condition.column], condition, marks)
            for condition in request.conditions[:MOST_CONDITIONS]
            if len(marks.values) + len(condition.values) <= MOST_PARAMETERS
            and not _has_nul(condition.values)
        ]
        selected = columns or {"rows": _COUNTED}
        values = ", ".join(f"{it.sql} AS c{at}" for at, it in enumerate(selected.values()))
        where = " AND ".join(filter(None, tests)) or "1 = 1"
        # With a LIMIT, even one that is never met, SQLite keeps the order of a subquery.
        limit = ALL_ROWS if request.most_rows is None else min(request.most_rows, ALL_ROWS)
        select = f"SELECT {values} FROM {relation.sql} WHERE {where}{relation.order or ''}"
        schema = pa.schema((name, column.type) for name, column in selected.items())

        def fetch(cursor: Any) -> pa.Table:
            if relation.order is not None:
                database.keep_order(cursor)
            statement = f"{select} LIMIT {limit}"
            parts = database.batches(cursor, list(selected.values()), statement, marks.values)
            return spill.collect(schema, (pa.record_batch(part, schema) for part in parts))

        return database.run("Reading", fetch).select(list(columns))


@as_job
def write(rows: pa.Table, url: str, *, table: str | None, mode: Mode) -> None:
    """Write all the rows in one transaction, or none."""
    database, name = _open(url, table)
    if name is None:
        raise DatabaseError("Say which table to write, with `table=`.")
    if mode not in get_args(Mode.__value__):
        raise DatabaseError(f'`mode` is "create", "append" or "replace", not {mode!r:.40}.')
    if not rows.num_columns:
        raise DatabaseError("A table without columns cannot be exported.")
    for field in rows.schema:
        _check_text("A column's name", field.name)
        normalise_field(field)

    def store(cursor: Any) -> None:
        existing = database.table(cursor, name)
        if existing and mode == "create":
            message = f"`{database.shown}` already has a table `{name}`."
            raise DatabaseError(message, hint='Give `mode="append"` or `mode="replace"`.')
        if existing and mode == "append":
            for column in rows.column_names:
                if column not in existing.declared:
                    hint = suggest(column, existing.declared, "columns")
                    raise DatabaseError(f"The table `{name}` has no column `{column}`.", hint=hint)
        else:
            database.create(cursor, name, rows.schema, replace=existing is not None)
        if rows.num_rows:
            database.insert(cursor, name, rows)

    database.run("Writing", store, writing=True)


def _open(url: str, table: str | None) -> tuple[Dialect, str | None]:
    """The database, and the table that the option or the URL's `table=` names."""
    _check_text("The URL", url)
    if match := _TABLE_IN_URL.search(url, url.rfind("@") + 1):
        url = (url[: match.start()] + url[match.end() :]).rstrip("?&")
        table = unquote(match[1]) if table is None else table
    if table is not None:
        _check_text("`table`", table)
    return (Postgresql if databases.is_postgresql(url) else Sqlite)(url), table


def _check_text(what: str, text: object) -> None:
    # A driver would take a NUL for the end, and act on what comes before it.
    if not isinstance(text, str) or not text or re.search("[\0\ud800-\udfff]", text):
        raise DatabaseError(f"{what} must be Unicode text that is not empty and has no NUL.")


def _has_nul(values: pa.Array) -> bool:
    return values.type == types.STRING and bool(pc.any(pc.match_substring(values, "\0")).as_py())
