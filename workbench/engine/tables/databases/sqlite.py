"""SQLite, where any column may hold values of any type."""

import contextlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine import databases
from workbench.engine.databases import quoted
from workbench.engine.errors import DatabaseError
from workbench.engine.tables import types
from workbench.engine.tables.databases import definitions
from workbench.engine.tables.databases.dialect import (
    ALIAS,
    WAIT_SECONDS,
    Column,
    Dialect,
    Marks,
    Relation,
    column_sql,
    comparison,
    fetch_all,
    subquery,
)
from workbench.engine.tables.files.paths import find_files
from workbench.engine.tables.files.writing import batches, spelling
from workbench.engine.tables.pushdown import Condition

_EXACT_IN_A_FLOAT = 2**53
# These names mean nothing to SQLite, but say how to read the values back.
_DECLARED_AS_IS = ("boolean", "date", "timestamp", "timestamptz")
_TIMES = {"date": types.DATE, "naive": types.NAIVE_TIMESTAMP, "utc": types.TIMESTAMP}
_SAMPLES = {types.INTEGER: "0", types.FLOAT: "0.0", pa.string(): "''", pa.binary(): "x'00'"}


class Sqlite(Dialect):
    can_cancel = False  # the driver has no way to

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._path = databases.sqlite_path(url)
        # What a table's columns hold takes a pass to find, so it is kept until the file changes.
        self._kinds: tuple[Hashable, dict[str, set[str]]] = None, {}

    def driver(self) -> Any:
        return databases.sqlite_driver()

    @contextlib.contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Any]:
        if not writing and not self._path.is_file():
            hint = "`sqlite:///shop.db` is in the current folder. A full path has four slashes."
            raise DatabaseError(f"There is no database `{self._path}`.", hint=hint)
        with databases.connect_sqlite(self._path, timeout=WAIT_SECONDS) as connection:
            with connection.cursor() as cursor:
                if writing:
                    # Takes the lock now: once it has read, a transaction cannot wait for it.
                    cursor.execute("COMMIT")
                    cursor.execute("BEGIN IMMEDIATE")
                else:
                    cursor.execute("PRAGMA query_only = true")
                yield cursor
            if writing:
                connection.commit()

    def table_names(self, cursor: Any) -> list[str]:
        listing = "SELECT name FROM pragma_table_list WHERE name NOT GLOB 'sqlite_*' ORDER BY 1"
        return [name for (name,) in fetch_all(cursor, listing)]

    def table(self, cursor: Any, name: str) -> Relation | None:
        found = fetch_all(cursor, "SELECT type, wr FROM pragma_table_list(?)", name)
        if not found:
            return None
        describe = "SELECT name, upper(type), pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        columns = fetch_all(cursor, describe, name)
        ((kind, without_rowid),) = found
        if without_rowid:
            keys = [column for column, _, key in sorted(columns, key=lambda it: it[2]) if key]
        else:
            taken = {column.lower() for column, _, _ in columns}
            keys = [alias for alias in ("rowid", "_rowid_", "oid") if alias not in taken][:1]
        order = (
            f" ORDER BY {', '.join(map(column_sql, keys))}" if kind == "table" and keys else None
        )
        declared = {column: type for column, type, _ in columns}
        return Relation(f"{quoted(name)} AS {ALIAS}", declared, order, _is_utf8(cursor))

    def query(self, cursor: Any, query: str) -> Relation:
        sql = subquery(query)
        cursor.execute(f"SELECT * FROM {sql} LIMIT 0")
        declared = dict.fromkeys(cursor.fetch_arrow_table().column_names, "")
        return Relation(sql, declared, None, _is_utf8(cursor))

    def columns(self, cursor: Any, relation: Relation, names: Sequence[str]) -> list[Column]:
        version = self._version() if relation.order is not None else None
        known_for, known = self._kinds
        kinds = dict(known) if version is not None and known_for == (relation.sql, version) else {}
        if unknown := [name for name in names if name not in kinds]:
            words = [_kind_of_value(column_sql(name), relation.declared[name]) for name in unknown]
            lists = ", ".join(f"coalesce(group_concat(DISTINCT {word}), '')" for word in words)
            (found,) = fetch_all(cursor, f"SELECT {lists} FROM {relation.sql}")
            for name, listed in zip(unknown, found, strict=True):
                kinds[name] = set(listed.split(",")) - {""}
            self._kinds = (relation.sql, version), kinds
        return [_column(relation, name, kinds[name]) for name in names]

    def _version(self) -> Hashable | None:
        """None where a change might leave no trace on the file, as in a write-ahead log."""
        path = self._path.resolve()
        if path.with_name(f"{path.name}-wal").exists():
            return None
        (file,) = find_files(path, any_name=True)
        return file.stamp if file.is_settled else None

    def condition(
        self, relation: Relation, column: Column, condition: Condition, marks: Marks
    ) -> str | None:
        if column.compared is None or (column.type == types.STRING and not relation.is_utf8):
            return None
        values = condition.values
        if column.type == types.DATE:
            values = values.cast(types.STRING)
            if not all(len(text) == len("2026-12-31") for text in values.to_pylist()):
                return None
        elif column.type == types.BOOL:
            values = values.cast(types.INTEGER)
        places = [marks.add("?", value) for value in values.to_pylist()]
        return comparison(column.compared, condition, places)

    def batches(
        self, cursor: Any, columns: Sequence[Column], select: str, parameters: list[object]
    ) -> Iterator[list[pa.Array]]:
        # The driver takes types from the first rows, so a first row that is thrown away sets them.
        fetched = [_fetched_type(column.type) for column in columns]
        sample = ", ".join(_SAMPLES[type] for type in fetched)
        cursor.execute(f"SELECT {sample} UNION ALL SELECT * FROM ({select})", parameters or None)
        for at, batch in enumerate(cursor.fetch_record_batch()):
            if batch.schema.types != fetched:
                raise DatabaseError(f"A column of `{self.shown}` changed type while it was read.")
            batch.validate(full=True)  # SQLite does not check that text is UTF-8
            yield [
                pa.nulls(len(values)) if column.type == types.NULL else values.cast(column.type)
                for values, column in zip(batch[0 if at else 1 :].columns, columns, strict=True)
            ]

    def create(self, cursor: Any, name: str, schema: pa.Schema, *, replace: bool) -> None:
        if replace:
            cursor.execute(f"DROP TABLE {quoted(name)}")
        columns = {field.name: _declared(field.type) for field in schema}
        cursor.execute(f"CREATE TABLE {quoted(name)} ({definitions.column_list(columns)})")

    def insert(self, cursor: Any, name: str, table: pa.Table) -> None:
        names = ", ".join(map(quoted, table.column_names))
        insert = (
            f"INSERT INTO {quoted(name)} ({names}) VALUES ({', '.join('?' * len(table.schema))})"
        )
        for rows in batches.slices(table):
            arrays = list(
                map(_for_insert, batches.normalised(rows), table.column_names, strict=True)
            )
            cursor.executemany(insert, pa.record_batch(arrays, names=table.column_names))


