"""One request at a time over two named pipes, whatever clients do to them."""

import contextlib
import errno
import logging
import os
import select
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.engine.errors import FileError

LONGEST_REQUEST = 100_000
# Nothing tells a writer that a reader has come, short of blocking until one does.
FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 0.0002, 0.05

log = logging.getLogger(__package__)


def serve(answer: Callable[[str], str], requests: Path | None, replies: Path | None) -> None:
    """Answer until a signal says to stop, then remove the pipes."""
    if not hasattr(os, "mkfifo"):
        raise FileError("This system has no named pipes.")
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        if requests is None or replies is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="workbench-")))
            requests, replies = requests or folder / "stoap-in", replies or folder / "stoap-out"
        if requests.resolve() == replies.resolve():
            raise FileError("Requests and replies need a pipe each.")
        stack.enter_context(_private_pipe(requests))
        stack.enter_context(_private_pipe(replies))
        try:
            server = _Server(requests, replies)
            print(f"Request pipe: {requests}\nReply pipe: {replies}", flush=True)
            while True:
                server.send(_reply(answer, server.receive()).encode())
        except FileNotFoundError as error:
            raise FileError(f"The pipe `{error.filename}` has been removed.") from None


@contextlib.contextmanager
def _private_pipe(path: Path) -> Iterator[None]:
    try:
        if path.is_fifo():  # left behind, and perhaps open to others
            path.unlink()
        os.mkfifo(path, 0o600)
    except OSError as error:
        raise FileError(f"The pipe `{path}` cannot be made: {error.strerror}.") from None
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def _reply(answer: Callable[[str], str], received: bytes) -> str:
    if len(received) >= LONGEST_REQUEST:
        return f"Error: a request must be shorter than {LONGEST_REQUEST} bytes.\n"
    # Any earlier line is from a client that did not wait for its reply.
    request = received.decode(errors="replace").strip().rpartition("\n")[2]
    started = time.perf_counter()
    try:
        reply = answer(request)
    except Exception as error:  # out of memory, say: the next request may be smaller
        log.exception("No answer to %.200r", request)
        return f"Error: {error!r}\n"
    log.debug("Answered %.200r in %.3f s", request, time.perf_counter() - started)
    return reply


class _Server:
    def __init__(self, requests: Path, replies: Path) -> None:
        self._requests, self._replies = requests, replies
        self._incoming = self._listen()
        self._outgoing: int | None = None

    def _listen(self) -> int:
        return os.open(self._requests, os.O_RDONLY | os.O_NONBLOCK)

    def _has_request(self, timeout: float | None) -> bool:
        return bool(select.select([self._incoming], [], [], timeout)[0])

    def receive(self) -> bytes:
        """What a client writes before it closes the pipe, cut off at the longest request."""
        received = b""
        while self._has_request(None):
            with contextlib.suppress(BlockingIOError):
                if not (part := os.read(self._incoming, LONGEST_REQUEST)):
                    break
                received = (received + part)[:LONGEST_REQUEST]
        # A pipe at its end stays readable. The new one opens first, so no writer finds it closed.
        finished, self._incoming = self._incoming, self._listen()
        os.close(finished)
        return received

    def send(self, reply: bytes) -> None:
        """Give the reply to its reader, or drop it when the next request comes first."""
        pause = FIRST_POLL_SECONDS
        while self._outgoing is None:
            self._outgoing = self._connect()
            # Clients write before they read, so a reader after a new request belongs to that.
            if self._has_request(pause if self._outgoing is None else 0):
                log.warning("A client did not read its reply")
                return
            pause = min(pause * 1.5, LAST_POLL_SECONDS)
        outgoing, self._outgoing = self._outgoing, None
        os.set_blocking(outgoing, True)
        try:
            with os.fdopen(outgoing, "wb") as pipe:
                pipe.write(reply)
        except BrokenPipeError:
            log.warning("A client left before the end of its reply")

    def _connect(self) -> int | None:
        try:
            return os.open(self._replies, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:  # which says that nobody is reading
                raise
            return None
