"""What a client can do with one server, or with several as shards."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from workbench.engine import databases
from workbench.engine.errors import QueryError, RemoteError, WorkbenchError
from workbench.engine.flight import batches
from workbench.engine.flight.commands import Query
from workbench.engine.flight.remote_table import RemoteTable
from workbench.engine.flight.shards import ShardedTable
from workbench.engine.flight.transport import Transport
from workbench.engine.jobs import Job, as_job, current_job
from workbench.engine.tables.files.reading.reader import unite_names
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source
from workbench.engine.workspace import aql

LISTING = pa.schema({"name": pa.string(), "rows": pa.int64(), "columns": pa.list_(pa.string())})


class Connection:
    """Made by `wb.connect`. Several threads may share one."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.address = transport.address

    @as_job
    def tables(self) -> Result:
        """One row a table: its name, its rows where that is known, and its columns."""
        return _tables_of([self])

    @as_job
    def table(self, name: str) -> RemoteTable:
        """A source. Nothing but its schema travels until something reads it."""
        self.transport.schema(_checked(name))  # raises now if there is no such table
        return RemoteTable(self.transport, name)

    @as_job
    def aql(
        self,
        query: str,
        bind: Mapping[str, Any] | None = None,
        *,
        cache: bool = True,
        timeout: float | None = None,
    ) -> Result:
        """Run a query on the server. Only its result travels."""
        if not isinstance(query, str):
            raise WorkbenchError(f"A query must be text, not a {type(query).__name__}.")
        if not isinstance(bind, (Mapping, type(None))):
            raise WorkbenchError(f"`bind` must be a dict of names, not a {type(bind).__name__}.")
        values = {str(name): value for name, value in (bind or {}).items()}
        try:
            with _within(timeout):
                table, bare = self.transport.fetch(Query(query, values, bool(cache)))
        except QueryError as error:
            raise error.locate(databases.starred(query)) from None
        return Result(table, bare=bare)

    @as_job
    def put(self, name: str, source: Any, *, timeout: float | None = None) -> RemoteTable:
        """Upload a table, whole or not at all."""
        with _within(timeout):
            self.transport.put(_checked(name), _rows_of(source))
        return RemoteTable(self.transport, name)

    @as_job
    def drop(self, name: str) -> None:
        """Remove an upload."""
        self.transport.drop(_checked(name))

    def close(self) -> None:
        self.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Connection to {self.address}>"


class Shards:
    """Made by `wb.connect` from a list. Its tables are those of all the servers together."""

    def __init__(self, connections: Sequence[Connection]) -> None:
        addresses = [it.address.replace("//localhost:", "//127.0.0.1:") for it in connections]
        if not addresses:
            raise RemoteError("The list of shards is empty.")
        for address in addresses:
            if addresses.count(address) > 1:
                raise RemoteError(f"{address} is listed twice, so its rows would count twice.")
        self.connections = tuple(connections)

    @as_job
    def tables(self) -> Result:
        """One row a table. Its rows are null unless every shard has it and knows them."""
        return _tables_of(self.connections)

    @as_job
    def table(self, name: str) -> ShardedTable:
        """A source that any query can use. Each shard filters and groups its own rows."""
        table = self._table(_checked(name))
        table.shard_schemas()  # raises now if a shard has no such table
        return table

    @as_job
    def aql(
        self,
        query: str,
        bind: Mapping[str, Any] | None = None,
        *,
        cache: bool = True,
        timeout: float | None = None,
    ) -> Result:
        """Run a query in which each table is sharded."""
        with _within(timeout):
            names = {it.name for each in self.connections for it in each.transport.listing()}
            tables = {name: self._table(name) for name in names}
        return aql(query, tables, bind, cache=cache, timeout=timeout)

    def close(self) -> None:
        for connection in self.connections:
            connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Shards at {', '.join(each.address for each in self.connections)}>"

    def _table(self, name: str) -> ShardedTable:
        return ShardedTable([each.transport for each in self.connections], name)


def _tables_of(connections: Sequence[Connection]) -> Result:
    listings = [{it.name: it for it in each.transport.listing()} for each in connections]
    tables = []
    for name in sorted(set().union(*listings)):
        parts = [listing[name] for listing in listings if name in listing]
        counts = [part.row_count for part in parts if part.row_count is not None]
        rows = sum(counts) if len(counts) == len(listings) else None
        columns = unite_names(part.schema.names for part in parts)
        tables.append({"name": name, "rows": rows, "columns": columns})
    return Result(pa.Table.from_pylist(tables, LISTING))


def _checked(name: object) -> str:
    if not isinstance(name, str):
        raise RemoteError(f"A table's name is text, not a {type(name).__name__}.")
    return name


def _rows_of(source: Any) -> pa.Table:
    if isinstance(source, pa.Table):
        return source
    if isinstance(source, (pd.DataFrame, pd.Series)):
        # Within one process, the upload would follow later edits.
        return batches.with_nulls(as_source(source.copy()).to_arrow())
    return as_source(source).to_arrow()


@contextlib.contextmanager
def _within(timeout: float | None) -> Iterator[None]:
    outer = current_job()
    with Job(outer.threads, outer.memory_limit, timeout, outer.report).running():
        yield