def _is_utf8(cursor: Any) -> bool:
    return fetch_all(cursor, "PRAGMA encoding") == [("UTF-8",)]


def _kind_of_value(sql: str, declared: str) -> str:
    """SQL for a word that says what a value is. It is null for null."""
    cases = {}
    if "BOOL" in declared:
        cases["bool"] = f"typeof({sql}) = 'integer' AND {sql} IN (0, 1)"
    if "DATE" in declared or "TIMESTAMP" in declared:
        # The modifier makes SQLite move an impossible day, which then no longer matches.
        cases["date"] = f"date({sql}, '+0 days') = {sql}"
        start = f"substr({sql}, 1, 19)"
        is_time = f"datetime({start}, '+0 days') = replace({start}, 'T', ' ')"
        rest = f"substr({sql}, 20)"
        ending = f"ltrim({rest}, '.0123456789')"
        is_valid = f"{is_time} AND datetime({sql}) IS NOT NULL"
        is_valid += f" AND length({rest}) - length({ending}) <= length('.123456')"
        cases["naive"] = f"{is_valid} AND {ending} = ''"
        cases["utc"] = f"{is_valid} AND ({ending} = 'Z' OR {ending} GLOB '[+-]??:??')"
    is_large = f"{sql} NOT BETWEEN -{_EXACT_IN_A_FLOAT} AND {_EXACT_IN_A_FLOAT}"
    cases["large"] = f"typeof({sql}) = 'integer' AND {is_large}"
    tests = " ".join(f"WHEN {test} THEN '{word}'" for word, test in cases.items())
    return f"CASE {tests} ELSE nullif(typeof({sql}), 'null') END"


