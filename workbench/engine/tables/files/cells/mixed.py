"""A column of a spreadsheet, in which each cell has a type of its own."""

import datetime
from dataclasses import replace
from typing import Any

import pyarrow as pa

from workbench.engine.tables import types
from workbench.engine.tables.files.cells.column import MISSING_WORDS, Column
from workbench.engine.tables.files.cells.conventions import Context, holds_versions
from workbench.engine.tables.files.cells.judge import judge
from workbench.engine.tables.files.cells.numbers import EXACT_FLOATS


def spell(value: object) -> str:
    """A cell as text, with nothing lost."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float() if _is_whole(value):
            return str(int(value))
    return str(value)


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) < EXACT_FLOATS


def texts_among(values: list[Any]) -> pa.ChunkedArray:
    return pa.chunked_array([[each if type(each) is str else None for each in values]], pa.string())


def convert(name: str, values: list[Any], context: Context) -> pa.ChunkedArray:
    """The column in the one type that holds all of its values, which may be text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return judge(name, texts_among(values), context)
    if context.options.type_of(name) is not None:
        has_floats = any(type(value) is float and value % 1 for value in values)
        options = replace(context.options, decimal=".") if has_floats else context.options
        return judge(name, _spelt(values), replace(context, options=options))
    if str in kinds and holds_versions(Column(_spelt(values)), context):
        return _spelt(values)  # a sheet takes 1.9 for a number, so only 1.10 is typed as text
    array = _of_one_type(_with_texts_judged(name, values, context) if str in kinds else values)
    return _spelt(values) if array is None else pa.chunked_array([array])


def _spelt(values: list[Any]) -> pa.ChunkedArray:
    return pa.chunked_array([[spell(value) or None for value in values]], pa.string())


def _with_texts_judged(name: str, values: list[Any], context: Context) -> list[Any]:
    values = [float(value) if value in ("inf", "-inf") else value for value in values]
    texts = texts_among([value if value not in MISSING_WORDS else None for value in values])
    judged = judge(name, texts, context).to_pylist()
    return [judged[at] if type(value) is str else value for at, value in enumerate(values)]


def _of_one_type(values: list[Any]) -> pa.Array | None:
    kinds = set(map(type, values)) - {type(None)}
    present = [value for value in values if value is not None]
    if kinds <= {int, float}:
        if all(type(value) is int or _is_whole(value) for value in present):
            return pa.array(
                [None if value is None else int(value) for value in values], types.INTEGER
            )
        is_exact = all(type(value) is float or abs(value) < EXACT_FLOATS for value in present)
        return pa.array(values, types.FLOAT) if is_exact else None
    if kinds <= {datetime.date, datetime.datetime} and datetime.datetime in kinds:
        if any(getattr(value, "tzinfo", None) for value in present):
            return None
        # A timestamp at midnight comes as a date.
        midnight = datetime.time()
        return pa.array(
            datetime.datetime.combine(value, midnight) if type(value) is datetime.date else value
            for value in values
        )
    return pa.array(values) if len(kinds) == 1 and str not in kinds else None
