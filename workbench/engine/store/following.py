"""A stored table's changes, read by a stream as they are committed."""

import time
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench.engine.errors import StoreError
from workbench.engine.store import events
from workbench.engine.store.table import StoredTable
from workbench.engine.streams.running.operator import BATCH_ROWS
from workbench.engine.streams.sources.reader import POLL_SECONDS, Delivery, Reader

if TYPE_CHECKING:
    from workbench.engine.streams.live.stream import Stream


class ChangeReader(Reader):
    """Its position is a version, when that was committed, and how many of its events are read."""

    is_caught_up = False

    def __init__(self, table: StoredTable, since: int) -> None:
        self.name = table.name
        self.identity = ("stored table", table.log.folder)
        self._table = table
        self._version = since
        self._events = pa.table({})
        self._done = 0

    def open(self, stream: Stream, position: Any) -> None:
        self._most = min(BATCH_ROWS, stream.inbox.capacity)
        if self._is_in_this_table(position):
            self._load(position["version"])
            self._done = position["events"]
        self._position = self._place() if self._version >= 0 else None

    def read(self) -> Delivery | None:
        if self._done >= len(self._events):
            if self._position and not self._is_in_this_table(self._position):
                raise StoreError(f"The table `{self.name}` was dropped while it was followed.")
            if self._version == self._table.version_number:
                self.is_caught_up = True
                time.sleep(POLL_SECONDS)
                return None
            self.is_caught_up = False
            self._load(self._version + 1)
        part = self._events[self._done : self._done + self._most]
        self._done += len(part)
        self._position = self._place()
        return Delivery([part] if len(part) else [], position=self._position)

    def _load(self, version: int) -> None:
        self._events = events.of_version(self._table.log, version, schema_of=version)
        self._version, self._done = version, 0

    def _place(self) -> dict[str, int]:
        committed = self._table.log.milliseconds(self._version)
        return {"version": self._version, "committed": committed, "events": self._done}

    def _is_in_this_table(self, position: Any) -> bool:
        return (
            isinstance(position, dict)
            and "committed" in position
            and position["version"] <= self._table.version_number
            and position["committed"] == self._table.log.milliseconds(position["version"])
        )
