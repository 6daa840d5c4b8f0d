"""Events that wait for the watermark, in a few sorted runs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import LimitError
from workbench.engine.sorting.order import stable_order
from workbench.engine.streams.live.widening import conform
from workbench.engine.streams.running.shelf import should_join

MOST_WAITING = 50_000_000


class Run(NamedTuple):
    ticks: np.ndarray
    table: pa.RecordBatch

    def cut(self, part: slice) -> Run:
        return Run(self.ticks[part], self.table[part])


def _merged(runs: list[Run]) -> Run:
    """The runs' events by time. Those with one time stay in the order of the runs."""
    ticks, table = runs[0]
    if len(runs) > 1:
        ticks = np.concatenate([run.ticks for run in runs])
        table = pa.concat_batches([run.table for run in runs])
    order = stable_order(ticks)
    return Run(ticks, table) if order is None else Run(ticks[order], table.take(order))


class Waiting:
    def __init__(self) -> None:
        self._runs: list[Run] = []
        self.count = 0

    def add(self, ticks: np.ndarray, table: pa.RecordBatch) -> None:
        if self.count + len(ticks) > MOST_WAITING:
            message = f"More than {MOST_WAITING:,} events are waiting for the watermark."
            raise LimitError(message, hint="Give the rule a shorter WATERMARK.")
        self.count += len(ticks)
        runs, size = [Run(ticks, table)], len(ticks)
        while self._runs and should_join(len(self._runs[-1].ticks), size):
            runs.insert(0, self._runs.pop())
            size += len(runs[0].ticks)
        if size:
            self._runs.append(_merged(runs))

    def release(self, watermark: int) -> Run | None:
        """The events up to the watermark, in order."""
        due, left = [], []
        for run in self._runs:
            if run.ticks[0] > watermark:
                left.append(run)
            elif run.ticks[-1] <= watermark:
                due.append(run)
            else:
                end = int(run.ticks.searchsorted(watermark, side="right"))
                due.append(run.cut(slice(end)))
                left.append(run.cut(slice(end, None)))
        self._runs = left
        self.count -= sum(len(run.ticks) for run in due)
        return _merged(due) if due else None

    def conform(self, schema: pa.Schema) -> None:
        self._runs = [Run(ticks, conform(table, schema)) for ticks, table in self._runs]

    def table(self, schema: pa.Schema) -> pa.Table:
        return pa.Table.from_batches([run.table for run in self._runs], schema)
