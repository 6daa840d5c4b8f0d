"""What every kind of source does for the thread that reads it."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream

# The longest that one read waits for events.
POLL_SECONDS = 0.02

type Part = list[Any] | pa.Table
type Rejects = list[tuple[Any, str]]


class Delivery(NamedTuple):
    """Events, and the JSON `position` from which to go on after them.

    `clock` is the event time, in microseconds, before which nothing more will come.
    """

    parts: Sequence[Part] = ()
    rejects: Sequence[tuple[Any, str]] = ()
    position: Any = None
    clock: int | None = None


class Reader:
    """One reading of a source. Two with the same `identity` would give the same events twice."""

    name: str
    identity: Hashable | None = None
    is_live = True
    has_ended = False
    is_caught_up = True
    # What it is waiting for, if that is more than the next event.
    trouble = ""

    def open(self, stream: Stream, position: Any) -> None:
        """Called by `attach`, so that mistakes are raised there. It must not wait for others."""

    def read(self) -> Delivery | None:
        """What has come, after a short wait if need be."""
        raise NotImplementedError

    def resume(self) -> None:
        """A pause is over."""

    def unfinished(self) -> Delivery | None:
        """The stream is being flushed: give a record that was only waiting for its end."""
        return None

    def close(self) -> Delivery | None:
        """Let go of the source, and give what was taken from it and cannot be read again."""
        return None

    def saved(self, position: Any) -> None:
        """A checkpoint has this position. Any thread may say so, also after `close`."""


class Source:
    """Something to give to `Stream.attach`. It reads nothing until then."""

    def __init__(self, reader: type[Reader], *arguments: Any) -> None:
        self._reader, self._arguments = reader, arguments

    def reader(self) -> Reader:
        return self._reader(*self._arguments)

    def __repr__(self) -> str:
        return f"<Source {self.reader().name}>"
