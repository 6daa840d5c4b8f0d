"""Dimensions and measures for a table that came without them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.cubes.fields import Levels, column_aql
from workbench.engine.tables import types

# A column of numbers with at most this many values is a dimension as well as a measure.
FEW_NUMBERS = 32

_LABELS = re.compile(
    r"id|key|code|no|nr|number|zip|year|quarter|month|week|weekday|day|hour|minute"
)
_NOT_SUMMED = re.compile(
    r"rat(e|ing|io)|price|score|age|percent|pct|share|delay|temp(erature)?|speed"
)


def _words(column: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)] or [""]


def _is_label(column: str) -> bool:
    """Whether the numbers in a column name things rather than measure them."""
    return _LABELS.fullmatch(_words(column)[-1]) is not None


def has_few_values(column: pa.ChunkedArray, most: int) -> bool:
    return len(pc.unique(column)) <= most


def infer_dimensions(sample: pa.Table, measured: set[str]) -> dict[str, Levels]:
    dimensions: dict[str, Levels] = {}
    for name, column in zip(sample.column_names, sample.columns, strict=True):
        if not _is_amount(name, column.type) or (
            name not in measured and has_few_values(column, FEW_NUMBERS)
        ):
            dimensions[name] = name
    return dimensions


def _is_amount(name: str, type: types.Type) -> bool:
    return types.is_number(type) and not _is_label(name)


def possible_dimensions(schema: pa.Schema) -> list[str]:
    """The columns that `infer_dimensions` needs a sample of."""
    return [
        field.name
        for field in schema
        if not (pa.types.is_nested(field.type) or types.is_duration(field.type))
        and (types.is_integer(field.type) or not _is_amount(field.name, field.type))
    ]


def infer_measures(schema: pa.Schema, dimension_columns: set[str]) -> dict[str, str]:
    """Sums come first, and those of floats before those of counts."""
    amounts = [
        field
        for field in schema
        if _is_amount(field.name, field.type) and field.name not in dimension_columns
    ]
    amounts.sort(key=lambda field: types.is_integer(field.type))
    averaged = [f.name for f in amounts if any(map(_NOT_SUMMED.fullmatch, _words(f.name)))]
    measures = {f.name: f"SUM({column_aql(f.name)})" for f in amounts if f.name not in averaged}
    measures["rows" if "rows" not in schema.names else "row count"] = "COUNT()"
    for name in (*averaged, *(field.name for field in amounts)):
        measures[f"average {name}"] = f"AVG({column_aql(name)})"
    return measures
