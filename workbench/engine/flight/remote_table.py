"""A server's table as a source."""

import functools
from collections.abc import Sequence

import pyarrow as pa

from workbench.engine.errors import RemoteError, suggest
from workbench.engine.flight.commands import Read
from workbench.engine.flight.transport import Transport
from workbench.engine.jobs import as_job
from workbench.engine.tables.pushdown import DeferredScan, Request
from workbench.engine.tables.source import Scan, Source, normalise_field

# A filter with more values than this is left to the client.
MOST_FILTER_BYTES = 1_000_000
MOST_CONDITIONS = 32


class RemoteTable(Source):
    """What the server has under a name at the moment that it is asked."""

    noun = "remote table"

    def __init__(self, transport: Transport, name: str) -> None:
        self._transport = transport
        self.name = name

    @property
    def schema(self) -> pa.Schema:
        return self._transport.schema(self.name)

    @property
    def names(self) -> Sequence[str]:
        return self.schema.names

    def scan(self, columns: Sequence[str]) -> Scan:
        schema = self.schema
        if missing := set(columns) - set(schema.names):
            hint = suggest(min(missing), schema.names, "columns")
            raise RemoteError(f"`{self.name}` has no column `{min(missing)}`.", hint=hint)
        wanted = pa.schema(normalise_field(schema.field(name)) for name in columns)
        return DeferredScan(wanted, functools.partial(self._fetch, wanted))

    @as_job
    def to_arrow(self) -> pa.Table:
        return self._transport.fetch(Read(self.name))[0]

    def __repr__(self) -> str:
        return f"<Remote table {self.name} at {self._transport.address}>"

    def _fetch(self, schema: pa.Schema, request: Request) -> pa.Table:
        small = [test for test in request.conditions if test.values.nbytes <= MOST_FILTER_BYTES]
        asked = Request(tuple(small[:MOST_CONDITIONS]), request.most_rows)
        table, _ = self._transport.fetch(Read(self.name, tuple(schema.names), asked))
        if pa.schema(map(normalise_field, table.schema)) != schema:
            where = f"`{self.name}` at {self._transport.address}"
            raise RemoteError(f"{where} changed while it was being read.", hint="Ask again.")
        return table
