"""A cube's dimensions, as fields that AQL can group by."""

import datetime
import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.engine.cubes.hierarchy import Hierarchy
from workbench.engine.errors import CubeError, suggest
from workbench.engine.tables import types

type Member = Any
type Levels = str | Hierarchy | Sequence[str]
type Dimensions = Mapping[str, Levels] | Sequence[str | Sequence[str]]

# How each period is written by DATE_FORMAT, and by pandas with its frequency.
PERIODS = {
    "year": ("%yyyy", "%Y", "Y"),
    "quarter": ("%yyyy-Q%q", "%Y-Q%q", "Q"),
    "month": ("%yyyy-%mm", "%Y-%m", "M"),
    "day": ("%yyyy-%mm-%dd", "%Y-%m-%d", "D"),
}


@dataclass(frozen=True)
class Field:
    """`aql` gives the member of a row `r`: text, a number, a bool or null."""

    name: str
    dimension: str
    column: str
    aql: str
    hierarchy: Hierarchy | None = None
    period: str | None = None


def column_aql(name: str) -> str:
    is_plain = name.isascii() and name.isidentifier()
    return f"r.{name}" if is_plain else f"r[{json.dumps(name, ensure_ascii=False)}]"


def named_dimensions(dimensions: Dimensions | str) -> dict[str, Levels]:
    if isinstance(dimensions, Mapping):
        return dict(dimensions)
    listed = [dimensions] if isinstance(dimensions, str) else dimensions
    if any(isinstance(levels, Hierarchy) or not levels for levels in listed):
        hint = 'Write `dimensions={"account": hierarchy, "place": ["region", "city"]}`.'
        raise CubeError("A dimension needs the name of a column.", hint=hint)
    return {levels if isinstance(levels, str) else levels[0]: levels for levels in listed}


def columns_of(dimensions: Mapping[str, Levels]) -> list[str]:
    """A hierarchy's column has the name of its dimension."""
    columns: list[str] = []
    for name, levels in dimensions.items():
        if isinstance(levels, Hierarchy):
            columns.append(name)
        else:
            columns += [levels] if isinstance(levels, str) else levels
    return columns


def make_fields(dimensions: Mapping[str, Levels], schema: pa.Schema) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for dimension, levels in dimensions.items():
        for column in columns_of({dimension: levels}):
            hierarchy = levels if isinstance(levels, Hierarchy) else None
            for field in _fields_of(dimension, column, schema.field(column).type, hierarchy):
                if field.name in fields:
                    raise CubeError(f"`{field.name}` is a level of the cube twice.")
                fields[field.name] = field
    return fields


def _fields_of(
    dimension: str, column: str, type: types.Type, hierarchy: Hierarchy | None
) -> list[Field]:
    value = column_aql(column)
    if types.is_instant(type) and hierarchy is None:
        return [
            Field(f"{column}.{period}", dimension, column, _formatted(value, period), period=period)
            for period in PERIODS
        ]
    if pa.types.is_nested(type):
        raise CubeError(f"`{column}` holds {types.kind_of(type)}s, so it cannot be a dimension.")
    if types.is_decimal(type):
        value = f"({value} * 1.0)"
    elif types.kind_of(type) not in ("string", "number", "bool"):
        value = f"TO_STRING({value})"
    return [Field(column, dimension, column, value, hierarchy)]


def find[T](name: object, known: Mapping[str, T], noun: str) -> T:
    if not isinstance(name, str) or name not in known:
        hint = suggest(str(name), known, f"{noun}s")
        raise CubeError(f"The cube has no {noun} named `{name}`.", hint=hint)
    return known[name]


def period_of(period: str, day: datetime.date) -> str:
    _, format, frequency = PERIODS[period]
    return pd.Period(day, frequency).strftime(format)


@functools.lru_cache(maxsize=4096)
def previous_period(period: str, member: str) -> dict[str, str]:
    """The period before this one, as a member of each level that it has.

    >>> previous_period("quarter", "2025-Q1")
    {'year': '2024', 'quarter': '2024-Q4'}
    """
    before = pd.Period(member, PERIODS[period][2]) - 1
    levels = list(PERIODS)[: list(PERIODS).index(period) + 1]
    return {level: before.strftime(PERIODS[level][1]) for level in levels}


def from_finer_period(field: Field, member: str) -> str:
    """AQL for a period, given AQL for a member of a finer one."""
    assert field.period is not None
    return f"LEFT({member}, 4)" if field.period == "year" else _formatted(member, field.period)


def _formatted(instant: str, period: str) -> str:
    return f'DATE_FORMAT({instant}, "{PERIODS[period][0]}")'


def label_of(member: Member) -> str:
    if member is None:
        return "(blank)"
    if isinstance(member, bool):
        return str(member).lower()
    return str(member).removesuffix(".0") if isinstance(member, float) else str(member)
