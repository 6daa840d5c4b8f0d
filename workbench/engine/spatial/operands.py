"""The arguments of the geo functions: points as two numbers, and shapes read once each."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import PlaceError, QueryError
from workbench.engine.expressions import literals, logic, tree
from workbench.engine.expressions.conversions import fields_of
from workbench.engine.expressions.functions import geo
from workbench.engine.expressions.functions.registry import WrongArgument, as_real
from workbench.engine.expressions.tree import Expr, apply
from workbench.engine.spatial.shapes import read_shape
from workbench.engine.spatial.sphere import Spherical
from workbench.engine.tables import types
from workbench.engine.tables.storage import list_offsets

SHAPES_REMEMBERED = 4096


class Point(NamedTuple):
    lon: Expr
    lat: Expr


def as_geometry(value: Expr) -> Expr:
    """GeoJSON without its other attributes, a pair, or a text."""
    type = value.type
    if types.is_object(type) and {"type", "geometry"} <= set(type.names):  # a Feature
        return as_geometry(fields_of(value)["geometry"])
    if types.is_object(type) and {"type", "coordinates"} <= set(type.names):
        fields = fields_of(value)
        if fields["type"].type == types.STRING and geo.depth_of(fields["coordinates"].type):
            return tree.make_object({name: fields[name] for name in ("type", "coordinates")})
    if type in (types.NULL, types.STRING, types.BINARY) or geo.depth_of(type) == 1:
        return value
    raise WrongArgument("a GeoJSON geometry or a [longitude, latitude] pair")


def point_of(value: Expr) -> Point | None:
    """The numbers of a geometry whose type shows that it is a point."""
    if value.type == types.NULL:
        return Point(as_real(value), as_real(value))
    pair = fields_of(value)["coordinates"] if types.is_object(value.type) else value
    if geo.depth_of(pair.type) != 1:
        return None
    return Point(*geo.checked(*two_numbers(pair), geo.LONGITUDE_FIRST))


def two_numbers(pair: Expr) -> tuple[Expr, Expr]:
    items = literals.elements(pair)
    if items is None:
        type = pair.type.value_type
        short = logic.fail(tree.text("A position needs two numbers."), type)
        sql = "CASE WHEN len({0}) < 2 THEN {1} ELSE {0}[2] END"
        items = [apply("{0}[1]", type, pair), apply(sql, type, pair, short)]
    if len(items) < 2:
        raise QueryError("A position needs two numbers.")
    return as_real(items[0]), as_real(items[1])


def read_spherical(value: Any) -> Spherical | None:
    if isinstance(value, dict) and None in value.values():
        return None
    shape = read_shape(value)
    return None if shape.is_empty else Spherical(shape)


@contextlib.contextmanager
def as_query_errors() -> Iterator[None]:
    """The binder points at the call only for a QueryError."""
    try:
        yield
    except PlaceError as error:
        raise QueryError(error.message, hint=error.hint) from None


class Shapes[T]:
    """An argument that holds shapes. `args` is what DuckDB must pass: nothing for a constant."""

    def __init__(self, value: Expr, read: Callable[[Any], T | None]) -> None:
        self._read = read
        self._known: dict[Any, T | None] = {}
        self.args: tuple[Expr, ...] = (value,)
        self.constant: T | None = None
        with contextlib.suppress(LookupError):
            written = _written(value)
            self.args = ()
        if not self.args:
            with as_query_errors():
                self.constant = read(written)

    def of_rows(self, columns: Sequence[pa.Array], rows: int) -> tuple[np.ndarray, list[T | None]]:
        """For the columns that `args` gave, each row's number in a list of distinct shapes."""
        if not self.args:
            return np.zeros(rows, np.int64), [self.constant]
        [column] = columns
        numbers: dict[Any, int] = {}
        shapes: list[T | None] = []
        codes = np.empty(rows, np.int64)
        for row, key in enumerate(_keys(column)):
            if key not in numbers:
                numbers[key] = len(shapes)
                shapes.append(self._shape(key, column[row]))
            codes[row] = numbers[key]
        return codes, shapes

    def _shape(self, key: Any, cell: pa.Scalar) -> T | None:
        known = self._known  # another thread may replace it, but never empties it
        if key not in known:
            known[key] = self._read(cell.as_py())
        if len(known) > SHAPES_REMEMBERED:
            self._known = {}
        return known[key]


def _written(value: Expr) -> Any:
    """Like `literals.to_python`, but quick for a ring of many corners."""
    if isinstance(value, tree.Values):
        return value.array.to_pylist()
    if isinstance(value, tree.Object):
        return {name: _written(field) for name, field in value.fields.items()}
    if isinstance(value, tree.Array):
        return list(map(_written, value.args))
    return literals.to_python(value)


def _keys(column: pa.Array) -> Iterator[Any]:
    """For each row, a value that is equal only for equal shapes."""
    if not pa.types.is_nested(column.type):
        return iter(column.to_pylist())
    if types.is_object(column.type):
        return zip(*map(_keys, column.flatten()), strict=True)
    levels, bounds = [], np.arange(len(column) + 1)
    while types.is_array(column.type):
        offsets = list_offsets(column)
        levels.append(_cut(np.diff(offsets), bounds))
        column, bounds = column.flatten(), offsets[bounds]
    numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return zip(*levels, _cut(numbers, bounds), strict=True)


def _cut(values: np.ndarray, bounds: np.ndarray) -> list[bytes]:
    return [values[start:stop].tobytes() for start, stop in itertools.pairwise(bounds.tolist())]


def groups(codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code that occurs, and its rows."""
    order = np.argsort(codes, kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    return zip(present.tolist(), np.split(order, starts[1:]), strict=False)
