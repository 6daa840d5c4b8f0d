"""Tables worked out from Arrow columns, or extended by them."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import LimitError, SchemaError
from workbench.engine.schemas import rules, type_names
from workbench.engine.schemas.model import Field, Table, Tables, nested_table
from workbench.engine.tables import types
from workbench.engine.tables.files.names import identifier


class _Place(NamedTuple):
    """A field as the data names it, and the name for a table of its members."""

    path: str
    table: str


def extended(tables: Tables, name: str, columns: Iterable[pa.Field]) -> list[Table]:
    """The tables, with a nullable field for each column and member that `name` lacks."""
    growing = dict(tables)
    _extend(growing, name, columns, prefix="", depth=1)
    for table in tables.values():
        if growing[table.name] != table:
            version = min(table.version + 1, rules.LAST_VERSION)
            growing[table.name] = dataclasses.replace(growing[table.name], version=version)
    return list(growing.values())


def _extend(
    tables: dict[str, Table], name: str, columns: Iterable[pa.Field], prefix: str, depth: int
) -> None:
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
        place = _Place(prefix + column.name, f"{name}_{field.name}")
        type = _extend_type(tables, field.type, column.type, place, depth)
        fields[column.name] = dataclasses.replace(field, type=type)
    tables[name] = dataclasses.replace(table, fields=(*fields.values(), *derived.values()))


def _extend_type(
    tables: dict[str, Table], known: str, seen: pa.DataType, place: _Place, depth: int
) -> str:
    """A type stays as it is, but for its nested tables and what was only ever null."""
    if depth > rules.DEEPEST_NESTING:
        limit = rules.DEEPEST_NESTING
        raise LimitError(f"`{place.path}` is nested past the limit of {limit} levels.")
    is_open = known == type_names.NULL and known not in tables
    if is_list(seen) and (is_open or known.startswith(type_names.LIST)):
        item = known.removeprefix(type_names.LIST)
        return type_names.LIST + _extend_type(tables, item, item_type(seen), place, depth + 1)
    if types.is_object(seen) and (is_open or nested_table(known, tables)):
        if is_open and not seen.num_fields:
            message = f"The field `{place.path}` has only empty records, which cannot be stored."
            raise SchemaError(message, field=place.path, hint="Leave it out, or make them null.")
        name = identifier(place.table, tables) if is_open else known
        _extend(tables, name, seen, f"{place.path}.", depth + 1)
        return name
    if not is_open:
        return known
    if pa.types.is_decimal(seen) and not types.is_decimal(types.normalise(seen)):
        message = f"`{place.path}` has the type {seen}, and decimals have at most 38 digits."
        raise SchemaError(message, field=place.path)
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
