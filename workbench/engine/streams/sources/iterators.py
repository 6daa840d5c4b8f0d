"""Iterators and async iterators. One side pulls their items, as that may block for any time."""

import asyncio
import contextlib
import threading
from collections import deque
from collections.abc import AsyncIterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from workbench.engine.streams.sources.reader import POLL_SECONDS, Delivery, Part, Reader
from workbench.engine.tables.sources import as_source

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

# More would not be faster, and the first of them would wait longer.
MOST_HELD = 8192
# How often an async iterator that never waits gives way to the rest of its loop.
ITEMS_A_TURN = 256


def is_table(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "to_arrow")


class Tray(Reader):
    """The items that were pulled and not yet read. A list or a table fills it alone."""

    def __init__(self, iterable: Any) -> None:
        self.name = getattr(iterable, "__name__", "iterator").strip("<>")
        self.identity = id(iterable)
        self._iterable = iterable
        self._items: deque[Any] = deque()
        self._most = MOST_HELD
        self._filled, self._emptied = threading.Event(), threading.Event()
        self._is_exhausted = self._is_closed = False
        self._closing = threading.Lock()
        self._failure: BaseException | None = None

    def open(self, stream: Stream, position: Any) -> None:
        self._most = min(self._most, stream.inbox.capacity)
        self._stream = stream

    def _put(self, item: Any) -> bool:
        """Gives whether there is room for more. It copies, as an iterator may reuse its dict."""
        has_room = True
        if type(item) is dict or isinstance(item, Mapping):
            item = dict(item)
        elif isinstance(item, list):
            item, has_room = [dict(it) if isinstance(it, Mapping) else it for it in item], False
        elif is_table(item):
            item, has_room = as_source(item).to_arrow(), False
        with self._closing:
            if self._is_closed:
                self._stream.reject(item, f"It came after the source `{self.name}` had stopped.")
            else:
                self._items.append(item)
        if not self._filled.is_set():
            self._filled.set()
        return has_room and len(self._items) < self._most

    def _finish(self, failure: BaseException | None) -> None:
        self._failure, self._is_exhausted = failure, True
        self._filled.set()

    def read(self) -> Delivery | None:
        if not self._is_exhausted:
            self._filled.wait(POLL_SECONDS)
        self._filled.clear()
        was_exhausted = self._is_exhausted
        delivery = self._take()
        if delivery is None and was_exhausted:
            if self._failure is not None:
                raise self._failure
            self.has_ended = True
        return delivery

    def close(self) -> Delivery | None:
        with self._closing:
            self._is_closed = True
        return self._take()

    def _take(self) -> Delivery | None:
        items = [self._items.popleft() for _ in range(len(self._items))]
        self._emptied.set()
        return self._as_delivery(items) if items else None

    def _as_delivery(self, items: list[Any]) -> Delivery:
        if set(map(type, items)) == {dict}:
            return Delivery([items])
        parts: list[Part] = []
        for item in items:
            if is_table(item):
                parts.append(item)
                continue
            if not parts or not isinstance(parts[-1], list):
                parts.append([])
            parts[-1] += item if isinstance(item, list) else [item]
        return Delivery(parts)


class IteratorReader(Tray):
    """A thread that is inside `next` cannot be stopped. If the iterator is attached again before
    that returns, the thread goes on for the new reader, so the item is not lost.
    """

    def open(self, stream: Stream, position: Any) -> None:
        super().open(stream, position)
        iterator = iter(self._iterable)
        with _handing_over:
            earlier, _pulled_for[id(iterator)] = _pulled_for.get(id(iterator)), self
        if earlier is not None:
            earlier._finish(None)
        else:
            threading.Thread(
                target=_pull, args=(iterator,), name="workbench-iterator", daemon=True
            ).start()

    def _wait_for_room(self) -> None:
        while self._items and not (self._is_closed or self._is_exhausted):
            self._emptied.wait(POLL_SECONDS)
            self._emptied.clear()


_pulled_for: dict[int, IteratorReader] = {}
_handing_over = threading.Lock()


def _pull(iterator: Iterator[Any]) -> None:
    key, failure = id(iterator), None
    try:
        for item in iterator:
            reader = _pulled_for[key]
            if not reader._put(item):
                reader._wait_for_room()
            if reader._is_closed:
                with _handing_over:
                    if _pulled_for[key] is reader:
                        del _pulled_for[key]
                        return
    except BaseException as error:
        failure = error
    with _handing_over:
        _pulled_for.pop(key)._finish(failure)


class AsyncReader(Tray):
    """It runs on the loop that is running when it is attached, or else on one of its own."""

    _iterable: AsyncIterable[Any]

    def open(self, stream: Stream, position: Any) -> None:
        super().open(stream, position)
        try:
            self._loop, self._home = asyncio.get_running_loop(), threading.current_thread()
        except RuntimeError:
            self._loop = asyncio.new_event_loop()
            self._home = threading.Thread(target=self._run_loop, name="workbench-loop", daemon=True)
        self._task = self._loop.create_task(self._pull())
        self._task.add_done_callback(self._note_end)
        if self._home is not threading.current_thread():
            self._home.start()

    @property
    def needs_this_thread(self) -> bool:
        return self._home is threading.current_thread() and not self._is_exhausted

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._task]))

    def _note_end(self, task: asyncio.Task[None]) -> None:
        self._finish(None if task.cancelled() else task.exception())

    async def _pull(self) -> None:
        count = 0
        async for item in self._iterable:
            has_room, pause = self._put(item), 0.001
            while not has_room and self._items:
                await asyncio.sleep(pause)
                pause = min(2 * pause, POLL_SECONDS)
            count += 1
            if count % ITEMS_A_TURN == 0:
                await asyncio.sleep(0)
            if self._is_closed:
                return

    def close(self) -> Delivery | None:
        with contextlib.suppress(RuntimeError):  # the loop has closed already
            self._loop.call_soon_threadsafe(self._task.cancel)
        return super().close()
