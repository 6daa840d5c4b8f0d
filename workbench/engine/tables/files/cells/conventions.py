"""The two matters that a cell may leave open: the decimal mark, and the order of day and month."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError
from workbench.engine.tables.files.cells import dates, numbers, versions
from workbench.engine.tables.files.cells.column import Column, Reading
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.types import Type


@dataclass(frozen=True)
class Context:
    """What the rest of a table says about one of its columns.

    `place` gives the file and line of a row. `first_cells` and `all_cells` give every column.
    """

    options: Options
    place: Callable[[int], str]
    first_cells: Callable[[], Iterable[pa.ChunkedArray]] = tuple
    all_cells: Callable[[], Iterable[pa.ChunkedArray]] = tuple
    separator: str | None = None


class Convention(NamedTuple):
    """`usual` is what a cell means in a file with a given separator, where custom says so."""

    option: str
    choices: tuple[Any, Any]
    readings: Callable[[Any, Column, Type | None], list[Reading]]
    usual: Callable[[str, str | None], Any]

    def allowed(self, options: Options) -> tuple[Any, ...]:
        given = getattr(options, self.option)
        return self.choices if given is None else (given,)


def _usual_decimal(cell: str, separator: str | None) -> str | None:
    if separator == ";":
        return "," if "," in cell else None
    return "." if separator == "," or "." in cell else None


DECIMAL = Convention(
    "decimal",
    (".", ","),
    lambda mark, column, wanted: numbers.readings(mark, column.sample, wanted),
    _usual_decimal,
)
DAYFIRST = Convention(
    "dayfirst",
    (True, False),
    lambda dayfirst, _, wanted: dates.readings(dayfirst, wanted),
    lambda cell, _: True if "." in cell[:3] else None,
)


def read_either_way(
    name: str, column: Column, convention: Convention, context: Context, wanted: Type | None
) -> pa.ChunkedArray | None:
    """The values under the one choice that fits the column or, if both do, the table."""
    readings = {
        choice: convention.readings(choice, column, wanted)
        for choice in convention.allowed(context.options)
    }

    def likely(cell: str) -> Any:
        shown = _shown_by(context.first_cells(), convention, context)
        return convention.usual(cell, context.separator) if shown is None else shown

    # Where the first cells already raise the question, its answer saves the other reading.
    row = _first_difference([column.read_sample(each) for each in readings.values()])
    if row is not None and (choice := likely(column.sample[row].as_py())) is not None:
        values = column.read(readings.pop(choice))
        return column.read(*readings.values()) if values is None else values

    both = [column.read(each) for each in readings.values()]
    row = _first_difference(both)
    if row is None:
        return next((values for values in both if values is not None), None)
    cell = column.cells[row].as_py()
    if (choice := likely(cell)) is None:
        choice = _shown_by(context.all_cells(), convention, context)
    if choice is not None:
        return both[convention.choices.index(choice)]
    first, second = (values[row].as_py() for values in both if values is not None)
    one, other = (f"`{convention.option}={choice!r}`" for choice in convention.choices)
    raise FileError(
        f"In {context.place(row)}, `{cell}` in the column `{name}` could be {first} or {second},"
        " and nothing else in the file says which.",
        hint=f"Open it with `wb.read`: {one} gives {first}, and {other} gives {second}.",
    )


def _first_difference(both: list[pa.ChunkedArray | None]) -> int | None:
    fitting = [values for values in both if values is not None]
    if len(fitting) < 2:
        return None
    if fitting[0].type != fitting[1].type:
        fitting = [values.cast(pa.float64(), safe=False) for values in fitting]
    row = pc.index(pc.not_equal(*fitting), True).as_py()
    return None if row < 0 else row


def holds_versions(column: Column, context: Context) -> bool:
    """Whether the points in a column of floats are no decimal marks after all."""
    if context.options.decimal is not None:
        return False
    return versions.are_versions(column) or (
        _yields_to_commas(column, context)
        and _shown_by(context.first_cells(), DECIMAL, context) == ","
        and column.read(DECIMAL.readings(",", column, None)) is None
    )


def _yields_to_commas(column: Column, context: Context) -> bool:
    return context.separator == ";" and versions.may_be_versions(column)


def _shown_by(table: Iterable[pa.ChunkedArray], convention: Convention, context: Context) -> Any:
    """The choice that some columns need and none rules out."""
    needed: set[Any] = set()
    hinted: set[Any] = set()
    for column in map(Column, table):
        fitting = [
            choice
            for choice in convention.choices
            if column.read(convention.readings(choice, column, None)) is not None
        ]
        if len(fitting) == 1 and not versions.are_versions(column):
            (hinted if _yields_to_commas(column, context) else needed).update(fitting)
    shown = needed or hinted
    return shown.pop() if len(shown) == 1 else None
