"""The latest alerts, log records, failures or unsent messages, and how many there have been."""

import datetime
import math
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.streams.actions.messages import Batch, Message, messages
from workbench.engine.streams.latest import KEPT, how_many
from workbench.engine.tables.result import Result

type Columns = Mapping[str, Callable[[Message], Any]]

_ORIGIN: Columns = {
    "time": lambda it: datetime.datetime.fromtimestamp(it.batch.time, datetime.UTC),
    "rule": lambda it: it.batch.rule,
}
_TEXT: Columns = {"message": lambda it: it.content.text, "row": lambda it: it.row}
_DESTINATION: Columns = {
    "action": lambda it: it.action.kind,
    "target": lambda it: None if it.action.kind == "log" else it.action.arguments[0].shown,
}
ALERTS: Columns = {
    **_ORIGIN,
    "channel": lambda it: it.action.arguments[0].shown,
    "severity": lambda it: it.content.heading,
    **_TEXT,
}
LOGS: Columns = {**_ORIGIN, **_TEXT}
UNSENT: Columns = {
    **_ORIGIN,
    **_DESTINATION,
    "subject": lambda it: it.content.heading if it.action.kind == "email" else None,
    **_TEXT,
}
FAILURES: Columns = {**_ORIGIN, **_DESTINATION, "error": lambda it: it.batch.error, **_TEXT}


class Journal:
    """Keeps rows rather than text, so that a million of them cost no more than those kept."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._batches: deque[Batch] = deque()
        self._held = 0
        self._lock = threading.Lock()
        self.total = 0

    def add(self, batch: Batch) -> None:
        count, row_count = len(batch), batch.rows.num_rows
        if row_count > KEPT:
            batch = batch.copy_of(row_count - KEPT, row_count)
        with self._lock:
            self.total += count
            self._batches.append(batch)
            self._held += len(batch)
            while self._held - len(self._batches[0]) >= KEPT:
                self._held -= len(self._batches.popleft())

    def read(self, last: int | None = None) -> Result:
        """Only the rows behind the `last` messages are turned into text."""
        wanted = how_many(last, KEPT)
        batches, lacking = [], wanted
        with self._lock:
            for batch in reversed(self._batches):
                if lacking <= 0:
                    break
                rows = math.ceil(lacking / len(batch.actions))
                batches.append(batch.part(max(0, batch.rows.num_rows - rows)))
                lacking -= len(batch)
        latest = messages(batches[::-1], to_show=True)[-wanted:]
        columns = {}
        for name, value_of in self._columns.items():
            type = pa.timestamp("us", "UTC") if name == "time" else pa.large_string()
            columns[name] = pa.array(map(value_of, latest), type)
        return Result(pa.table(columns))
