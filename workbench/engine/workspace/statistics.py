"""Figures about each column of a table, worked out by an ordinary query."""

from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.tables import types
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import Source

_SCHEMA = pa.schema(
    {
        "column": types.STRING,
        "type": types.STRING,
        "rows": types.INTEGER,
        "nulls": types.INTEGER,
        "distinct": types.INTEGER,
        "min": types.STRING,
        "max": types.STRING,
        "mean": types.FLOAT,
    }
)
_QUERY = """
FOR row IN table
  LET value = row.value
  COLLECT AGGREGATE rows = COUNT(), known = COUNT(value), unique = COUNT_DISTINCT(value),
    lowest = MIN(value), highest = MAX(value), mean = AVG({number})
  RETURN {{
    rows, nulls: rows - known, distinct: unique,
    min: {write}(lowest{format}), max: {write}(highest{format}), mean
  }}
"""


def column_statistics(source: Source, aql: Callable[[str, Mapping[str, Any]], Result]) -> Result:
    table = source.to_arrow()
    figures = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        type = types.normalise(column.type)
        on_its_clock = types.is_timestamp(type)
        query = _QUERY.format(
            number="value" if types.is_number(type) else "null",
            write="DATE_FORMAT" if on_its_clock else "TO_STRING",
            format=', "%yyyy-%mm-%dd %hh:%ii:%ss"' if on_its_clock else "",
        )
        (row,) = aql(query, {"table": pa.table({"value": column})}).to_list()
        figures.append({"column": name, "type": types.kind_of(type), **row})
    return Result(pa.Table.from_pylist(figures, _SCHEMA))
