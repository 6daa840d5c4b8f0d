"""What a schema is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa

from workbench.engine.errors import SchemaError
from workbench.engine.schemas import type_names
from workbench.engine.tables import types

PROBLEMS_SHOWN = 100


@dataclass(frozen=True, kw_only=True)
class Field:
    """`column` is the field's name in data, which unlike `name` may be any text."""

    id: int
    name: str
    column: str
    type: str
    default: str | None = None
    required: bool = False
    nullable: bool = False
    ascending: bool = False
    descending: bool = False
    frequently_used: bool = False
    derived: bool = False
    large_list: bool = False

    @property
    def sort_order(self) -> Literal["ascending", "descending"] | None:
        if self.ascending:
            return "ascending"
        return "descending" if self.descending else None


@dataclass(frozen=True)
class Table:
    """The stored fields come first, by id, and then the derived ones."""

    name: str
    version: int
    fields: tuple[Field, ...]

    @property
    def stored(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not field.derived)

    @property
    def sort_key(self) -> Field | None:
        return next((field for field in self.fields if field.sort_order), None)


type Tables = Mapping[str, Table]


class Problem(NamedTuple):
    """A broken rule. `place` is a table, or a table and a field with a dot between them."""

    rule: str
    place: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message} [{self.rule}]"


def refuse(heading: str, problems: Sequence[Problem]) -> None:
    """Raise one error for all the problems, if there are any."""
    if not problems:
        return
    lines = [f"- {problem}" for problem in problems[:PROBLEMS_SHOWN]]
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"- and {len(problems) - PROBLEMS_SHOWN:,} more")
    raise SchemaError("\n".join([f"{heading}:", *lines]), problems=problems)


def nested_table(type: str, tables: Tables) -> Table | None:
    """The table that a type names, if it does.

    A table hides a type of ours with the same name, which DataMine leaves free for tables.
    """
    return None if type in type_names.DATAMINE_TYPES else tables.get(type)


def primitive_type(type: str, tables: Tables) -> pa.DataType | None:
    return None if nested_table(type, tables) else type_names.primitive(type)


def default_value(field: Field, tables: Tables) -> pa.Scalar | None:
    if field.default is None:
        return None
    return type_names.parse_default(field.default, primitive_type(field.type, tables))


def arrow_type(type: str, tables: Tables, *, derived: bool) -> pa.DataType:
    if type.startswith(type_names.LIST):
        item = type.removeprefix(type_names.LIST)
        return types.array_of(arrow_type(item, tables, derived=derived))
    if table := nested_table(type, tables):
        # Every member can be null, as it is wherever the record that holds it is absent.
        return types.object_of(
            (field.column, arrow_type(field.type, tables, derived=derived))
            for field in (table.fields if derived else table.stored)
        )
    return type_names.primitive(type)


def arrow_schema(table: Table, tables: Tables, *, derived: bool) -> pa.Schema:
    return pa.schema(
        pa.field(field.column, arrow_type(field.type, tables, derived=derived), not field.required)
        for field in (table.fields if derived else table.stored)
    )
