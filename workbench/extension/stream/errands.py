"""Calls that need a stream's lock, made so that neither the caller nor the stream has to wait."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from workbench.engine.streams.live.inbox import Inbox, Task

# How long a look waits for a pushing thread to pick it up.
RIDE_SECONDS = 0.02


def aside[T](work: Callable[[], T]) -> Future[T]:
    """On a thread of its own, which a stuck subscriber may hold up for good."""
    future: Future[T] = Future()
    threading.Thread(
        target=_settle, args=(future, work), name="workbench-look", daemon=True
    ).start()
    return future


def between_batches[T](inbox: Inbox, look: Callable[[], T]) -> Future[T]:
    """By the thread that is pushing, if there is one.

    Any other would hold the stream up while it waited for Python's lock after each call to Arrow.
    """
    future: Future[T] = Future()
    is_done = threading.Event()
    future.add_done_callback(lambda _: is_done.set())

    def ask() -> None:
        with inbox.gate:
            inbox.add(Task(0, lambda: _settle(future, look)))
        if not is_done.wait(RIDE_SECONDS if inbox.size else 0):
            with inbox.settled():
                pass

    aside(ask)
    return future


def _settle[T](future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
