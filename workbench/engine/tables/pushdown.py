"""What a query tells a source about the rows that it needs, so that fewer are read.

A source that can skip rows returns a `DeferredScan` from `scan`. Its `fetch` is called when the
query runs, with a `Request`. A request is only a hint: the query applies its own FILTER and LIMIT
to whatever comes back. So `fetch` may ignore any part of it and give too many rows, but it must
give every row that meets all the conditions, in the order that they have in the whole table.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

import pyarrow as pa

from workbench.engine.tables.database import Session
from workbench.engine.tables.source import MemoryScan, Scan

type Operator = Literal["<", "<=", ">", ">=", "in", "not in", "is null", "is not null"]


class Condition(NamedTuple):
    """A test of one column, by AQL's rules.

    `values` has the column's type in the scan's schema, and holds no null or NaN. It has one value
    for an order, any number for "in" and "not in" (which stand for == and != too), and none for
    the tests of null. A null or a NaN meets "is null" and "not in", and nothing else. Text compares
    by code points, whatever collation the source has.
    """

    column: str
    operator: Operator
    values: pa.Array


class Request(NamedTuple):
    """The rows that meet all `conditions`, or else the first `most_rows`. Never both."""

    conditions: tuple[Condition, ...] = ()
    most_rows: int | None = None


EVERY_ROW = Request()


class DeferredScan(Scan):
    """Columns that are fetched once, when the query has said which rows it needs.

    `schema` has normalised types, which must not depend on the request. `fetch` gives those
    columns. With no columns, its table must still have the right number of rows.
    """

    row_count = None

    def __init__(
        self, schema: pa.Schema, fetch: Callable[[Request], pa.Table], request: Request = EVERY_ROW
    ) -> None:
        self.schema = schema
        self.request = request
        self._fetch = fetch

    def where(self, conditions: Sequence[Condition]) -> Self:
        return self.asked(Request((*self.request.conditions, *conditions)))

    def first(self, rows: int) -> Self:
        return self if self.request.conditions else self.asked(Request(most_rows=rows))

    def asked(self, request: Request) -> Self:
        other = copy.copy(self)
        other.request = request
        vars(other).pop("fetched", None)
        return other

    @functools.cached_property
    def fetched(self) -> MemoryScan:
        table = self._fetch(self.request)
        return MemoryScan(table, table)

    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> str:
        return self.fetched.select(session, columns, numbered=numbered)

    def read(self) -> pa.Table:
        return self.fetched.read()
