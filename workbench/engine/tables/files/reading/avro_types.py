"""An Avro schema as Arrow types, and the values that fastavro decodes as arrays of them."""

import itertools
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.tables import types
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.writing.avro import PRIMITIVES

DEEPEST_NESTING = 64
MOST_TYPES = 200_000

_LOGICAL_TYPES = {
    ("int", "date"): types.DATE,
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): types.TIME,
    **{
        ("long", f"{prefix}timestamp-{word}"): pa.timestamp(unit, zone)
        for prefix, zone in (("", "UTC"), ("local-", None))
        for word, unit in (("millis", "ms"), ("micros", "us"), ("nanos", "ns"))
    },
}
_OWN_TYPES = (
    *(pa.int8(), pa.int16(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(types.DURATION, pa.duration("ns"), pa.time64("ns"), types.NULL),
)
_OWN_TYPE_NAMED = {str(type): type for type in _OWN_TYPES}


class UnsupportedError(Exception):
    """A valid schema that no table can hold."""


class Shape(NamedTuple):
    """`plain` is the schema without logical types, so that times stay counts as they are decoded.

    `build` makes an array of `type` from decoded values, any of which may be None. `is_empty` says
    that a value takes no bytes.
    """

    type: pa.DataType
    plain: Any
    build: Callable[[list[Any]], pa.Array]
    is_empty: bool = False


class Shapes:
    """Reads one schema that fastavro has parsed, and so has given full names."""

    def __init__(self) -> None:
        self._named: dict[str, Any] = {}
        self._numbers = itertools.count()

    def of(self, schema: Any, depth: int = 0) -> Shape:
        number = next(self._numbers)
        if depth > DEEPEST_NESTING:
            raise UnsupportedError(f"holds itself, or nests past {DEEPEST_NESTING} levels")
        if number > MOST_TYPES:
            raise UnsupportedError(f"has more than {MOST_TYPES:,} parts")
        if isinstance(schema, list):
            return self._union([self.of(branch, depth) for branch in schema])
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        kind = schema["type"]
        if kind in ("record", "error", "enum", "fixed"):
            self._named[schema["name"]] = schema
        # A type that is used twice is written out twice, so it needs a new name.
        name = {"name": f"Type{number}"}
        match kind:
            case "record" | "error":
                return self._record(schema, name, depth)
            case "array":
                items = self.of(schema["items"], depth + 1)
                if items.is_empty:  # a few bytes could then stand for any number of them
                    raise UnsupportedError("has an array of values that take no room")
                return _lists(items, {"type": kind, "items": items.plain}, lambda each: each)
            case "map":
                values = self.of(schema["values"], depth + 1)
                entries = _records({"key": (0, _leaf("string", {})), "value": (1, values)}, None)
                return _lists(entries, {"type": kind, "values": values.plain}, dict.items)
            case "enum":
                plain = name | {"type": kind, "symbols": schema["symbols"]}
                return _leaf("string", {})._replace(plain=plain)
            case "fixed":
                plain = name | {"type": kind, "size": schema["size"]}
                return _leaf("bytes", schema)._replace(plain=plain, is_empty=schema["size"] < 1)
            case "null":
                return Shape(types.NULL, kind, lambda values: pa.nulls(len(values)), is_empty=True)
        return _leaf(kind, schema)

    def _record(self, schema: Any, name: dict[str, str], depth: int) -> Shape:
        members = {}
        for field in schema["fields"]:
            column = str(field.get("column", field["name"]))
            if column in members:
                raise UnsupportedError(f"has two fields named `{column}`")
            members[column] = (field["name"], self.of(field["type"], depth + 1))
        fields = [{"name": key, "type": shape.plain} for key, shape in members.values()]
        return _records(members, name | {"type": "record", "fields": fields})

    def _union(self, branches: list[Shape]) -> Shape:
        plain = [branch.plain for branch in branches]
        present = [branch for branch in branches if branch.plain != "null"] or branches
        if len(present) == 1:
            return present[0]._replace(plain=plain, is_empty=False)
        kinds = {branch.type for branch in present}
        if kinds <= {pa.int32(), types.INTEGER}:
            return _leaf("long", {})._replace(plain=plain)
        if kinds <= {pa.int32(), types.INTEGER, pa.float32(), types.FLOAT}:
            return _leaf("double", {})._replace(plain=plain)
        if kinds <= {*PRIMITIVES.values()} - {types.BINARY}:
            return Shape(types.STRING, plain, _as_texts)
        listed = " and ".join(sorted({types.kind_of(types.normalise(kind)) for kind in kinds}))
        raise UnsupportedError(f"has a union of {listed} values, and a column has one type")


def _as_texts(values: list[Any]) -> pa.Array:
    texts = [str(value).lower() if isinstance(value, bool) else value for value in values]
    return pa.array([None if text is None else str(text) for text in texts], types.STRING)


def _absent(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], types.BOOL)


def _records(members: dict[str, tuple[Any, Shape]], plain: Any) -> Shape:
    """`members` has, for each column, the key of its value in a record and its shape."""
    type = types.object_of((column, shape.type) for column, (_, shape) in members.items())

    def build(records: list[Any]) -> pa.Array:
        if not members:
            return pa.array(records, type)
        arrays = [
            shape.build([None if record is None else record[key] for record in records])
            for key, shape in members.values()
        ]
        return pa.StructArray.from_arrays(arrays, fields=list(type), mask=_absent(records))

    return Shape(type, plain, build, all(shape.is_empty for _, shape in members.values()))


def _lists(items: Shape, plain: Any, items_of: Callable[[Any], Any]) -> Shape:
    def build(lists: list[Any]) -> pa.Array:
        offsets = np.cumsum([0, *(len(each or ()) for each in lists)])
        values = items.build([item for each in lists if each for item in items_of(each)])
        return pa.LargeListArray.from_arrays(offsets, values, mask=_absent(lists))

    return Shape(types.array_of(items.type), plain, build)


def _leaf(kind: str, schema: dict[str, Any]) -> Shape:
    stored, logical = PRIMITIVES[kind], schema.get("logicalType")
    own = _OWN_TYPE_NAMED.get(schema.get("arrowType", ""))
    if kind == "bytes" and logical == "decimal":
        return _decimals(schema["precision"], schema.get("scale", 0), own)
    type = _LOGICAL_TYPES.get((kind, str(logical)), own or stored)
    if getattr(type, "tz", None) and "zone" in schema:
        type = pa.timestamp(type.unit, Options(zone=schema["zone"]).zone)  # which checks it
    if type == types.NULL:
        return Shape(type, kind, lambda values: pa.nulls(len(values)))
    return Shape(type, kind, lambda values: pa.array(values, stored).cast(type))


def _decimals(digits: int, scale: int, own: pa.DataType | None) -> Shape:
    exact = (pa.decimal128 if digits <= types.MOST_DECIMAL_DIGITS else pa.decimal256)(digits, scale)

    def number(content: bytes) -> Decimal:
        return Decimal(f"{int.from_bytes(content, signed=True)}e{-scale}")

    def build(values: list[Any]) -> pa.Array:
        numbers = [None if content is None else number(content) for content in values]
        return pa.array(numbers, exact).cast(own or exact)

    return Shape(own or exact, "bytes", build)
