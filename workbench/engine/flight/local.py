"""A client's way to a server in its own process: plain calls, and no copies."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa

from workbench.engine.errors import RemoteError
from workbench.engine.flight import commands
from workbench.engine.flight.commands import Command, Put, Read
from workbench.engine.flight.failures import public
from workbench.engine.flight.server import Server
from workbench.engine.flight.transport import Listed
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill


class InProcess:
    """The same rules and limits, with tables that share their memory."""

    def __init__(self, server: Server) -> None:
        self.address = server.address
        self._service = server.service

    def listing(self) -> list[Listed]:
        with self._call(None):
            tables = sorted(self._service.published.tables.items())
            outlines = {name: self._service.outline(name, table) for name, table in tables}
        return [Listed(name, rows.schema, rows.row_count) for name, rows in outlines.items()]

    def schema(self, name: str) -> pa.Schema:
        with self._call(None):
            return self._service.rows(Read(name)).schema

    def fetch(self, command: Command) -> tuple[pa.Table, bool]:
        # As over gRPC, a bound value cannot be a path or any other Python object.
        content = command.encode()
        with self._call(command):
            rows = self._service.rows(commands.decode(content))
            if isinstance(rows.parts, list):
                return rows.parts[0], rows.bare
            pieces = (batch for part in rows.parts for batch in part.to_batches())
            return spill.collect(rows.schema, pieces), rows.bare

    def put(self, name: str, table: pa.Table) -> None:
        with self._call(Put(name)):
            self._service.put(Put(name), table.schema, table.to_batches(), is_local=True)

    def drop(self, name: str) -> None:
        with self._call(None):
            self._service.published.drop(name)

    def close(self) -> None:
        """There is no connection to close."""

    @contextlib.contextmanager
    def _call(self, command: Command | None) -> Iterator[None]:
        if self._service.is_closed:
            raise RemoteError(f"The server at {self.address} is closed.")
        outer = current_job()

        def is_abandoned() -> bool:
            outer.check()
            return False

        try:
            with self._service.job(command, is_abandoned).running():
                yield
        except Exception as error:
            raise public(error) from None
