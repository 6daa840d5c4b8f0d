"""The row of column names among the first rows of a sheet or a CSV file."""

import itertools
import os
import re
import statistics
import sys
import sysconfig
import warnings
from collections.abc import Sequence

from workbench.engine.tables.files.cells.column import MISSING_WORDS

HEAD_ROWS = 100
MOST_TITLE_ROWS = 30

# Between a warning and the user's line lie Workbench, IPython and the standard library.
_LIBRARIES = tuple(
    folder + os.sep
    for folder in (
        *sys.modules["workbench"].__path__,
        *map(sysconfig.get_path, ("stdlib", "purelib")),
    )
)

type Row = Sequence[str]

_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([ T]\d.*)?")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt(summe|ergebnis)?|totaal):?", re.IGNORECASE)


def find_header(rows: Sequence[Row]) -> int | None:
    """The position of the header, which is None if the first row is already data.

    >>> find_header([["Sales report", ""], ["", ""], ["city", "sales"], ["Oslo", "3"]])
    2
    """
    used = [at for at, row in enumerate(rows) if any(row)]
    for rank in reversed(range(1, min(len(used), MOST_TITLE_ROWS + 1))):
        at, below = used[rank], [rows[later] for later in used[rank + 1 :]]
        apart = [not all(map(any, rows[above:at])) for above in used[:rank]]
        notes = (
            _is_note(rows[above], rows[at], gap) for above, gap in zip(used, apart, strict=False)
        )
        if all(notes) and _heads(rows[at], rows[:at], below):
            return at
    if not used or _is_data(rows[used[0]], [rows[later] for later in used[1:]]):
        return None
    return used[0]


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _is_note(row: Row, header: Row, apart: bool) -> bool:
    """Whether a row could be a title or a remark above this header."""
    cells, names = _filled(row), _filled(header)
    if len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":"):
        return True
    if cells[0].startswith("# ") and len(row) != len(header):
        return True
    if apart and len(cells) < len(names):
        return True
    is_index_header = not row[0] and len(cells) == len(names) - 1  # as pandas writes it
    return 2 * len(cells) <= len(names) and not is_index_header


def _heads(row: Row, notes: Sequence[Row], below: Sequence[Row]) -> bool:
    """Whether a row looks like the header of the rows below it, rather than one more of them."""
    if any(_kind(cell) == "number" for cell in row) and not _are_numbered(row, below):
        return False
    if not below:
        return not any(notes[-1])
    usual = statistics.median_low(len(_filled(later)) for later in below)
    is_wider = usual > max(len(_filled(note)) for note in notes)
    return (is_wider or 2 * usual > len(_filled(row))) and not _is_data(row, below)


def _kind(cell: str) -> str:
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "text"


def _kinds(row: Row, below: Sequence[Row]) -> list[tuple[str, str]]:
    """For each filled cell above a column of numbers or dates: its own kind and the column's."""
    pairs = []
    for cell, column in zip(row, itertools.zip_longest(*below), strict=False):
        kinds = {_kind(value) for value in column if value and value not in MISSING_WORDS}
        if cell and cell not in MISSING_WORDS and len(kinds) == 1 and "text" not in kinds:
            pairs.append((_kind(cell), kinds.pop()))
    return pairs


def is_typed_header(row: Row, below: Sequence[Row]) -> bool:
    return any(own != other for own, other in _kinds(row, below))


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    kinds = _kinds(row, below)
    is_alike = bool(kinds) and all(own == other for own, other in kinds)
    return is_alike and not _are_numbered(row, below)


def _are_numbered(row: Row, below: Sequence[Row]) -> bool:
    """Whether the numbers in a row are years, or count the columns."""
    labels = [cell for cell in row if _kind(cell) == "number"]
    counting = [str(at) for at in range(len(labels) + 1)]
    if len(labels) == 1:
        at = row.index(labels[0])
        if _YEAR.fullmatch(labels[0]):
            return not any(len(later[at]) == 4 for later in below if at < len(later))
        return _filled(row) == ["0"]
    are_years = len(set(labels)) == len(labels) and all(map(_YEAR.fullmatch, labels))
    are_counted = labels == counting[:-1] or (labels == counting[1:] and len(labels) > 2)
    return bool(labels) and (are_years or are_counted)


def name_columns(header: Row, body: Sequence[Row], width: int) -> dict[str, int]:
    """A unique name for each column, with its position. Empty columns at the edges get none.

    >>> name_columns(["a", "", "a", ""], [["1", "2", "3", ""]], 4)
    {'a': 0, 'column_2': 1, 'a_2': 2}
    """
    used = {at for row in (header, *body) for at, cell in enumerate(row[:width]) if cell}
    positions: dict[str, int] = {}
    written = set(header)
    for at in range(min(used, default=0), max(used, default=-1) + 1):
        given = header[at] if at < len(header) else ""
        name = stem = given or f"column_{at + 1}"
        copies = itertools.count(2)
        while name in positions or (name != given and name in written):
            name = f"{stem}_{next(copies)}"
        positions[name] = at
    return positions


def warn_of_units(body: Sequence[Row], where: str) -> None:
    """A row of units turns the numbers under it into text."""
    cells = _filled(body[0]) if len(body) > 3 and len(body[0]) > 1 else []
    is_wordy = not any(character.isdigit() for cell in cells for character in cell)
    if cells and is_wordy and is_typed_header(body[0], body[1:]):
        warnings.warn(
            f"The first row under the header of {where} has text above numbers"
            f" ({', '.join(cells):.60}). If it holds units or labels,"
            " `wb.read(path, skip=1)` leaves it out, and `skip=0` keeps it.",
            skip_file_prefixes=_LIBRARIES,
        )


def warn_of_totals(last_row: Row, where: str) -> None:
    """A row of totals would double every sum, but only the user knows that it is not data."""
    cells = _filled(last_row)
    if len(cells) > 1 and _TOTAL.fullmatch(cells[0]):
        warnings.warn(
            f"The last row of {where} starts with `{cells[0]}`, and is read like any other."
            " `wb.read(path, footer=1)` leaves this row of totals out, and `footer=0` keeps it.",
            skip_file_prefixes=_LIBRARIES,
        )
