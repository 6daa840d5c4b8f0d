"""The calls in progress, and how a client that stalls in one is cut off."""

import contextlib
import math
import os
import socket
import time
import weakref
from urllib.parse import unquote

import psutil

from workbench.engine.errors import LimitError
from workbench.engine.flight.limits import MOST_CALLS

# A call that is merely slow ends by itself, with an error that says why.
GRACE_SECONDS = 1.0


class Call:
    """It is in progress for as long as something refers to it, such as a stream that gRPC sends."""

    def __init__(self, peer: str) -> None:
        self.peer = peer
        self.deadline = math.inf

    def allow(self, seconds: float) -> Call:
        self.deadline = time.monotonic() + seconds + GRACE_SECONDS
        return self


class Calls:
    def __init__(self) -> None:
        self._calls = weakref.WeakSet[Call]()

    def __len__(self) -> int:
        return len(self._calls)

    def start(self, peer: str) -> Call:
        if len(self._calls) >= MOST_CALLS:
            message = f"The server is busy with {MOST_CALLS} calls, which is its limit."
            raise LimitError(message, hint="Try again later.")
        call = Call(peer)
        self._calls.add(call)
        return call

    def overdue_peers(self) -> set[str]:
        now = time.monotonic()
        return {call.peer for call in self._calls if call.deadline < now}


def disconnect(port: int, peers: set[str] | None = None) -> None:
    """End this process's connections on `port`: those of `peers`, or all.

    pyarrow gives a server no way to end a call that waits for its client.
    """
    ends = None if peers is None else set(map(_end_of, peers))
    for link in psutil.Process().net_connections("tcp"):
        if link.fd < 0 or not link.raddr or link.laddr.port != port:
            continue
        if ends is None or (link.raddr.ip.removeprefix("::ffff:"), link.raddr.port) in ends:
            with contextlib.suppress(OSError):
                _shut_down(link.fd, port, link.raddr.port)


def _shut_down(descriptor: int, port: int, peer_port: int) -> None:
    copy = os.dup(descriptor)
    try:
        link = socket.socket(fileno=copy)
    except OSError:
        os.close(copy)
        raise
    with link:
        # The number may have gone to another socket since the list was made.
        if link.getsockname()[1] == port and link.getpeername()[1] == peer_port:
            link.shutdown(socket.SHUT_RDWR)


def _end_of(peer: str) -> tuple[str, int]:
    """
    >>> _end_of("ipv4:127.0.0.1:5000"), _end_of("ipv6:%5B::1%5D:5000")
    (('127.0.0.1', 5000), ('::1', 5000))
    """
    host, _, port = unquote(peer).partition(":")[2].rpartition(":")
    return host.strip("[]").partition("%")[0], int(port)
