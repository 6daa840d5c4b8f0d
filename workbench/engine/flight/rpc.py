"""The service as Arrow Flight's calls."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyarrow import flight

from workbench.engine.errors import Cancelled
from workbench.engine.flight import batches, commands
from workbench.engine.flight.access import Address, Token
from workbench.engine.flight.calls import Call, Calls
from workbench.engine.flight.commands import Command, Put, Query, Read
from workbench.engine.flight.failures import Refused, to_flight
from workbench.engine.flight.held import HeldTable
from workbench.engine.flight.reading import Rows
from workbench.engine.flight.service import Service
from workbench.engine.jobs import Job
from workbench.engine.tables.source import Source

DROP = flight.ActionType("drop", "Remove the uploaded table whose name is the body.")
# Sent after the rows of a query that returned values rather than objects.
BARE = b"bare"
UNKNOWN = -1

type Context = flight.ServerCallContext


class _Gate(flight.ServerMiddlewareFactory):
    """gRPC asks it before each call of any kind."""

    def __init__(self, token: Token) -> None:
        self._token = token

    def start_call(self, info: flight.CallInfo, headers: dict[str, list[str]]) -> None:
        given = headers.get("authorization", ())
        if len(given) != 1 or not self._token.is_in(given[0]):
            message = "The call needs the header `authorization: Bearer TOKEN`, with a valid token"
            raise flight.FlightUnauthenticatedError(message)


class _Table(flight.RecordBatchStream):
    """Arrow sends it without Python, and lets go of it, and so of `call`, when that is done."""

    call: Call

    @classmethod
    def sent_by(cls, call: Call, table: pa.Table) -> _Table:
        stream = cls(table)
        stream.call = call
        return stream


def _handler[R](method: Callable[..., R]) -> Callable[..., R]:
    """Counts the call, and lets no traceback reach the client."""

    def handle(self: FlightServer, context: Context, *arguments: Any) -> R:
        try:
            return method(self, context, self.calls.start(context.peer()), *arguments)
        except Exception as error:
            # Nobody hears this once the client has gone, and nothing is wrong that needs a log.
            failure = to_flight(Cancelled("Cancelled.") if context.is_cancelled() else error)
        try:
            raise failure
        finally:
            del failure  # or its traceback would keep it, and the call's arguments, alive

    # For `get_schema`, pyarrow sends even a FlightError with its traceback, which is this frame.
    handle.__code__ = handle.__code__.replace(co_filename="<workbench>")
    return handle


class FlightServer(flight.FlightServerBase):
    def __init__(
        self, service: Service, address: Address, token: Token, tls: tuple[bytes, bytes] | None
    ) -> None:
        self._service = service
        self.calls = Calls()
        self._infos = weakref.WeakKeyDictionary[Source, Any]()
        certificates = None if tls is None else [tls]
        gate = {"token": _Gate(token)}
        super().__init__(str(address), tls_certificates=certificates, middleware=gate)

    @_handler
    def list_flights(self, context: Context, call: Call, criteria: bytes) -> list[Any]:
        with self._service.job(None, context.is_cancelled).running():
            tables = sorted(self._service.published.tables.items())
            return [self._listed(name, table) for name, table in tables]

    @_handler
    def get_flight_info(self, context: Context, call: Call, descriptor: Any) -> Any:
        command = self._described(descriptor)
        rows, _ = self._rows(context, command)
        if isinstance(command, Query):
            command = command._replace(held=self._service.hold(rows))
        return _info(descriptor, command, rows)

    @_handler
    def get_schema(self, context: Context, call: Call, descriptor: Any) -> Any:
        rows, _ = self._rows(context, self._described(descriptor))
        return flight.SchemaResult(batches.wire_schema(rows.schema))

    @_handler
    def do_get(self, context: Context, call: Call, ticket: Any) -> Any:
        command, seconds = self._command(ticket.ticket), self._service.limits.transfer_timeout
        if isinstance(command, Read) and command.is_whole:
            table = self._service.published.find(command.table)
            if isinstance(table, HeldTable):  # a small one would spend a third of its time below
                return _Table.sent_by(call.allow(seconds), table.for_wire)
        rows, job = self._rows(context, command)
        call.allow(seconds)
        if isinstance(rows.parts, list):
            return _Table.sent_by(call, batches.for_wire(rows.parts[0]))
        return flight.GeneratorStream(batches.wire_schema(rows.schema), _sent(rows, job, call))

    @_handler
    def do_exchange(
        self, context: Context, call: Call, descriptor: Any, reader: Any, writer: Any
    ) -> None:
        """The same rows as `do_get`. A client can cancel this call before the first has come."""
        rows, job = self._rows(context, self._described(descriptor))
        call.allow(self._service.limits.transfer_timeout)
        writer.begin(batches.wire_schema(rows.schema))
        for part in rows.within(job):
            writer.write_table(batches.for_wire(part))
        if rows.bare:
            writer.write_metadata(BARE)

    @_handler
    def do_put(
        self, context: Context, call: Call, descriptor: Any, reader: Any, writer: Any
    ) -> None:
        is_path = descriptor.descriptor_type == flight.DescriptorType.PATH
        command = Put(_name_in(descriptor)) if is_path else commands.decode(descriptor.command)
        if not isinstance(command, Put):
            raise Refused("An upload needs a path descriptor with the table's name.")
        call.allow(self._service.limits.transfer_timeout)
        with self._service.job(command, bool).running():
            with _reading_upload():
                schema = reader.schema
            self._service.put(command, schema, _arriving(context, reader, writer), is_local=False)

    @_handler
    def list_actions(self, context: Context, call: Call) -> list[Any]:
        return [DROP]

    @_handler
    def do_action(self, context: Context, call: Call, action: Any) -> None:
        if action.type != DROP.type:
            raise Refused(f"The only action is `{DROP.type}`.")
        self._service.published.drop(action.body.to_pybytes().decode(errors="replace"))

    def _listed(self, name: str, table: Source) -> Any:
        """The entry of a table in memory never changes, and takes longer to make than to send."""
        if (info := self._infos.get(table)) is None:
            path = flight.FlightDescriptor.for_path(name)
            info = _info(path, Read(name), self._service.outline(name, table))
            if isinstance(table, HeldTable):
                self._infos[table] = info
        return info

    def _rows(self, context: Context, command: Command) -> tuple[Rows, Job]:
        job = self._service.job(command, context.is_cancelled)
        with job.running():
            return self._service.rows(command), job

    def _described(self, descriptor: Any) -> Command:
        if descriptor.descriptor_type == flight.DescriptorType.PATH:
            return Read(_name_in(descriptor))
        return self._command(descriptor.command or b"")

    def _command(self, content: bytes) -> Command:
        command = commands.decode(content)
        if not isinstance(command, Query):
            return command
        # One word is never a query, so a misspelt name is answered with the right one.
        is_name = command.text.isidentifier() or command.text in self._service.published.tables
        return Read(command.text) if is_name else command


def _name_in(descriptor: Any) -> str:
    with contextlib.suppress(ValueError):
        (name,) = descriptor.path
        return name.decode()
    raise Refused("A path has one part, which is a table's name in UTF-8.")


def _info(descriptor: Any, command: Command, rows: Rows) -> Any:
    # An endpoint without locations is fetched from the server that named it.
    endpoints = [flight.FlightEndpoint(command.encode(), [])]
    count = UNKNOWN if rows.row_count is None else rows.row_count
    return flight.FlightInfo(batches.wire_schema(rows.schema), descriptor, endpoints, count)


def _sent(rows: Rows, job: Job, call: Call) -> Iterator[pa.Table]:
    """`call` lasts as long as this does."""
    try:
        # pyarrow gives up after 128 empty tables in a row.
        yield from (batches.for_wire(part) for part in rows.within(job) if len(part))
    except Exception as error:
        raise to_flight(error) from None


def _arriving(context: Context, reader: Any, writer: Any) -> Iterator[pa.RecordBatch]:
    with _reading_upload():
        for chunk in reader:
            if chunk.data is not None:
                yield chunk.data
        # A client that died looks like one that has finished, until something is sent to it.
        writer.write(pa.py_buffer(b""))
    if context.is_cancelled():
        raise Refused("The upload was broken off.")


@contextlib.contextmanager
def _reading_upload() -> Iterator[None]:
    try:
        yield
    except OSError, pa.ArrowException:
        raise Refused("The upload was broken off, or is not an Arrow stream.") from None
