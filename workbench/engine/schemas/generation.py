"""A schema as a Python module of typed record classes.

A schema's text reaches the code in two ways only: as a name made of ASCII letters, digits and
underscores, or as a literal written by `repr`.
"""

import ast
import builtins
import graphlib
import keyword
from collections.abc import Iterable, Iterator, Sequence

from workbench.engine.errors import SchemaError
from workbench.engine.schemas import type_names
from workbench.engine.schemas.model import Field, Table, default_value, nested_table
from workbench.engine.schemas.records import Record, python_class
from workbench.engine.schemas.schema import Schema
from workbench.engine.tables.files.names import identifier

FIRST_LINE = (
    '"""Record classes made by `workbench schema generate`. Edit the schema, not this file."""'
)
IDL_VARIABLE = "_IDL"

_HEAD = """\
{first_line}

{imports}

from workbench.engine.schemas.records import Record
from workbench.engine.schemas.schema import Schema

{variable} = (
{idl}
)
SCHEMA = Schema.from_json({variable})


class _Record(Record):
    __slots__ = ()
    _schema = SCHEMA
    _classes = {{}}  # noqa: RUF012
"""
# An attribute with one of these names would hide it from the lines below it in the class.
_USED_IN_CLASSES = ("bool", "bytes", "dataclasses", "datetime", "decimal", "float", "int", "list")
_NOT_ATTRIBUTES = {*_USED_IN_CLASSES, "str", "self", "mro", "_Record", *dir(Record)}
_NOT_ATTRIBUTES |= {"_schema", "_classes", "_table"}
_NOT_CLASSES = {"Record", "Schema", "SCHEMA", "_Record", IDL_VARIABLE, *dir(builtins)}


def module_of(schema: Schema) -> str:
    spelt = ("".join(map(_capitalised, identifier(name, ()).split("_"))) for name in schema.tables)
    classes = dict(zip(schema.tables, _free_names(spelt, _NOT_CLASSES), strict=True))
    writer = _Writer(schema, classes)
    held = {
        name: [inner.name for field in table.fields if (inner := writer.table_in(field))]
        for name, table in schema.tables.items()
    }
    order = graphlib.TopologicalSorter(held).static_order()
    bodies = ["\n".join(writer.lines(schema.table(name))) + "\n" for name in order]
    head = _HEAD.format(
        first_line=FIRST_LINE,
        imports="\n".join(f"import {module}" for module in sorted(writer.modules)),
        variable=IDL_VARIABLE,
        idl="\n".join(f"    {line + '\n'!r}" for line in schema.to_json().split("\n")),
    )
    return "\n\n".join([head, *bodies])


def schema_in(module: bytes) -> Schema | None:
    """The schema of a generated module, which is not run. None for any other text."""
    if not module.startswith(FIRST_LINE.encode()):
        return None
    try:
        statements = ast.parse(module).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str(idl))):
                if name == IDL_VARIABLE:
                    return Schema.from_json(idl)
    return None


def _capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]


def _free_names(wanted: Iterable[str], reserved: set[str]) -> list[str]:
    """
    >>> _free_names(["class", "class_", "__init__", "a$b"], set())
    ['class_', 'class__2', 'field__init__', 'a_b']
    """
    names: list[str] = []
    taken = set(reserved)
    for text in wanted:
        name = identifier(text, ())
        if name.startswith("__"):  # Python would mangle it, or give it a meaning
            name = f"field{name}"
        if keyword.iskeyword(name) or name in reserved:
            name += "_"
        names.append(identifier(name, taken))
        taken.add(names[-1])
    return names


class _Writer:
    """`classes` names each table's class. `modules` gathers what the classes need imported."""

    def __init__(self, schema: Schema, classes: dict[str, str]) -> None:
        self._tables = schema.tables
        self._classes = classes
        self.modules = {"dataclasses"}

    def table_in(self, field: Field) -> Table | None:
        return nested_table(type_names.split_lists(field.type)[1], self._tables)

    def lines(self, table: Table) -> Iterator[str]:
        yield "@dataclasses.dataclass(kw_only=True, slots=True)"
        yield f"class {self._classes[table.name]}(_Record):"
        yield f"    _table = {table.name!r}"
        yield ""
        for position, name in enumerate(self._attributes(table.fields)):
            field = table.fields[position]
            default = "" if field.required else f" = {self._default(table, position)}"
            remark = "  # derived, and never stored" if field.derived else ""
            yield f"    {name}: {self._annotation(field)}{default}{remark}"

    def _attributes(self, fields: Sequence[Field]) -> list[str]:
        used = {self._classes[inner.name] for field in fields if (inner := self.table_in(field))}
        return _free_names((field.name for field in fields), _NOT_ATTRIBUTES | used)

    def _annotation(self, field: Field) -> str:
        lists, item = type_names.split_lists(field.type)
        if table := self.table_in(field):
            annotation = self._classes[table.name]
        else:
            annotation = self._class_name(python_class(type_names.primitive(item)))
        for _ in range(lists):
            annotation = f"list[{_optional(annotation) if field.nullable else annotation}]"
        has_value = field.required or lists or field.default is not None
        return annotation if has_value and not field.nullable else _optional(annotation)

    def _class_name(self, values: type) -> str:
        if values.__module__ == "builtins":
            return "None" if values is type(None) else values.__name__
        self.modules.add(values.__module__)
        return f"{values.__module__}.{values.__name__}"

    def _default(self, table: Table, position: int) -> str:
        field = table.fields[position]
        if field.type.startswith(type_names.LIST) and not field.nullable:
            return "dataclasses.field(default_factory=list)"
        scalar = default_value(field, self._tables)
        try:
            value = None if scalar is None else scalar.as_py()
        except OverflowError, ValueError:
            message = (
                f"The default of `{table.name}.{field.name}` is a time that Python cannot hold."
            )
            raise SchemaError(message, field=field.name) from None
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        return f"_Record._default({table.name!r}, {position})"


def _optional(annotation: str) -> str:
    return annotation if annotation == "None" else f"{annotation} | None"
