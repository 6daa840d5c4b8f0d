"""A workspace's tables, published over Arrow Flight."""

import importlib
import os
import re
import threading
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Literal, Self

import pyarrow as pa

from workbench.engine.aql.execution import OFFLOAD_MODULE
from workbench.engine.errors import RemoteError, count_of, suggest
from workbench.engine.flight import calls
from workbench.engine.flight.access import Address, Pem, read_pem, server_token
from workbench.engine.flight.limits import Limits, Size, bytes_in, seconds_in
from workbench.engine.flight.rpc import FlightServer
from workbench.engine.flight.service import Service
from workbench.engine.jobs import as_job
from workbench.engine.tables.source import Source
from workbench.engine.workspace import Workspace

WATCH_SECONDS = 0.25

_open_servers: set[Server] = set()


class Server:
    """Made by `workspace.serve`. It answers on threads of its own until it is closed.

    - `host`, `port`: port 0 takes a free one. Any host but loopback needs `certificate` and `key`.
    - `token`, `token_file`: by default a token is generated. A file that is missing gets it.
    - `uploads`: clients may put "new" tables, also "replace" published ones, or "none".
    - `timeout`, `transfer_timeout`: the seconds for a query, and for an upload or a download.
    - `queries`: how many run at once. Others wait.
    - `result_limit`, `upload_limit`, `storage_limit`: the size of a result, of an upload, and of
      all uploads together. The last is half of the workspace's memory limit unless given.
    """

    def __init__(
        self,
        workspace: Workspace,
        tables: Mapping[str, Any] | Iterable[str] | None = None,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        token: str | None = None,
        token_file: str | os.PathLike[str] | None = None,
        certificate: Pem | None = None,
        key: Pem | None = None,
        uploads: Literal["new", "replace", "none"] = "new",
        timeout: float = 300,
        transfer_timeout: float = 3600,
        queries: int = 8,
        result_limit: Size = "4GB",
        upload_limit: Size = "2GB",
        storage_limit: Size | None = None,
    ) -> None:
        tls = _tls(certificate, key)
        address = _address(host, port, tls is not None)
        if type(queries) is not int or queries < 1:
            raise RemoteError(f"`queries` must be a whole number from 1, not {queries!r:.40}.")
        storage = workspace.memory_limit // 2 if storage_limit is None else storage_limit
        limits = Limits(
            seconds_in(timeout, "timeout"),
            seconds_in(transfer_timeout, "transfer_timeout"),
            queries,
            bytes_in(result_limit, "result_limit"),
            bytes_in(upload_limit, "upload_limit"),
            bytes_in(storage, "storage_limit"),
        )
        self.service = Service(workspace, limits, uploads)
        for name, table in _chosen(workspace, tables).items():
            self.publish(name, table)
        self.token = server_token(token, token_file)
        # A server lives long enough for the kernels to pay off even on small tables.
        as_job(importlib.import_module)(OFFLOAD_MODULE)
        try:
            self._flight = FlightServer(self.service, address, self.token, tls)
        except pa.ArrowException, OSError:
            hint = "The port may be in use, or the certificate may not go with the key."
            raise RemoteError(f"The server cannot listen at {address}.", hint=hint) from None
        self.port: int = self._flight.port
        self.address = str(address._replace(port=self.port))
        self._closing = threading.Event()
        threading.Thread(target=self._watch, name="workbench-server", daemon=True).start()
        _open_servers.add(self)

    @property
    def tables(self) -> Mapping[str, Source]:
        """What clients can see now, uploads included."""
        return MappingProxyType(self.service.published.tables)

    def publish(self, name: str, table: Any) -> None:
        """Add a source, or replace the one with that name. A frame is taken as it is now."""
        self.service.published.publish(name, table)

    def withdraw(self, name: str) -> None:
        self.service.published.withdraw(name)

    def wait(self) -> None:
        """Block until the server is closed or the program is interrupted."""
        while not self._closing.wait(WATCH_SECONDS):
            pass  # a signal that another thread receives is only heard on waking

    def close(self) -> None:
        """Cancel the queries in progress, and free the port."""
        if self._closing.is_set():
            return
        self._closing.set()
        _open_servers.discard(self)
        self.service.is_closed = True
        self.service.release_held()
        # gRPC waits for every call to end, which one with a stalled client never does.
        stopped = threading.Event()
        threading.Thread(target=self._end_stalled_calls, args=[stopped], daemon=True).start()
        try:
            self._flight.__exit__(None, None, None)
        finally:
            stopped.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self.service.is_closed else count_of(len(self.tables), "table")
        return f"<Server at {self.address}: {state}>"

    def _watch(self) -> None:
        while not self._closing.wait(WATCH_SECONDS):
            self.service.release_held()
            if peers := self._flight.calls.overdue_peers():
                calls.disconnect(self.port, peers)

    def _end_stalled_calls(self, stopped: threading.Event) -> None:
        while not stopped.wait(WATCH_SECONDS):
            calls.disconnect(self.port)


def _close_all() -> None:
    for server in list(_open_servers):
        server.close()


# `atexit` is too late: by then Python has waited for the threads that run the clients' queries.
threading._register_atexit(_close_all)  # type: ignore[attr-defined]


def _chosen(workspace: Workspace, tables: Any) -> Mapping[str, Any]:
    if tables is None:
        return dict(workspace.tables)
    if isinstance(tables, Mapping):
        return tables
    names = [tables] if isinstance(tables, str) else tables
    if not isinstance(names, (list, tuple, set)) or not all(isinstance(it, str) for it in names):
        hint = 'Write `{"sales": sales}`, or name tables of the workspace: `["sales"]`.'
        raise RemoteError("`tables` must be a dict of tables or a list of names.", hint=hint)
    for name in names:
        if name not in workspace.tables:
            hint = suggest(name, workspace.tables, "tables") or f'Write `{{"{name}": table}}`.'
            raise RemoteError(f"The workspace has no table named `{name}`.", hint=hint)
    return {name: workspace.tables[name] for name in names}


def _tls(certificate: Pem | None, key: Pem | None) -> tuple[bytes, bytes] | None:
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise RemoteError("TLS needs both `certificate` and `key`.")
    return read_pem(certificate, "certificate"), read_pem(key, "key")


def _address(host: str, port: int, tls: bool) -> Address:
    if type(port) is not int or not 0 <= port < 2**16:
        raise RemoteError(f"`port` must be from 0 to 65535, not {port!r:.40}.")
    if not isinstance(host, str) or not re.fullmatch(r"[\w.-]+|[0-9a-fA-F:.]+", host, re.ASCII):
        raise RemoteError(f"`host` must be a name or an IP address, not {host!r:.60}.")
    address = Address("127.0.0.1" if host.lower() == "localhost" else host, port, tls)
    if not tls and not address.is_loopback:
        raise RemoteError(
            f"Serving on `{host}` needs TLS, as other machines could read the token and the rows.",
            hint="Give `certificate` and `key`, or leave `host` out to serve this machine alone.",
        )
    return address
