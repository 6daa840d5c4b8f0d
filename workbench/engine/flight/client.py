"""`wb.connect`: from an address and a token to a connection."""

import functools
import os
from collections.abc import Sequence
from typing import Any

from workbench.engine.errors import RemoteError
from workbench.engine.flight.access import Address, Pem, client_token, read_pem
from workbench.engine.flight.connections import Connection, Shards
from workbench.engine.flight.limits import seconds_in
from workbench.engine.flight.local import InProcess
from workbench.engine.flight.server import Server
from workbench.engine.flight.transport import Grpc


def connect(
    server: str | Server | Sequence[str | Server | Connection],
    *,
    token: str | None = None,
    token_file: str | os.PathLike[str] | None = None,
    certificate: Pem | None = None,
    patience: float = 30,
) -> Any:
    """A `Connection` to an address or to a `Server` of this process, or from a list, `Shards`.

    The token is `token`, the one in `token_file`, or else that in `WORKBENCH_TOKEN`.
    `certificate` is the one to trust for TLS, where the system's own do not cover the server.
    A server that is silent for `patience` seconds, even when asked, counts as down.
    """
    if isinstance(server, (list, tuple)):
        one = functools.partial(
            connect, token=token, token_file=token_file, certificate=certificate, patience=patience
        )
        return Shards([each if isinstance(each, Connection) else one(each) for each in server])
    if isinstance(server, Server):
        return Connection(InProcess(server))
    address = Address.parse(server, tls=certificate is not None)
    if certificate is not None and not address.tls:
        hint = f'Connect to "{address._replace(tls=True)}".'
        raise RemoteError(f"`certificate` is for TLS, which {address} does not use.", hint=hint)
    authority = None if certificate is None else read_pem(certificate, "certificate")
    seconds = seconds_in(patience, "patience")
    return Connection(Grpc(address, client_token(token, token_file), authority, seconds))
