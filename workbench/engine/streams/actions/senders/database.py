"""Appending rows to a table of SQLite or PostgreSQL, which is made if it is missing."""

import itertools
import json
import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine import databases
from workbench.engine.databases import quoted
from workbench.engine.streams.actions.messages import Message
from workbench.engine.streams.actions.senders.sender import (
    Failures,
    Sender,
    Temporary,
    Undelivered,
    Unreachable,
)
from workbench.engine.tables.databases import definitions

_TYPE_OF_JSON = {
    bool: "boolean",
    int: "bigint",
    float: "double precision",
    str: "text",
    list: "jsonb",
    dict: "jsonb",
}


class _BadRow(Undelivered):
    """One of the rows is at fault, so the others can still be written."""


class _Row(NamedTuple):
    message: Message
    cells: dict[str, Any]


class DatabaseSender(Sender):
    messages_at_once = 4096

    def send(self, messages: Sequence[Message]) -> Failures:
        failures: Failures = []
        by_table: dict[str, list[_Row]] = {}
        for message in messages:
            try:
                cells = message.content.cells or json.loads(message.content.text)
            except ValueError as error:
                failures.append((message, Undelivered("The filled template is not JSON", error)))
            else:
                by_table.setdefault(message.target, []).append(_Row(message, cells))
        for table, rows in by_table.items():
            runs = [list(run) for _, run in itertools.groupby(rows, lambda it: list(it.cells))]
            failures += self._append_runs(table, runs)
        return failures

    def _append_runs(self, table: str, runs: list[list[_Row]]) -> Failures:
        """Each run of rows has the same columns, and is written whole or not at all."""
        failures: Failures = []
        waiting = runs[::-1]
        while waiting:
            rows = waiting.pop()
            try:
                self._append(table, _column_types(rows), [row.cells for row in rows])
            except Temporary as error:  # later rows must not overtake these
                rest = itertools.chain(rows, *reversed(waiting))
                return failures + [(row.message, error) for row in rest]
            except Undelivered as error:
                if isinstance(error, _BadRow) and len(rows) > 1:
                    waiting += [rows[len(rows) // 2 :], rows[: len(rows) // 2]]
                else:
                    failures += [(row.message, error) for row in rows]
        return failures

    @abstractmethod
    def _append(self, table: str, columns: dict[str, str], rows: list[dict[str, Any]]) -> None:
        """`columns` has PostgreSQL's name for each column's type, or nothing if it is unknown."""


def _column_types(rows: list[_Row]) -> dict[str, str]:
    message, cells = rows[0]
    if message.content.cells is not None:
        return {it.name: definitions.postgresql_type(it.type) for it in message.batch.rows.schema}
    return {
        name: next((_TYPE_OF_JSON[type(it[name])] for _, it in rows if it[name] is not None), "")
        for name in cells
    }


def _create(table: str, columns: dict[str, str]) -> str:
    return f"CREATE TABLE IF NOT EXISTS {table} ({definitions.column_list(columns)})"


class SqliteSender(DatabaseSender):
    def __init__(self, path: Path, timeout: float) -> None:
        self._path = path
        self._timeout = timeout
        self._connection: Any = None

    def _append(self, table: str, columns: dict[str, str], rows: list[dict[str, Any]]) -> None:
        declared = {name: definitions.sqlite_type(type) for name, type in columns.items()}
        names, marks = ", ".join(map(quoted, columns)), ", ".join("?" * len(columns))
        try:
            arrays = [pa.array([_for_sqlite(row[name]) for row in rows]) for name in columns]
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            raise _BadRow("SQLite cannot hold one of the row's values", error) from None
        driver = databases.sqlite_driver()
        try:
            if self._connection is None:
                self._connection = databases.connect_sqlite(self._path, timeout=self._timeout)
            with self._connection.cursor() as cursor:
                cursor.execute(_create(quoted(table), declared))
                insert = f"INSERT INTO {quoted(table)} ({names}) VALUES ({marks})"
                cursor.executemany(insert, pa.record_batch(arrays, names=list(columns)))
            self._connection.commit()
        except driver.Error as error:
            self.disconnect()  # which rolls back
            # The driver gives no error codes.
            if "is locked" in str(error):
                raise Unreachable(f"{self._path.name} is locked") from None
            if re.search("constraint failed|datatype mismatch|cannot store", str(error)):
                raise _BadRow("SQLite refused the row", error) from None
            raise Undelivered(f"SQLite cannot write to {self._path.name}", error) from None

    def disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()


def _for_sqlite(value: object) -> object:
    if isinstance(value, (list, dict)):
        return json.dumps(value, ensure_ascii=False)
    return int(value) if isinstance(value, bool) else value


class PostgresqlSender(DatabaseSender):
    def __init__(self, url: str, timeout: float) -> None:
        self._url = url
        self._timeout = timeout
        self._connection: Any = None
        self._known_tables: set[str] = set()

    def _append(self, table: str, columns: dict[str, str], rows: list[dict[str, Any]]) -> None:
        driver = databases.postgresql_driver()
        table = definitions.postgresql_name(table)
        names = ", ".join(map(quoted, columns))
        # As JSON, each value takes the type of its column, whoever made the table.
        source = f"json_populate_recordset(NULL::{table}, $1::json)"
        records = [
            {name: _for_postgresql(value, columns[name]) for name, value in row.items()}
            for row in rows
        ]
        try:
            if self._connection is None:
                self._connection = databases.connect_postgresql(self._url, timeout=self._timeout)
            with self._connection.cursor() as cursor:
                self._ensure(cursor, table, columns)
                insert = f"INSERT INTO {table} ({names}) SELECT {names} FROM {source}"
                cursor.executemany(insert, [(json.dumps(records),)])
        except driver.Error as error:
            raise _postgresql_failure(error) from None

    def _ensure(self, cursor: Any, table: str, columns: dict[str, str]) -> None:
        """Asks first: even `IF NOT EXISTS` needs the right to make tables."""
        if table not in self._known_tables:
            cursor.execute("SELECT to_regclass($1) IS NULL", (table,))
            if cursor.fetchall() == [(True,)]:
                cursor.execute(_create(table, {name: it or "text" for name, it in columns.items()}))
            self._known_tables.add(table)

    def disconnect(self) -> None:
        connection, self._connection = self._connection, None
        self._known_tables.clear()
        if connection is not None:
            connection.close()


def _for_postgresql(value: object, type: str) -> object:
    if isinstance(value, bytes):
        return rf"\x{value.hex()}"
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return json.loads(value) if type == "jsonb" and isinstance(value, str) else value


def _postgresql_failure(error: Any) -> Undelivered:
    state = error.sqlstate or ""
    if state.startswith(("22", "23")):  # a bad value, or a broken constraint
        return _BadRow(f"PostgreSQL refused the row (SQLSTATE {state})", error)
    if not state or state.startswith(("08", "53", "57")):  # no connection, resources or time
        return Unreachable("PostgreSQL cannot be reached", error)
    kind = Temporary if state.startswith(("40", "55")) else Undelivered  # a deadlock or a lock
    return kind(f"PostgreSQL cannot write to the table (SQLSTATE {state})", error)
