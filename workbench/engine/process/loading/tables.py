"""Any source, as a table that will not change under the log."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from workbench.engine.process.loading.columns import GUESS, Columns, find_columns
from workbench.engine.tables import types
from workbench.engine.tables.files.reading.source import FileSource, reading_with
from workbench.engine.tables.source import Source
from workbench.engine.tables.sources import ArrowSource, as_source


class LogTable(NamedTuple):
    table: Source
    columns: Columns
    empty_traces: int = 0


def is_xes(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return "xes" in os.fsdecode(source).lower().split(".")[1:][-2:]


def open_table(source: Any, given: Mapping[str, Any], *, dayfirst: bool | None) -> LogTable:
    if is_xes(source):
        return _open_xes(source, given)
    if isinstance(source, pd.DataFrame):
        # pandas copies a column when it is written to, so this costs nothing until then.
        table = as_source(source.copy(deep=False))
        return LogTable(table, find_columns(table.names, given))
    with reading_with(dayfirst=dayfirst):
        table = as_source(source)
    columns = find_columns(table.names, given)
    if isinstance(table, FileSource):
        table = _with_exact_keys(table, columns)
    return LogTable(_in_memory(table.to_arrow()), columns)


def _in_memory(table: pa.Table) -> Source:
    return ArrowSource(table, table)


def _with_exact_keys(file: FileSource, columns: Columns) -> FileSource:
    """Read keys as text where a type would lose some: `NA` among numbers, or `1.10`."""
    keys = [*columns.case, *columns.activity, *filter(None, [columns.resource])]
    as_text = file.as_text(keys)
    if as_text is file:
        return file
    spelt = as_text.scan(keys).read()

    def is_plain_integer(name: str) -> bool:
        try:
            integers = spelt[name].cast(types.INTEGER)
        except pa.ArrowException:
            return False
        return integers.cast(spelt[name].type).equals(spelt[name])

    return file.as_text([name for name in keys if not is_plain_integer(name)])


def _open_xes(path: Any, given: Mapping[str, Any]) -> LogTable:
    from workbench.engine.process.xes.reading import read_xes

    table, classifiers, empty_traces = read_xes(path)
    given = dict(given)
    if isinstance(given["activity"], str) and given["activity"] not in table.column_names:
        given["activity"] = classifiers.get(given["activity"], given["activity"])
    if given["timestamp"] is GUESS and "time:timestamp" not in table.column_names:
        given["timestamp"] = None
    return LogTable(_in_memory(table), find_columns(table.column_names, given), empty_traces)
