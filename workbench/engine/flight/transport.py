"""A client's way to a server, over gRPC."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
from pyarrow import flight

from workbench.engine.columns import threads
from workbench.engine.errors import RemoteError
from workbench.engine.flight import batches
from workbench.engine.flight.access import Address, Token
from workbench.engine.flight.commands import Command, Put, Read
from workbench.engine.flight.failures import from_flight
from workbench.engine.flight.rpc import BARE, DROP
from workbench.engine.flight.validation import validate
from workbench.engine.jobs import current_job
from workbench.engine.tables import spill

# While a call is under way, the server is asked this often whether it is still there.
PROBE_SECONDS = 2


class Listed(NamedTuple):
    name: str
    schema: pa.Schema
    row_count: int | None


class Transport(Protocol):
    """Its methods run inside the caller's job. `fetch` also says whether the rows are bare."""

    address: str

    def listing(self) -> list[Listed]: ...
    def schema(self, name: str) -> pa.Schema: ...
    def fetch(self, command: Command) -> tuple[pa.Table, bool]: ...
    def put(self, name: str, table: pa.Table) -> None: ...
    def drop(self, name: str) -> None: ...
    def close(self) -> None: ...


class Grpc:
    """A server that says nothing for `patience` seconds, even when asked, counts as down."""

    def __init__(
        self, address: Address, token: Token, authority: bytes | None, patience: float
    ) -> None:
        if not address.tls and not address.is_loopback:
            raise RemoteError(
                f"The token would go to {address} in the clear, so nothing was sent.",
                hint=f'Serve with TLS, and connect to "{address._replace(tls=True)}".',
            )
        self.address = str(address)
        self._token = token
        self._patience = patience
        settings = [
            # A proxy from the environment could be another machine.
            ("grpc.enable_http_proxy", int(not address.is_loopback)),
            # Or a server that is back would be taken for down, for up to two minutes.
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        with self._errors():
            self._open: Any = flight.connect(
                self.address, tls_root_certs=authority, generic_options=settings
            )

    @property
    def _client(self) -> Any:
        if (client := self._open) is None:
            raise RemoteError(f"The connection to {self.address} is closed.")
        return client

    def listing(self) -> list[Listed]:
        infos = self._wait(lambda: list(self._client.list_flights(options=self._options())))
        return [
            Listed(info.descriptor.path[0].decode(), info.schema, _known(info.total_records))
            for info in infos
        ]

    def schema(self, name: str) -> pa.Schema:
        descriptor = flight.FlightDescriptor.for_command(Read(name).encode())
        # pyarrow's `get_schema` drops the details of an error.
        return self._wait(lambda: self._client.get_flight_info(descriptor, self._options()).schema)

    def fetch(self, command: Command) -> tuple[pa.Table, bool]:
        """By `do_exchange`, as `do_get` gives nothing to cancel until the query has run."""
        descriptor = flight.FlightDescriptor.for_command(command.encode())
        notes: list[bytes | None] = []
        readers: list[Any] = []
        given_up = threading.Event()

        def arriving(reader: Any) -> Iterator[pa.RecordBatch]:
            for batch, note in reader:
                notes.append(note and note.to_pybytes())
                if batch is not None:
                    validate(batch)
                    yield batch

        def receive() -> pa.Table:
            client = self._client  # which must outlive its streams
            writer, reader = client.do_exchange(descriptor, self._options())
            readers.append(reader)
            try:
                if given_up.is_set():
                    reader.cancel()
                table = spill.collect(reader.schema, arriving(reader))
            except BaseException:
                reader.cancel()
                with contextlib.suppress(pa.ArrowException, OSError):
                    writer.close()
                raise
            writer.close()
            return table

        try:
            return self._wait(receive), BARE in notes
        except BaseException:
            given_up.set()
            for reader in readers:
                reader.cancel()
            raise

    def put(self, name: str, table: pa.Table) -> None:
        descriptor = flight.FlightDescriptor.for_command(Put(name, len(table)).encode())
        table, given_up = batches.for_wire(table), threading.Event()

        def send() -> None:
            client = self._client
            writer, _ = client.do_put(descriptor, table.schema, self._options())
            with writer:
                for batch in table.to_batches():
                    if not given_up.is_set():
                        writer.write_batch(batch)

        try:
            self._wait(send)
        finally:
            given_up.set()

    def drop(self, name: str) -> None:
        action = flight.Action(DROP.type, name.encode(errors="replace"))
        self._wait(lambda: list(self._client.do_action(action, self._options())))

    def close(self) -> None:
        """pyarrow's own `close` would free the client under a call that is still running."""
        self._open = None

    def _wait[T](self, call: Callable[[], T]) -> T:
        """The call runs on another thread, so that this one hears interrupts and time-outs."""
        job, running = current_job(), threads.start(call)
        probe: futures.Future[Any] | None = None
        heard = time.monotonic()
        with self._errors():
            while not futures.wait([running], threads.POLL_SECONDS).done:
                job.report(f"Waiting for {self.address}")
                if probe is None and time.monotonic() - heard > min(PROBE_SECONDS, self._patience):
                    probe = threads.start(self._probe)
                elif probe is not None and probe.done():
                    probe.result()
                    probe, heard = None, time.monotonic()
            return running.result()

    def _probe(self) -> None:
        with contextlib.suppress(flight.FlightServerError):  # which is an answer too
            self._client.list_actions(self._options(self._patience))

    def _options(self, timeout: float | None = None) -> Any:
        reading = pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.DataTypeSpecific)
        return flight.FlightCallOptions(timeout, headers=[self._token.header], read_options=reading)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise from_flight(error, self.address) from None


def _known(count: int) -> int | None:
    return None if count < 0 else count
