"""Figures about each column of a table, worked out by an ordinary query."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.remote.sources import PartitionedSource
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
  LET value = row[{name}]
  COLLECT AGGREGATE rows = COUNT(), known = COUNT(value), unique = COUNT_DISTINCT(value),
    lowest = MIN(value), highest = MAX(value), mean = AVG({number})
  RETURN {{
    rows, nulls: rows - known, distinct: unique,
    min: {write}(lowest{format}), max: {write}(highest{format}), mean
  }}
"""


def _columns_of(source: Source) -> Iterator[tuple[str, types.Type, Any]]:
    """Each column's name and type, and a table that has it. Partitions stay where they are."""
    if isinstance(source, PartitionedSource):
        for field in source.schema_of(source.names):
            yield field.name, field.type, source
        return
    table = source.to_arrow()
    for name, column in zip(table.column_names, table.columns, strict=True):
        yield name, types.normalise(column.type), pa.table({name: column})


def column_statistics(source: Source, aql: Callable[[str, Mapping[str, Any]], Result]) -> Result:
    figures = []
    for name, type, table in _columns_of(source):
        on_its_clock = types.is_timestamp(type)
        query = _QUERY.format(
            name=json.dumps(name, ensure_ascii=False),
            number="value" if types.is_number(type) else "null",
            write="DATE_FORMAT" if on_its_clock else "TO_STRING",
            format=', "%yyyy-%mm-%dd %hh:%ii:%ss"' if on_its_clock else "",
        )
        (row,) = aql(query, {"table": table}).to_list()
        figures.append({"column": name, "type": types.kind_of(type), **row})
    return Result(pa.Table.from_pylist(figures, _SCHEMA))
