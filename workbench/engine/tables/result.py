"""The table that a query gives."""

import importlib
import os
import uuid
from collections.abc import Hashable, Sequence
from typing import IO, TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from workbench.engine import databases
from workbench.engine.errors import DatabaseError, FileError, WorkbenchError
from workbench.engine.tables.files import export
from workbench.engine.tables.files.cells.zones import with_named_zone
from workbench.engine.tables.profile import Profile
from workbench.engine.tables.source import MemoryScan, Scan, Source

if TYPE_CHECKING:
    import polars as pl

_NULLABLE = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint8(): pd.UInt8Dtype(),
    pa.uint16(): pd.UInt16Dtype(),
    pa.uint32(): pd.UInt32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}


class Result(Source):
    """An immutable table, which can be the source of another query.

    `bare` says that the query returned values rather than objects: the one column is `value`.
    """

    def __init__(
        self, table: pa.Table, *, bare: bool = False, profile: Profile | None = None
    ) -> None:
        self._table = table
        self._version = uuid.uuid4()
        self.bare = bare
        self.profile = profile

    @property
    def names(self) -> Sequence[str]:
        return self._table.column_names

    @property
    def version(self) -> Hashable:
        return self._version

    def scan(self, columns: Sequence[str]) -> Scan:
        return MemoryScan(self._table.select(columns), self, len(self))

    def __len__(self) -> int:
        return self._table.num_rows

    def __repr__(self) -> str:
        return f"<Result: {len(self):,} rows of {', '.join(self.names)}>"

    def to_arrow(self) -> pa.Table:
        return self._table

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame of your own. Integers and bools with gaps get pandas' nullable types."""
        frame = self._table.to_pandas()
        for name, column in zip(self.names, self._table.columns, strict=True):
            if column.null_count and column.type in _NULLABLE:
                frame[name] = column.to_pandas(types_mapper=_NULLABLE.get)
        return frame

    def to_polars(self) -> pl.DataFrame:
        """A Polars DataFrame. Polars is not installed with Workbench."""
        try:
            import polars as pl
        except ModuleNotFoundError:
            hint = "Install it with `uv add polars` or `pip install polars`."
            raise WorkbenchError("`to_polars` needs Polars, which is missing.", hint=hint) from None
        columns = [with_named_zone(column) for column in self._table.columns]
        return pl.DataFrame(pa.table(columns, names=self.names))

    def to_list(self) -> list[Any]:
        """One dict, list or single value a row, as the query returned it."""
        try:
            return self._table[0].to_pylist() if self.bare else self._table.to_pylist()
        except OverflowError:
            message = "The result has a date outside the years 1 to 9999, which Python cannot hold."
            raise WorkbenchError(message, hint="Use `to_arrow()` or `to_pandas()`.") from None

    def export(
        self,
        target: str | os.PathLike[str] | IO[Any] | None = None,
        *,
        format: str | None = None,
        compression: str | None = None,
        sep: str | None = None,
        decimal: str | None = None,
        table: str | None = None,
        mode: str | None = None,
    ) -> str | bytes | None:
        """Write to a path or a file object, or with no target return the content.

        `sep` and `decimal` are for CSV and TSV. With `decimal=","`, a CSV file gets semicolons.

        The URL of a database takes a `table`, which must be new unless `mode` is "append" or
        "replace".
        """
        if databases.is_url(target):
            if (format, compression, sep, decimal) != (None,) * 4:
                raise DatabaseError("Only `table` and `mode` apply to a database.")
            module = importlib.import_module("workbench.engine.tables.databases.source")
            return module.write(self._table, target, table=table, mode=mode or "create")
        if table is not None or mode is not None:
            raise FileError("`table` and `mode` need the URL of a database.")
        return export(
            self._table, target, format=format, compression=compression, sep=sep, decimal=decimal
        )
