"""What a write must pass before it touches the table, and the layout that it leads to."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import SchemaError, StoreError
from workbench.engine.schemas.schema import Schema
from workbench.engine.store import appearance, keys
from workbench.engine.store.encoding import convert_table
from workbench.engine.store.keys import Names
from workbench.engine.store.layout import Layout
from workbench.engine.store.snapshot import Snapshot
from workbench.engine.tables import types

# Delta's change data feed adds these.
RESERVED = ("_change_type", "_commit_version", "_commit_timestamp")
# In the name of a partition's folder, both mean null.
NULL_PARTITIONS = ("", "__HIVE_DEFAULT_PARTITION__")
LONGEST_FOLDER_NAME = 255


def checked(
    given: pa.Table, current: Snapshot | None, schema: Schema | None, table: str | None
) -> tuple[Layout, pa.Table]:
    """The layout after writing these rows, and the rows in its schema's types."""
    old = current.layout if current else None
    declared = schema is not None or (old is not None and old.declared)
    if old and old.declared and table not in (None, old.table):
        raise StoreError(f"The stored rows belong to the table `{old.table}`, not to `{table}`.")
    schema = _implied_schema(given, old) if schema is None else as_schema(schema)
    table = schema.table(table or (old.table_in(schema) if old else None)).name
    if old:
        old.schema_with_table(table).require_evolution(schema)
    rows = schema.validate(given, table=table)
    _check_names(rows.schema, "")
    for field in given.schema:
        if _holds_ordered_categories(field.type):
            message = f"The column `{field.name}` has ordered categories inside lists or records."
            hint = "Their order cannot be stored. Cast them to their values first."
            raise SchemaError(message, field=field.name, hint=hint)

    earlier = old.columns.names if old else []
    given_names, samples = set(given.column_names), {}
    for at, (name, stored) in enumerate(zip(rows.column_names, rows.columns, strict=True)):
        column = given[name] if name in given_names else stored
        if old and at < len(earlier):
            sample = old.samples.get(earlier[at], pa.nulls(0, old.columns.field(at).type))
            samples[name] = appearance.next_sample(sample, column, stored)
        elif old and schema.table(table).stored[at].default is not None:
            samples[name] = pa.nulls(0, stored.type)  # old rows get a value that is not here
        else:
            samples[name] = appearance.first_sample(column, stored)
    layout = Layout(schema, table, declared, samples)
    return layout, convert_table(rows, layout.columns)


def gaps(source: object, columns: Sequence[str]) -> dict[str, np.ndarray]:
    """For each column that only some of a list's dicts have, which of them lack it."""
    if not isinstance(source, (list, tuple)):
        return {}
    shapes = [tuple(row) if isinstance(row, Mapping) else tuple(columns) for row in source]
    lacks = {shape: set(columns).difference(map(str, shape)) for shape in set(shapes)}
    return {
        name: np.array([name in lacks[shape] for shape in shapes])
        for name in set().union(*lacks.values())
    }


def as_schema(schema: object) -> Schema:
    if not isinstance(schema, Schema):
        hint = "Read one with `wb.Schema.read(path)`, or use `wb.Schema.infer(source)`."
        raise StoreError(f"`schema` must be a `wb.Schema`, not {type(schema).__name__}.", hint=hint)
    return schema


def _implied_schema(given: pa.Table, old: Layout | None) -> Schema:
    if old:
        return old.schema if old.declared else old.schema.extend(given.schema, table=old.table)
    if not given.num_columns:
        raise StoreError("A new table needs a column, and these rows have none.")
    return Schema.infer(given.schema)


def _holds_ordered_categories(type: pa.DataType) -> bool:
    inner = (type.field(at).type for at in range(type.num_fields))
    return any(getattr(each, "ordered", False) or _holds_ordered_categories(each) for each in inner)


def _check_names(fields: Sequence[pa.Field], prefix: str) -> None:
    seen: dict[str, str] = {}
    for field in fields:
        path = prefix + field.name
        if path.lower() in RESERVED or not field.name:
            raise SchemaError(f"Delta Lake does not allow a column named `{path}`.", field=path)
        other = seen.setdefault(field.name.lower(), path)
        if other != path:
            message = f"Delta Lake cannot tell the columns `{other}` and `{path}` apart."
            raise SchemaError(message, field=path, hint="It ignores case. Rename one of them.")
        inner = field.type
        while types.is_array(inner):
            inner = inner.value_type
        if types.is_object(inner):
            _check_names(inner, f"{path}.")


def partitions(
    rows: pa.Table, layout: Layout, current: Snapshot | None, wanted: Names | None, mode: str
) -> list[str]:
    """The columns that split the table's files after this write."""
    names = kept = []
    if current:
        renamed = layout.renamed_from(current.layout)
        names = kept = [renamed[name] for name in current.partition_by]
    if isinstance(wanted, list) and not wanted:
        names = []
    elif wanted is not None:
        names = keys.column_names(wanted, rows.column_names, "partition_by", "the table")
    if current and mode != "replace" and names != kept:
        raise StoreError(
            f"The table `{current.log.name}` is partitioned by {kept}, not by {names}.",
            hint='To change that, write all its rows with `mode="replace"`.',
        )
    _check_partitions(rows, names)
    return names


def _check_partitions(rows: pa.Table, partition_by: Sequence[str]) -> None:
    if len(partition_by) == rows.num_columns:
        raise StoreError("A table needs a column that is not in `partition_by`.")
    for name in partition_by:
        type = rows[name].type
        if not set(name).isdisjoint("/\\=") or not name.isprintable():
            message = f"The column {name!r} cannot be in `partition_by`: it would name a folder."
            raise StoreError(message, hint="Rename it, without `/`, `\\` or `=`.")
        if not (types.is_integer(type) or type in (types.STRING, types.BOOL, types.DATE)):
            raise StoreError(
                f"The column `{name}` is {type}, and cannot be in `partition_by`.",
                hint="Partition by text, integers, bools or dates.",
            )
        if type == types.STRING:
            _check_partition_texts(name, rows[name])


def _check_partition_texts(name: str, column: pa.ChunkedArray) -> None:
    for text in column.unique().drop_null().to_pylist():
        if text in NULL_PARTITIONS:
            fault = "which in a partition would come back as null"
        elif len(f"{name}={quote(text, safe='')}") > LONGEST_FOLDER_NAME:
            fault = "which is too long to name a partition's folder"
        else:
            continue
        row = pc.index(column, text).as_py()
        message = f"The field `{name}` in row {row} is {text!r:.60}, {fault}."
        raise SchemaError(message, field=name, row=row)
