"""PostgreSQL."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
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
from workbench.engine.tables.files.writing import batches, spelling
from workbench.engine.tables.pushdown import Condition

LONGEST_NAME_BYTES = 63
STAGING = "workbench_rows"

_PLAIN_TYPES = {
    "bool": types.BOOL,
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": types.INTEGER,
    "float4": pa.float32(),
    "float8": types.FLOAT,
    "text": types.STRING,
    "varchar": types.STRING,
    "bytea": types.BINARY,
    "time": types.TIME,
}
_INSTANTS = {"date": types.DATE, "timestamp": types.NAIVE_TIMESTAMP, "timestamptz": types.TIMESTAMP}
_SETTINGS = {
    "statement_timeout": "DEFAULT",
    "client_encoding": "'UTF8'",
    "TimeZone": "'UTC'",
    "DateStyle": "'ISO'",
    "IntervalStyle": "'iso_8601'",
    "extra_float_digits": "3",
}
# What is left gives a table's rows as they lie, under any filter. Bitmap scans still use indexes.
_STORED_ORDER = {
    "enable_indexscan": "off",
    "enable_indexonlyscan": "off",
    "synchronize_seqscans": "off",
    "max_parallel_workers_per_gather": "0",
}
_TABLE_NAMES = """
    SELECT CASE WHEN table_schema = ANY(current_schemas(false)) THEN '' ELSE table_schema || '.' END
        || table_name
    FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1
