"""The type of a column of text, judged over all of its cells."""

import functools

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError
from workbench.engine.tables import types
from workbench.engine.tables.files.cells import dates, numbers, zones
from workbench.engine.tables.files.cells.column import Column, Reading, require
from workbench.engine.tables.files.cells.conventions import (
    DAYFIRST,
    DECIMAL,
    Context,
    Convention,
    holds_versions,
    read_either_way,
)
from workbench.engine.tables.types import Type


def _parse_bools(cells: pa.Array, *, true: list[str], false: list[str]) -> pa.Array:
    words = pc.ascii_lower(cells)
    require(pc.or_(pc.is_in(words, pa.array(true + false)), cells.is_null()))
    return pc.if_else(cells.is_valid(), pc.is_in(words, pa.array(true)), None)


BOOLS = Reading(types.BOOL, functools.partial(_parse_bools, true=["true"], false=["false"]))
_WANTED_BOOLS = Reading(
    types.BOOL,
    functools.partial(
        _parse_bools, true=["true", "t", "yes", "y", "1"], false=["false", "f", "no", "n", "0"]
    ),
)


def judge(name: str, cells: pa.ChunkedArray, context: Context) -> pa.ChunkedArray:
    """The values that the cells spell, or the cells themselves if any of them is just text."""
    column = Column(cells)
    if (wanted := context.options.type_of(name)) is not None:
        typed = _read_as(wanted, name, column, context)
        return typed if typed.type == wanted else _in_own_zone(typed, cells, context)
    if cells.null_count == len(cells):
        return pa.chunked_array([pa.nulls(len(cells))])
    if not len(column.sample):
        return cells
    values = column.read([numbers.INTEGERS, BOOLS])
    if values is None:
        values = read_either_way(name, column, DECIMAL, context, None)
        if values is not None and holds_versions(column, context):
            return cells
    return judge_dates(name, cells, context) if values is None else values


def judge_dates(name: str, cells: pa.ChunkedArray, context: Context) -> pa.ChunkedArray:
    """The dates or times that the cells spell, or else the cells themselves."""
    column = Column(cells)
    if not dates.may_be_dates(column.sample):
        return cells
    values = column.read([*dates.iso_readings(None), dates.TIMES])
    if values is None:
        values = read_either_way(name, column, DAYFIRST, context, None)
    if values is not None:
        return _in_own_zone(values, cells, context)
    dayfirst = context.options.dayfirst
    if dayfirst is not None and column.read(dates.readings(not dayfirst, None)) is not None:
        row = column.first_misfit(dates.readings(dayfirst, None))
        raise _misfit(name, column, row, context, f"is not a date with `dayfirst={dayfirst}`")
    return cells


def _in_own_zone(
    values: pa.ChunkedArray, cells: pa.ChunkedArray, context: Context
) -> pa.ChunkedArray:
    if getattr(values.type, "tz", None) is None:
        return values
    zone = context.options.zone or zones.zone_of(cells, values)
    return values.cast(pa.timestamp(values.type.unit, zone))


def _read_as(wanted: Type, name: str, column: Column, context: Context) -> pa.ChunkedArray:
    if wanted == types.STRING:
        return column.cells
    convention: Convention | None = None
    readings: list[Reading] = []
    if types.is_number(wanted):
        convention = DECIMAL
    elif types.is_instant(wanted):
        convention, readings = (
            DAYFIRST,
            [*dates.iso_readings(wanted), *dates.readings_of_numbers(wanted)],
        )
    elif wanted in (types.BOOL, types.TIME):
        readings = [_WANTED_BOOLS if wanted == types.BOOL else dates.WANTED_TIMES]
    else:
        raise FileError(f"The column `{name}` holds text, which cannot be read as {wanted}.")

    values = column.read(readings)
    if values is None and convention is not None:
        values = read_either_way(name, column, convention, context, wanted)
        for choice in convention.allowed(context.options):
            readings += convention.readings(choice, column, wanted)
    if values is None:
        problem = f"cannot be read as {wanted}, which `types=` asks for"
        raise _misfit(name, column, column.first_misfit(readings), context, problem)
    return values


def _misfit(name: str, column: Column, row: int, context: Context, problem: str) -> FileError:
    cell = column.cells[row].as_py()
    return FileError(f"In {context.place(row)}, `{cell:.60}` in the column `{name}` {problem}.")
