"""The rows that a search and a sort select. AQL does the work, so its rules apply."""

import functools
import re
from collections.abc import Iterator

import pyarrow as pa

from workbench.engine.tables import types
from workbench.engine.tables.result import Result
from workbench.engine.workspace import aql
from workbench.extension.table.cells import quote

# Up to this row, sorting for just the page is much quicker than sorting a large table whole.
NEAR_THE_TOP = 10_000
LARGE_ROWS = 200_000

_NUMBER = re.compile(r"-?\d*\.?\d*(e[-+]?\d*)?(?<=[\d.])")
_ROUNDED = re.compile(r"-?\d{1,15}\.(\d{1,15})")
_TIMESTAMP = re.compile(r"[-: \d]+")


class Selection:
    """The rows that contain `search`, ignoring case. A `sort` is a clause from `sort_clause`."""

    def __init__(self, table: pa.Table, search: str = "") -> None:
        self.search = search
        self._filter = _filter_clause(table.schema, search.strip().lower())
        self.matches = _run(table, self._filter)
        self.sorted = functools.lru_cache(maxsize=1)(functools.partial(_run, self.matches))

    def page(self, sort: str, start: int, size: int) -> pa.Table:
        if sort and start < NEAR_THE_TOP and self.matches.num_rows > LARGE_ROWS:
            return _run(self.matches, f"{sort} LIMIT {start}, {size}")
        return self.sorted(sort).slice(start, size)

    def query(self, sort: str) -> str:
        return _query(self._filter, sort)


def sort_clause(column: str | None, descending: bool) -> str:
    """
    >>> sort_clause("unit price", True)
    'SORT r["unit price"] DESC'
    """
    if column is None:
        return ""
    return f"SORT {_attribute(column)}" + (" DESC" if descending else "")


def _filter_clause(schema: pa.Schema, search: str) -> str:
    if not search:
        return ""
    texts = list(_searched_texts(schema, search))
    if not texts:
        return "FILTER false"
    # A line break cannot be typed into the search box, so no match spans two columns.
    row = texts[0] if len(texts) == 1 else f'CONCAT_SEPARATOR("\\n", {", ".join(texts)})'
    return f"FILTER CONTAINS(LOWER({row}), {quote(search)})"


def _searched_texts(schema: pa.Schema, search: str) -> Iterator[str]:
    """The columns as text, without those that cannot match: turning them into text is slow."""
    for field in schema:
        value = _attribute(field.name)
        type = types.normalise(field.type)
        match types.kind_of(type):
            case "string":
                yield value
            case "timestamp" if _TIMESTAMP.fullmatch(search):
                clock = "" if type == types.DATE else " %hh:%ii:%ss"
                yield f'DATE_FORMAT({value}, "%yyyy-%mm-%dd{clock}")'
            case "number" if types.is_float(type) and (rounded := _ROUNDED.fullmatch(search)):
                # The screen may show 57.6 as 57.60, and 2 / 3 as 0.667.
                shown = f"ROUND({value}, {len(rounded[1])}) == {float(search)}"
                yield f"{shown} ? {quote(search)} : TO_STRING({value})"
            case "number" if _NUMBER.fullmatch(search):
                yield f"TO_STRING({value})"
            case "bool" | "array" | "object":
                yield f"TO_STRING({value})"


def _attribute(name: str) -> str:
    return f"r.{name}" if name.isascii() and name.isidentifier() else f"r[{quote(name)}]"


def _query(*clauses: str) -> str:
    return "\n  ".join(["FOR r IN result", *filter(None, clauses), "RETURN r"])


def _run(table: pa.Table, clauses: str) -> pa.Table:
    if not clauses:
        return table
    return aql(_query(clauses), {"result": Result(table)}, cache=False).to_arrow()
