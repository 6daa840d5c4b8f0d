"""Versions and the numbers of an outline, which only look like floats: 1.10 comes after 1.9."""

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables.files.cells.column import MISSING_WORDS, Column

_SHAPE = r"^\d{1,4}(\.\d\d?)?$"


def may_be_versions(column: Column) -> bool:
    """Whether the first cells all have the shape of 3, 3.9 or 3.10."""
    return bool(pc.all(pc.match_substring_regex(column.sample, _SHAPE)).as_py())


def are_versions(column: Column) -> bool:
    """Whether the part after the point counts past 9.

    A program writes amounts with a fixed number of decimals or with no zero at the end, so it
    never puts 3.10 beside 3.9. A person may put 2.50 beside 2.5, so that alone is not enough.

    >>> [are_versions(Column(pa.chunked_array([[cell, "3.10"]]))) for cell in ("3.9", "3.90")]
    [True, False]
    """
    if not may_be_versions(column) or not any(map(_has_spare_zero, column.cells.chunks)):
        return False
    distinct = column.cells.unique().drop_null()
    distinct = distinct.filter(pc.invert(pc.is_in(distinct, pa.array(MISSING_WORDS))))
    if not pc.all(pc.match_substring_regex(distinct, r"^\d{1,4}(\.[1-9]?\d)?$")).as_py():
        return False
    pairs = {tuple(map(int, cell.split("."))) for cell in distinct.to_pylist() if "." in cell}
    with_one_digit = {major for major, minor in pairs if 0 < minor < 10}
    return any(
        minor == 10 or (major, minor - 1) in pairs
        for major, minor in pairs
        if major in with_one_digit and minor % 10 == 0
    )


def _has_spare_zero(cells: pa.Array) -> bool:
    candidates = cells.filter(pc.ends_with(cells, "0"))
    return bool(pc.any(pc.match_substring_regex(candidates, r"\.[1-9]0$")).as_py())
