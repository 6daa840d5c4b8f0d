"""Columns checked against a table's fields and given their types, a whole column at a time."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import SchemaError, suggest
from workbench.engine.schemas import type_names
from workbench.engine.schemas.inference import is_list, item_type
from workbench.engine.schemas.model import (
    Field,
    Table,
    Tables,
    arrow_type,
    default_value,
    nested_table,
)
from workbench.engine.tables import types
from workbench.engine.tables.storage import list_offsets, to_stored


class Place(NamedTuple):
    """Where an array lies. `locate` turns a position in it into a row and a path in that row."""

    locate: Callable[[int], tuple[int, str]]

    def member(self, name: str) -> Place:
        def locate(position: int) -> tuple[int, str]:
            row, path = self.locate(position)
            return row, f"{path}.{name}" if path else name

        return Place(locate)

    def items(self, offsets: np.ndarray) -> Place:
        def locate(position: int) -> tuple[int, str]:
            owner = int(np.searchsorted(offsets, position, side="right")) - 1
            row, path = self.locate(owner)
            return row, f"{path}[{position - offsets[owner]}]"

        return Place(locate)

    def refuse(self, position: int, fault: str, hint: str = "") -> NoReturn:
        row, path = self.locate(position)
        raise SchemaError(
            f"The field `{path}` in row {row} {fault}.", field=path, row=row, hint=hint
        )


def rows_from(first_row: int) -> Place:
    return Place(lambda position: (first_row + position, ""))


def conform_members(
    members: Mapping[str, pa.Array],
    table: Table,
    tables: Tables,
    place: Place,
    present: pa.BooleanArray,
) -> list[pa.Array]:
    """An array for each stored field. `present` is false where the whole record is absent."""
    known = {field.column for field in table.fields}
    for name, values in members.items():
        if name not in known and len(values):
            position = max(_first(values.is_valid()), 0)
            hint = suggest(name, [field.column for field in table.stored], "fields")
            place.member(name).refuse(position, f"is not in the table `{table.name}`", hint)
    arrays = []
    for field in table.stored:
        values = members.get(field.column, pa.nulls(len(present)))
        here = place.member(field.column)
        values = _decoded(values)
        if types.is_float(values.type) and field.type not in ("Float", "Double"):
            values = pc.if_else(pc.is_nan(values), None, values)  # pandas' mark for a gap
        if field.required and values.null_count:
            position = _first(pc.and_(values.is_null(), present))
            if position >= 0:
                state = "null" if field.column in members else "missing"
                here.refuse(position, f"is required, but is {state}")
        values = conform(values, field.type, tables, here, nullable=field.nullable)
        arrays.append(filled(values, field, tables, absent=field.column not in members))
    return arrays


def filled(values: pa.Array, field: Field, tables: Tables, *, absent: bool) -> pa.Array:
    """Nulls replaced by the default or the empty list. A nullable field keeps its own."""
    if not values.null_count or (field.nullable and not absent):
        return values
    if types.is_array(values.type) and not field.nullable:
        return pa.LargeListArray.from_arrays(list_offsets(values), values.flatten())
    default = default_value(field, tables)
    return values if default is None else values.fill_null(default)


def conform(
    values: pa.Array, type: str, tables: Tables, place: Place, *, nullable: bool
) -> pa.Array:
    target = arrow_type(type, tables, derived=False)
    values = _decoded(values)
    if values.null_count == len(values):
        return pa.nulls(len(values), target)
    if types.is_array(target) and is_list(values.type):
        return _conform_lists(values, type, tables, place, nullable)
    table = nested_table(type, tables)
    if table and types.is_object(values.type):
        members = dict(zip(values.type.names, values.flatten(), strict=True))
        if len(members) < values.type.num_fields:
            place.refuse(_first(values.is_valid()), "has two members of one name")
        arrays = conform_members(members, table, tables, place, values.is_valid())
        return pa.StructArray.from_arrays(arrays, fields=list(target), mask=null_mask(values))
    if not _converts(values.type, target):
        position = _first(values.is_valid())
        place.refuse(position, f"must be a {type}, but is {_shown(values, position)}")
    try:
        return _cast(values, target)
    except pa.ArrowInvalid:
        position = _first_misfit(values, target)
        place.refuse(position, f"is {_shown(values, position)}, which does not fit a {type}")


def _conform_lists(
    values: pa.Array, type: str, tables: Tables, place: Place, nullable: bool
) -> pa.Array:
    if pa.types.is_map(values.type):
        values = values.cast(pa.list_(item_type(values.type)))
    offsets = list_offsets(values)
    items, inside = _decoded(values.flatten()), place.items(offsets)
    if items.null_count and not nullable:
        inside.refuse(_first(items.is_null()), "is null, and the list is not nullable")
    items = conform(items, type.removeprefix(type_names.LIST), tables, inside, nullable=nullable)
    return pa.LargeListArray.from_arrays(offsets, items, mask=null_mask(values))


def null_mask(values: pa.Array) -> pa.BooleanArray | None:
    return values.is_null() if values.null_count else None


def _first(mask: pa.BooleanArray) -> int:
    return pc.index(mask, True).as_py()


def _decoded(values: pa.Array) -> pa.Array:
    """Plain values in place of codes, runs, views and extension types."""
    type = values.type
    if isinstance(type, (pa.UuidType, pa.Bool8Type)):
        return to_stored(pa.chunked_array([values]), types.normalise(type)).combine_chunks()
    if isinstance(type, pa.BaseExtensionType):
        return _decoded(values.storage)
    if pa.types.is_dictionary(type):
        return _decoded(values.dictionary).take(values.indices)
    if pa.types.is_run_end_encoded(type):
        return _decoded(pc.run_end_decode(values))
    if type in (pa.string_view(), pa.binary_view(), pa.float16()):
        return values.cast(types.normalise(type))
    return values


def _converts(given: pa.DataType, target: pa.DataType) -> bool:
    """Whether values of one type can mean the same as the other. Text never becomes a number."""
    if pa.types.is_decimal(given):
        return types.is_decimal(target) or types.is_integer(target)
    given = types.normalise(given)
    if types.is_timestamp(given) and types.is_timestamp(target):
        return (given.tz is None) == (target.tz is None)
    if types.is_float(given) and types.is_decimal(target):
        return False
    if types.is_instant(given):
        return given == target
    return types.kind_of(given) == types.kind_of(target)


def _cast(values: pa.Array, target: pa.DataType) -> pa.Array:
    """Raises ArrowInvalid if a value would change, except by rounding to a Float."""
    if values.type == target:
        return values
    if types.is_decimal(target) and types.is_integer(values.type):
        # Arrow wants room for the type's largest value, not just for those that occur.
        values = values.cast(pa.decimal128(20, 0))
    cast = values.cast(target)
    is_narrowed = target == pa.float32() and values.type == types.FLOAT
    if is_narrowed and pc.any(pc.and_(pc.is_inf(cast), pc.is_finite(values))).as_py():
        raise pa.ArrowInvalid("too large for a Float")
    return cast


def _first_misfit(values: pa.Array, target: pa.DataType) -> int:
    start, stop = 0, len(values)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            _cast(values[start:middle], target)
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start


def _shown(values: pa.Array, position: int) -> str:
    if pa.types.is_nested(values.type):
        return "a record" if types.is_object(values.type) else "a list"
    if pa.types.is_temporal(values.type) and not types.is_duration(values.type):
        return f"{values[position : position + 1].cast(pa.string())[0]} ({values.type})"
    return f"{values[position].as_py()!r:.60}"
