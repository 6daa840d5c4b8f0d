"""The rules that a schema must keep."""

import graphlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from workbench.engine.errors import LimitError, suggest
from workbench.engine.schemas import type_names
from workbench.engine.schemas.model import (
    Field,
    Problem,
    Table,
    Tables,
    default_value,
    nested_table,
    primitive_type,
)

LAST_VERSION = 2**15 - 1
MOST_FIELDS = 100_000
DEEPEST_NESTING = 30
# Looking for near names takes time in proportion to the tables, for each unknown type.
MOST_FIELDS_WITH_SUGGESTIONS = 500


def is_name(name: str) -> bool:
    return name.replace("$", "_").isidentifier()


def broken_rules(name: str, listed: Sequence[Table]) -> Iterator[Problem]:
    fields = sum(len(table.fields) or 1 for table in listed)
    if fields > MOST_FIELDS:
        raise LimitError(f"The schema has more than the limit of {MOST_FIELDS:,} fields.")
    tables = {table.name: table for table in listed}
    known = [*type_names.PLAIN_TYPES, *tables] if fields <= MOST_FIELDS_WITH_SUGGESTIONS else []
    yield from _check_name(name, "schema")
    if not listed:
        yield Problem("malformed", "schema", "`table_list` is empty")
    for repeated in _repeated(table.name for table in listed):
        yield Problem("duplicate name", repeated, "two tables have this name")
    for table in listed:
        yield from _check_table(table)
        for field in table.fields:
            place = f"{table.name}.{field.name}"
            yield from _check_name(field.name, place)
            for rule, message in _check_field(field, tables, known):
                yield Problem(rule, place, message)
    yield from _check_nesting(tables)


def _repeated[T: Hashable](values: Iterable[T]) -> list[T]:
    return [value for value, count in Counter(values).items() if count > 1]


def _check_name(name: str, place: str) -> Iterator[Problem]:
    if not is_name(name):
        message = f"{name!r} is not a letter, `_` or `$` followed by those or digits"
        yield Problem("illegal name", place, message)


def _check_table(table: Table) -> Iterator[Problem]:
    yield from _check_name(table.name, table.name)
    if not 1 <= table.version <= LAST_VERSION:
        message = f"the version is {table.version}, not from 1 to {LAST_VERSION}"
        yield Problem("illegal version", table.name, message)
    names = _repeated(field.name for field in table.fields)
    for name in dict.fromkeys(names + _repeated(field.column for field in table.fields)):
        yield Problem("duplicate name", f"{table.name}.{name}", "two fields have this name")

    ids = [field.id for field in table.stored]
    for id in _repeated(ids):
        yield Problem("duplicate id", table.name, f"two fields have the id {id}")
    if not ids:
        yield Problem("illegal id", table.name, "a table needs a stored field")
    elif missing := set(range(1, len(ids) + 1)).difference(ids):
        message = f"the ids must be 1 to {len(ids)}, and {min(missing)} is missing"
        yield Problem("illegal id", table.name, message)

    keys = [field.name for field in table.fields if field.sort_order]
    if len(keys) > 1:
        message = f"`{keys[0]}` and `{keys[1]}` are both sort keys"
        yield Problem("multiple sort keys", table.name, message)


def _check_field(field: Field, tables: Tables, known: list[str]) -> Iterator[tuple[str, str]]:
    lists, item = type_names.split_lists(field.type)
    if nested_table(item, tables) is None and type_names.primitive(item) is None:
        yield "unknown type", f"`{item}` is no type or table. {suggest(item, known)}".rstrip()
        return
    is_primitive = primitive_type(field.type, tables) is not None
    yield from _check_default(field, tables, is_primitive)
    if field.sort_order and not field.required:
        yield "illegal sort key", "a sort key must be required"
    if field.ascending and field.descending:
        yield "illegal sort key", "a sort key cannot be both ascending and descending"
    if field.derived != (field.id == 0):
        yield "illegal id", "a field has the id 0 exactly when it is derived"
    if field.derived and (not is_primitive or field.required):
        yield "illegal derived field", "a derived field must be primitive and optional"
    if field.derived and (field.sort_order or field.frequently_used):
        yield "illegal derived field", "a derived field cannot be a sort key or frequently used"
    if field.large_list and not lists:
        yield "illegal restriction", "`hasLargeList` is only for lists"
    if field.required and field.nullable:
        yield "illegal restriction", "a required field cannot be nullable"
    if primitive_type(item, tables) == type_names.primitive(type_names.NULL) and not field.nullable:
        yield "illegal restriction", "a field of type Null must be nullable"


def _check_default(field: Field, tables: Tables, is_primitive: bool) -> Iterator[tuple[str, str]]:
    takes_default = is_primitive and field.type not in ("Binary", type_names.NULL)
    if field.default is None:
        if takes_default and not (field.required or field.nullable):
            yield "illegal default", "an optional field needs a `default`, or `isNullable`"
    elif field.required:
        yield "illegal default", "a required field cannot have a default"
    elif not takes_default:
        yield "illegal default", f"a field of type {field.type} cannot have a default"
    else:
        try:
            default_value(field, tables)
        except ValueError:
            yield "illegal default", f"{field.default!r:.60} is not a default for a {field.type}"


def _check_nesting(tables: Tables) -> Iterator[Problem]:
    """Measure each table from the inside out, since writing one out could take for ever."""
    parts = {
        table.name: [type_names.split_lists(field.type) for field in table.fields]
        for table in tables.values()
    }
    holds = {
        name: [item for _, item in parts[name] if nested_table(item, tables)] for name in parts
    }
    try:
        order = list(graphlib.TopologicalSorter(holds).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        yield Problem("recursive table", cycle[0], f"holds itself: {' > '.join(cycle):.200}")
        return
    depths: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for name in order:
        depths[name] = 1 + max(
            (lists + (depths[item] if nested_table(item, tables) else 0))
            for lists, item in parts[name] or [(0, "Long")]
        )
        sizes[name] = len(parts[name]) + sum(sizes[inner] for inner in holds[name])
        if depths[name] > DEEPEST_NESTING:
            raise LimitError(f"`{name}` is nested past the limit of {DEEPEST_NESTING} levels.")
        if sizes[name] > MOST_FIELDS:
            message = (
                f"With its nested tables, `{name}` passes the limit of {MOST_FIELDS:,} fields."
            )
            raise LimitError(message)
