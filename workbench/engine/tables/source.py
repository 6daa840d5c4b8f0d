"""The one protocol behind every table that a query reads."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from workbench.engine.errors import TableError
from workbench.engine.tables import types
from workbench.engine.tables.database import Session
from workbench.engine.tables.storage import to_stored

if TYPE_CHECKING:
    import pandas as pd


class Scan(ABC):
    """Some columns of a source, ready to be read.

    `schema` has normalised types. `row_count` is None where counting would mean reading.
    """

    schema: pa.Schema
    row_count: int | None
    # Whether other processes hold the rows, in parts.
    is_partitioned = False

    @abstractmethod
    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> str:
        """A SELECT that gives these columns, in this order, with the rows in table order.

        Each column has the type `types.sql_type` names, but that fields may have any names and
        floats may be NaN. With `numbered`, a last integer column rises with the row order.
        At least one column is asked for, which may be that last one.
        """

    @abstractmethod
    def read(self) -> pa.Table:
        """All rows, mapped from disk if they outgrow memory."""


class Source(ABC):
    """A table that has not been read yet. `noun` is what a display calls it."""

    noun = "table"
    # Whether what shows the table should follow it. Its `version` then tells of each change.
    is_live = False

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The column names, found with as little reading as possible."""

    @property
    def version(self) -> Hashable | None:
        """Equal only for the same table with the same content. None where that is not known."""
        return None

    @abstractmethod
    def scan(self, columns: Sequence[str]) -> Scan:
        """Prepare to read these columns. There may be none, when only the rows are counted.

        A source that can skip rows gives a `pushdown.DeferredScan`, and learns a query's filters.
        """

    def to_arrow(self) -> pa.Table:
        return self.scan(self.names).read()

    def to_pandas(self) -> pd.DataFrame:
        """The whole table as a DataFrame."""
        from workbench.engine.tables.result import Result  # which is a source itself

        return Result(self.to_arrow()).to_pandas()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)


class MemoryScan(Scan):
    """Arrow columns in memory, as they came. What is cached about them ends with `owner`."""

    row_count: int

    def __init__(self, table: pa.Table, owner: object, row_count: int | None = None) -> None:
        self.table = table
        self.owner = owner
        self.row_count = table.num_rows if row_count is None else row_count
        self.schema = pa.schema([normalise_field(field) for field in table.schema])

    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> str:
        stored = [to_stored(self.table[name], self.schema.field(name).type) for name in columns]
        if numbered:
            # DuckDB's row_number() would scan on one thread.
            stored.append(pa.array(np.arange(self.row_count, dtype=np.int64)))
        names = [f"a{at}" for at in range(len(stored))]
        return f"SELECT * FROM {session.register(pa.table(stored, names=names))}"

    def read(self) -> pa.Table:
        return self.table


def normalise_field(field: pa.Field) -> pa.Field:
    try:
        return pa.field(field.name, types.normalise(field.type))
    except TypeError as error:
        raise TableError(f"The column `{field.name}` cannot be read: {error}.") from None