"""
_COLUMN_TYPES = """
    SELECT attname::text, format_type(atttypid, -1) FROM pg_attribute
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
"""


class Postgresql(Dialect):
    can_cancel = True

    def driver(self) -> Any:
        return databases.postgresql_driver()

    @contextlib.contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Any]:
        connection = databases.connect_postgresql(self._url, timeout=WAIT_SECONDS)
        with connection, connection.cursor() as cursor:
            cursor.execute("BEGIN" if writing else "BEGIN READ ONLY")
            _set(cursor, _SETTINGS)
            yield cursor
            if writing:
                cursor.execute("COMMIT")

    def table_names(self, cursor: Any) -> list[str]:
        return [name for (name,) in fetch_all(cursor, _TABLE_NAMES)]

    def table(self, cursor: Any, name: str) -> Relation | None:
        _check_lengths(name.split(".", 1))
        table = definitions.postgresql_name(name)
        find = "SELECT relkind::text FROM pg_class WHERE oid = to_regclass($1)"
        kinds = fetch_all(cursor, find, table)
        if not kinds:
            return None
        is_stored = kinds[0][0] in "rmp"
        return _relation(cursor, f"{table} AS {ALIAS}", "" if is_stored else None)

    def query(self, cursor: Any, query: str) -> Relation:
        return _relation(cursor, subquery(query), None)

    def columns(self, cursor: Any, relation: Relation, names: Sequence[str]) -> list[Column]:
        return [_column(cursor, relation, name) for name in names]

    def condition(
        self, relation: Relation, column: Column, condition: Condition, marks: Marks
    ) -> str | None:
        compared, type = column.compared, column.type
        if compared is None or (type == types.STRING and not relation.is_utf8):
            return None
        if condition.operator == "is null" and types.is_float(type):
            return f"({compared} IS NULL OR {compared} = 'NaN')"
        if types.is_instant(type) and not _is_far_from_infinity(condition.values):
            return None
        # Any collation finds the equal texts, and then an index can be used.
        if type == types.STRING and condition.operator != "in":
            compared += ' COLLATE "C"'
        values = condition.values
        texts = (values.cast(types.FLOAT) if types.is_float(type) else values).cast(types.STRING)
        cast = definitions.postgresql_type(type)
        places = [f"{marks.add('$', text)}::{cast}" for text in texts.to_pylist()]
        return comparison(compared, condition, places)

    def batches(
        self, cursor: Any, columns: Sequence[Column], select: str, parameters: list[object]
    ) -> Iterator[list[pa.Array]]:
        cursor.execute(select, parameters or None)
        for batch in cursor.fetch_record_batch():
            yield [
                values.cast(column.type)
                for values, column in zip(batch.columns, columns, strict=True)
            ]

    def keep_order(self, cursor: Any) -> None:
        _set(cursor, _STORED_ORDER)

    def create(self, cursor: Any, name: str, schema: pa.Schema, *, replace: bool) -> None:
        _check_lengths(schema.names)
        table = definitions.postgresql_name(name)
        if replace:
            cursor.execute(f"DROP TABLE {table}")
        columns = {field.name: _declared(field.type) for field in schema}
        cursor.execute(f"CREATE TABLE {table} ({definitions.column_list(columns)})")

    def insert(self, cursor: Any, name: str, table: pa.Table) -> None:
        """Through a temporary table, because COPY takes bytes for whatever type a column has."""
        target = definitions.postgresql_name(name)
        wanted = dict(fetch_all(cursor, _COLUMN_TYPES, target))
        staged = [f"c{at}" for at in range(table.num_columns)]
        for rows in batches.slices(table):
            arrays = list(map(_for_copy, batches.normalised(rows), table.column_names, strict=True))
            batch = pa.record_batch(arrays, names=staged)
            cursor.adbc_ingest(STAGING, batch, mode="create_append", temporary=True)
        values = []
        for column, field in zip(staged, table.schema, strict=True):
            # By way of text 1.5 is refused as an integer, where a cast would round it.
            is_same = definitions.postgresql_type(field.type) == wanted[field.name]
            values.append(f"{column}{'' if is_same else '::text'}::{wanted[field.name]}")
        names = ", ".join(map(quoted, table.column_names))
        select = f"SELECT {', '.join(values)} FROM pg_temp.{STAGING}"
        cursor.execute(f"INSERT INTO {target} ({names}) {select}")


def _set(cursor: Any, settings: dict[str, str]) -> None:
    for name, value in settings.items():
        cursor.execute(f"SET LOCAL {name} TO {value}")


def _check_lengths(names: Sequence[str]) -> None:
    for name in names:
        if len(name.encode()) > LONGEST_NAME_BYTES:
            message = f"PostgreSQL would cut the name `{name:.200}` to {LONGEST_NAME_BYTES} bytes."
            raise DatabaseError(message, hint="Choose a shorter one.")


def _relation(cursor: Any, sql: str, order: str | None) -> Relation:
    cursor.execute(f"SELECT * FROM {sql} LIMIT 0")
    declared = {}
    for field in cursor.fetch_arrow_table().schema:
        if field.name in declared:
            message = f"The query has two columns named `{field.name}`."
            raise DatabaseError(message, hint="Rename one of them with AS.")
        declared[field.name] = _type_name(field.metadata or {})
    is_utf8 = fetch_all(cursor, "SELECT current_setting('server_encoding')") == [("UTF8",)]
    return Relation(sql, declared, order, is_utf8)


def _type_name(metadata: dict[bytes, bytes]) -> str:
    name = metadata.get(b"POSTGRESQL:type", b"").decode()
    modifier = int(metadata.get(b"POSTGRESQL:typmod", -1))
    if name == "numeric" and modifier >= 0:
        digits, scale = divmod(modifier - 4, 1 << 16)
        if scale <= digits <= types.MOST_DECIMAL_DIGITS:
            return f"numeric {digits} {scale}"
    return name


def _column(cursor: Any, relation: Relation, name: str) -> Column:
    sql, declared = column_sql(name), relation.declared[name]

    def over_all_rows(aggregates: str) -> tuple[Any, ...]:
        return fetch_all(cursor, f"SELECT {aggregates} FROM {relation.sql}")[0]

    if declared in _PLAIN_TYPES:
        type = _PLAIN_TYPES[declared]
        return Column(type, sql, None if type == types.BINARY else sql)
    if declared in _INSTANTS:
        ends = (
            f"WHEN {sql} = 'infinity' THEN '9999-12-31' WHEN {sql} = '-infinity' THEN '0001-01-01'"
        )
        return Column(_INSTANTS[declared], f"CASE {ends} ELSE {sql} END", sql)
    if declared.startswith("numeric") or declared == "money":
        number = f"nullif({sql}::numeric, 'NaN')"
        if size := declared.split()[1:]:
            return Column(pa.decimal128(*map(int, size)), f"{number}::text", number)
        digits, scale, has_infinity = over_all_rows(
            f"coalesce(length(trunc(max(abs({number})))::text), 1),"
            f" coalesce(max(scale({number})), 0), bool_or({number}::text LIKE '%Infinity')"
        )
        if has_infinity or digits + scale > types.MOST_DECIMAL_DIGITS:
            return Column(types.FLOAT, f"{number}::float8")
        return Column(pa.decimal128(types.MOST_DECIMAL_DIGITS, scale), f"{number}::text", number)
    if declared == "interval":
        months = f"extract(year FROM {sql}) <> 0 OR extract(month FROM {sql}) <> 0"
        if not over_all_rows(f"bool_or({months})")[0]:
            return Column(types.DURATION, f"(extract(epoch FROM {sql}) * 1000000)::int8")
    # The driver would flatten an array of several dimensions.
    if declared.startswith("_") and not over_all_rows(f"bool_or(array_ndims({sql}) > 1)")[0]:
        if declared[1:] in _PLAIN_TYPES:
            return Column(types.array_of(_PLAIN_TYPES[declared[1:]]), sql)
        return Column(types.array_of(types.STRING), f"{sql}::text[]")
    return Column(types.STRING, f"{sql}::text", f"({sql}::text)")


def _is_far_from_infinity(instants: pa.Array) -> bool:
    """Whether they compare with infinity as with the dates that are read in its place."""
    if not len(instants):
        return True
    days = instants.cast(types.DATE, safe=False)
    is_late = pc.greater(days, datetime.date(9999, 12, 29))
    return not pc.any(pc.or_(is_late, pc.less(days, datetime.date(1, 1, 3)))).as_py()


def _declared(type: pa.DataType) -> str:
    type = types.normalise(type)
    if types.is_decimal(type):
        return f"numeric({type.precision}, {type.scale})"
    return definitions.postgresql_type(type) or "text"


def _for_copy(values: pa.Array, name: str) -> pa.Array:
    """The values in a type that the driver sends without changing them."""
    type = values.type
    if definitions.postgresql_type(type) in ("numeric", "jsonb", ""):
        return spelling.as_text(values)
    if getattr(type, "unit", "") != "ns":
        return values
    if types.is_timestamp(type):
        coarse = pa.timestamp("us", type.tz)
    else:
        coarse = types.DURATION if types.is_duration(type) else types.TIME
    try:
        return values.cast(coarse)
    except pa.ArrowInvalid:
        message = f"The column `{name}` has nanoseconds, which PostgreSQL cannot hold."
        raise DatabaseError(message, hint="Round it to microseconds first.") from None
