"""The base of generated record classes. Generated modules import it, so its names must stay."""

import dataclasses
import datetime
import decimal
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from workbench.engine.errors import SchemaError
from workbench.engine.schemas import type_names
from workbench.engine.schemas.adapting import Derivation
from workbench.engine.schemas.conforming import Place, rows_from
from workbench.engine.schemas.model import Table, default_value, nested_table
from workbench.engine.schemas.schema import Schema
from workbench.engine.tables import types

_CLASS_OF_KIND: dict[str, type] = {
    "null": type(None),
    "bool": bool,
    "string": str,
    "binary": bytes,
    "duration": datetime.timedelta,
    "time": datetime.time,
}


def python_class(type: pa.DataType) -> type:
    """The class of a primitive's values."""
    if types.is_number(type):
        return int if types.is_integer(type) else float if types.is_float(type) else decimal.Decimal
    if types.is_instant(type):
        return datetime.date if type == types.DATE else datetime.datetime
    return _CLASS_OF_KIND[types.kind_of(type)]


class Record:
    """A dataclass with an attribute for each field of `_table`, in the table's order.

    Records of a table with a sort key compare by it, so `sorted` puts them in the schema's order.
    """

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _schema: ClassVar[Schema]
    _classes: ClassVar[dict[str, type[Record]]]
    _table: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "_table" in vars(cls):
            cls._classes[cls._table] = cls

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], *, derive: Mapping[str, Derivation] | None = None
    ) -> list[Self]:
        """The records in Avro or Parquet files of this schema or an earlier one."""
        rows = cls._deriving(derive).load(path, table=cls._table)
        return cls._from_members(rows.to_arrow().columns)

    @classmethod
    def write(cls, records: Iterable[Self], path: str | os.PathLike[str]) -> None:
        """Write rows to an `.avro` file, or columns to a `.parquet` file."""
        cls._schema.save(cls.to_arrow(records), path, table=cls._table)

    @classmethod
    def from_source(
        cls, source: Any, *, derive: Mapping[str, Derivation] | None = None
    ) -> list[Self]:
        """The rows of a DataFrame, or of any other source, as records."""
        return cls._from_members(cls._deriving(derive).adapt(source, table=cls._table).columns)

    @classmethod
    def to_arrow(cls, records: Iterable[Self]) -> Any:
        """The stored fields as an Arrow table, checked against the schema."""
        rows, place = list(records), rows_from(0)
        for row, record in enumerate(rows):
            if not isinstance(record, cls):
                raise SchemaError(f"Row {row} is {record!r:.60}, not a {cls.__name__}.", row=row)
        table = pa.Table.from_struct_array(cls._array(rows, cls._table, place, is_table=True))
        return cls._schema.validate(table, table=cls._table)

    def __lt__(self, other: Self) -> bool:
        table = self._schema.table(self._table)
        if table.sort_key is None or type(other) is not type(self):
            return NotImplemented
        name = dataclasses.fields(self)[table.sort_key.id - 1].name
        mine, theirs = getattr(self, name), getattr(other, name)
        return theirs < mine if table.sort_key.descending else mine < theirs

    def __le__(self, other: Self) -> bool:
        return not other < self

    @classmethod
    def _default(cls, table: str, position: int) -> Any:
        """The default of a field whose type has no literal in Python."""
        tables = cls._schema.tables
        value = default_value(tables[table].fields[position], tables)
        return None if value is None else value.as_py()

    @classmethod
    def _deriving(cls, functions: Mapping[str, Derivation] | None) -> Schema:
        return cls._schema.derive(functions or {}, table=cls._table)

    @classmethod
    def _from_members(cls, members: list[Any]) -> list[Self]:
        table = cls._schema.table(cls._table)
        names = [field.name for field in dataclasses.fields(cls)]
        columns = []
        for values, field in zip(members, table.fields, strict=True):
            values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
            try:
                columns.append(cls._values(values, field.type))
            except OverflowError, ValueError:
                message = f"The field `{field.name}` has a time that Python cannot hold."
                raise SchemaError(message, field=field.name) from None
        rows = zip(*columns, strict=True)
        return [cls(**dict(zip(names, row, strict=True))) for row in rows]

    @classmethod
    def _values(cls, array: pa.Array, type: str) -> list[Any]:
        values: list[Any]
        if type.startswith(type_names.LIST):
            items = iter(cls._values(array.flatten(), type.removeprefix(type_names.LIST)))
            lengths = array.value_lengths().fill_null(0).to_pylist()
            values = [[next(items) for _ in range(length)] for length in lengths]
        elif nested_table(type, cls._schema.tables):
            values = cls._classes[type]._from_members(array.flatten())
        else:
            return array.to_pylist()
        present = array.is_valid().to_pylist()
        return [
            value if is_valid else None for value, is_valid in zip(values, present, strict=True)
        ]

    @classmethod
    def _array(cls, values: list[Any], type: str, place: Place, *, is_table: bool = False) -> Any:
        """`is_table` is for the outermost table, whose name may also be that of a primitive."""
        absent = pa.array([value is None for value in values], types.BOOL)
        if is_table or nested_table(type, cls._schema.tables):
            record = cls._classes[type]
            _require(values, record, type, place)
            return record._members(values, cls._schema.table(type), place, absent)
        if type.startswith(type_names.LIST):
            _require(values, list, type, place)
            offsets = np.cumsum([0, *(len(each or ()) for each in values)])
            items = [item for each in values for item in each or ()]
            inner = cls._array(items, type.removeprefix(type_names.LIST), place.items(offsets))
            return pa.LargeListArray.from_arrays(offsets, inner, mask=absent)
        return _primitives(values, type, place)

    @classmethod
    def _members(cls, records: list[Any], table: Table, place: Place, absent: Any) -> Any:
        arrays = []
        for field, attribute in zip(table.stored, dataclasses.fields(cls), strict=False):
            values = [None if it is None else getattr(it, attribute.name) for it in records]
            arrays.append(cls._array(values, field.type, place.member(field.column)))
        return pa.StructArray.from_arrays(arrays, [it.column for it in table.stored], mask=absent)


def _require(values: list[Any], wanted: type, type: str, place: Place) -> None:
    for position, value in enumerate(values):
        if value is not None and not isinstance(value, wanted):
            place.refuse(position, f"must be a {type}, but is {value!r:.60}")


def _primitives(values: list[Any], type: str, place: Place) -> pa.Array:
    target: pa.DataType = type_names.primitive(type)
    wanted = python_class(target)
    abstract: dict[Any, Any] = {int: numbers.Integral, float: numbers.Real}  # for NumPy's numbers
    _require(values, abstract.get(wanted, wanted), type, place)
    if types.is_instant(target):
        # Arrow would take a time without a zone for UTC, and cut a time down to its date.
        kind = (target != types.DATE, getattr(target, "tz", None) is not None)
        for position, value in enumerate(values):
            has_time = isinstance(value, datetime.datetime)
            if value is not None and (has_time, has_time and value.tzinfo is not None) != kind:
                place.refuse(position, f"must be a {type}, but is {value}")
    if wanted is float:
        target = types.FLOAT  # validation then refuses what is too large for a Float
    misfits = (pa.ArrowException, OverflowError, UnicodeError)
    try:
        return pa.array(values, target)
    except misfits:
        for position, value in enumerate(values):
            try:
                pa.array([value], target)
            except misfits:
                place.refuse(position, f"is {value!r:.60}, which does not fit a {type}")
        raise
