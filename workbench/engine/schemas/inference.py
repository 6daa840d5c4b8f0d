"""Tables worked out from Arrow columns, or extended by them."""

import dataclasses
from collections.abc import Iterable

import pyarrow as pa

from workbench.engine.errors import LimitError, SchemaError
from workbench.engine.schemas import rules, type_names
from workbench.engine.schemas.model import Field, Table, Tables, nested_table
from workbench.engine.tables import types
from workbench.engine.tables.files.names import identifier


def extended(tables: Tables, name: str, columns: Iterable[pa.Field]) -> list[Table]:
    """The tables, with a nullable field for each column and member that `name` lacks."""
    growing = dict(tables)
    _extend(growing, name, columns, depth=1)
    for table in tables.values():
        if growing[table.name] != table:
            version = min(table.version + 1, rules.LAST_VERSION)
            growing[table.name] = dataclasses.replace(growing[table.name], version=version)
    return list(growing.values())


def _extend(tables: dict[str, Table], name: str, columns: Iterable[pa.Field], depth: int) -> None:
    table = tables.setdefault(name, Table(name, 1, ()))
    fields = {field.column: field for field in table.stored}
    derived = {field.column: field for field in table.fields if field.derived}
    names = {field.name for field in table.fields}
    for column in columns:
        if column.name in derived:
            continue
        field = fields.get(column.name)
        if field is None:
            field = Field(
                id=len(fields) + 1,
                name=identifier(column.name, names),
                column=column.name,
                type=type_names.NULL,
                nullable=True,
            )
            names.add(field.name)
        type = _extend_type(tables, field.type, column.type, f"{name}_{field.name}", depth)
        fields[column.name] = dataclasses.replace(field, type=type)
    tables[name] = dataclasses.replace(table, fields=(*fields.values(), *derived.values()))


def _extend_type(
    tables: dict[str, Table], known: str, seen: pa.DataType, place: str, depth: int
) -> str:
    """A type stays as it is, but for its nested tables and what was only ever null."""
    if depth > rules.DEEPEST_NESTING:
        raise LimitError(f"`{place}` is nested past the limit of {rules.DEEPEST_NESTING} levels.")
    is_open = known == type_names.NULL and known not in tables
    if is_list(seen) and (is_open or known.startswith(type_names.LIST)):
        item = known.removeprefix(type_names.LIST)
        return type_names.LIST + _extend_type(tables, item, item_type(seen), place, depth + 1)
    if types.is_object(seen) and (is_open or nested_table(known, tables)):
        name = identifier(place, tables) if is_open else known
        _extend(tables, name, seen, depth + 1)
        return name
    if not is_open:
        return known
    if pa.types.is_decimal(seen) and not types.is_decimal(types.normalise(seen)):
        raise SchemaError(f"`{place}` has the type {seen}, and decimals have at most 38 digits.")
    normal = types.normalise(seen)
    if pa.types.is_nested(normal):  # it was encoded, or an extension type
        return _extend_type(tables, known, normal, place, depth)
    return type_names.name_of(normal)


def is_list(type: pa.DataType) -> bool:
    return pa.types.is_nested(type) and (pa.types.is_map(type) or hasattr(type, "value_field"))


def item_type(type: pa.DataType) -> pa.DataType:
    if pa.types.is_map(type):
        return pa.struct([("key", type.key_type), ("value", type.item_type)])
    return type.value_type
