"""`wb.connect`: a server's tables as sources, and queries that run on it."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from workbench.engine import databases
from workbench.engine.errors import QueryError, RemoteError, WorkbenchError
from workbench.engine.flight import batches
from workbench.engine.flight.access import Address, Pem, client_token, read_pem
from workbench.engine.flight.commands import Query
from workbench.engine.flight.limits import seconds_in
from workbench.engine.flight.local import InProcess
from workbench.engine.flight.remote_table import RemoteTable
from workbench.engine.flight.server import Server
from workbench.engine.flight.transport import Grpc, Transport
from workbench.engine.jobs import Job, as_job, current_job
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source


class Connection:
    """Made by `wb.connect`. Several threads may share one."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.address = transport.address

    @as_job
    def tables(self) -> Result:
        """One row a table: its name, its rows where that is known, and its columns."""
        listed = self.transport.listing()
        columns = {
            "name": pa.array([it.name for it in listed], pa.string()),
            "rows": pa.array([it.count for it in listed], pa.int64()),
            "columns": pa.array([it.schema.names for it in listed], pa.list_(pa.string())),
        }
        return Result(pa.table(columns))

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


def connect(
    server: str | Server,
    *,
    token: str | None = None,
    token_file: str | os.PathLike[str] | None = None,
    certificate: Pem | None = None,
    patience: float = 30,
) -> Connection:
    """Connect to an address, or without copies to a `Server` of this process.

    The token is `token`, the one in `token_file`, or else that in `WORKBENCH_TOKEN`.
    `certificate` is the one to trust for TLS, where the system's own do not cover the server.
    A server that is silent for `patience` seconds, even when asked, counts as down.
    """
    if isinstance(server, Server):
        return Connection(InProcess(server))
    address = Address.parse(server, tls=certificate is not None)
    if certificate is not None and not address.tls:
        hint = f'Connect to "{address._replace(tls=True)}".'
        raise RemoteError(f"`certificate` is for TLS, which {address} does not use.", hint=hint)
    authority = None if certificate is None else read_pem(certificate, "certificate")
    seconds = seconds_in(patience, "patience")
    return Connection(Grpc(address, client_token(token, token_file), authority, seconds))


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