def _column(relation: Relation, name: str, kinds: set[str]) -> Column:
    sql, declared = column_sql(name), relation.declared[name]
    kinds = kinds or _kinds_declared(declared)
    # Outside a table, one value may be compared as text and the next as a number.
    is_table = relation.order is not None
    text = f"CAST({sql} AS TEXT)"
    if not kinds:
        return Column(types.NULL, "NULL")
    if kinds == {"bool"}:
        return Column(types.BOOL, sql, sql if is_table else None)
    if len(kinds) == 1 and (time := _TIMES.get(*kinds)):
        return Column(time, sql, f"{text} COLLATE BINARY" if time == types.DATE else None)
    if kinds <= {"bool", "integer", "large"}:
        return Column(types.INTEGER, sql, sql if is_table else f"CAST({sql} AS INTEGER)")
    if kinds <= {"bool", "integer", "real"}:
        return Column(types.FLOAT, sql, sql if is_table else f"CAST({sql} AS REAL)")
    if "blob" in kinds:
        return Column(types.BINARY, f"CAST({sql} AS BLOB)")
    # A bare column can use its index, but only one declared as text leaves "7" as text.
    is_bare = is_table and _kinds_declared(declared) == {"text"}
    return Column(types.STRING, text, f"{sql if is_bare else text} COLLATE BINARY")


def _kinds_declared(declared: str) -> set[str]:
    """What a column without values is meant for. The first words are SQLite's own rules."""
    words = {"INT": "integer", "CHAR": "text", "CLOB": "text", "TEXT": "text", "BLOB": "blob"}
    words |= {"REAL": "real", "FLOA": "real", "DOUB": "real", "BOOL": "bool"}
    words |= {"TIMESTAMPTZ": "utc", "TIMESTAMP": "naive", "DATETIME": "naive", "DATE": "date"}
    return next(({kind} for word, kind in words.items() if word in declared), set())


def _fetched_type(type: pa.DataType) -> pa.DataType:
    if type == types.STRING or types.is_instant(type):
        return pa.string()
    return {types.FLOAT: types.FLOAT, types.BINARY: pa.binary()}.get(type, types.INTEGER)


def _declared(type: pa.DataType) -> str:
    name = "bigint" if type == pa.uint64() else definitions.postgresql_type(type)
    return name.upper() if name in _DECLARED_AS_IS else definitions.sqlite_type(name)


def _for_insert(values: pa.Array, name: str) -> pa.Array:
    type = values.type
    if type == types.BOOL or types.is_integer(type):
        try:
            return values.cast(types.INTEGER)
        except pa.ArrowInvalid:
            message = f"The column `{name}` holds {pc.max(values)}, which is too large for SQLite."
            raise DatabaseError(message) from None
    if types.is_float(type):
        return values.cast(types.FLOAT)
    if type == types.BINARY:
        return values
    if types.is_timestamp(type) and type.tz:
        values = values.cast(pa.timestamp(type.unit, "UTC"))  # so that the texts sort as times
    return spelling.as_text(values)
