"""The operator of window rules, and of aggregates over all events so far."""

from collections.abc import Sequence

import numpy as np

from workbench.engine.columns.kernels import address_of
from workbench.engine.sorting.order import stable_order
from workbench.engine.streams.running import machine, saving
from workbench.engine.streams.running import window_kernel as kernel
from workbench.engine.streams.running.keys import Keys
from workbench.engine.streams.running.machine import END_OF_TIME, FIRST, KEYS, LAST, QUEUES, RECORDS
from workbench.engine.streams.running.operator import State
from workbench.engine.streams.running.output import Emitted
from workbench.engine.streams.running.pools import LIVE, NEXT, PREVIOUS
from workbench.engine.streams.running.stateful import StatefulOperator

_SHAPES = {
    "fixed": kernel.FIXED,
    "session": kernel.SESSION,
    "count": kernel.COUNTED,
}


class WindowOperator(StatefulOperator):
    kernel = staticmethod(kernel.step_windows)

    def _prepare(self) -> None:
        kind, size, slide = self.plan.outline.window or ("", 0, 0)
        self._shape = shape = _SHAPES.get(kind, kernel.RUNNING)
        self._overlaps = size != slide if shape == kernel.COUNTED else size > slide
        self._owners = np.empty(kernel.BLOCK_EVENTS, np.int64)
        scale = 1 if shape == kernel.COUNTED else self.plan.ticks_a_microsecond
        own = shape, size * scale, slide * scale, self._overlaps, -END_OF_TIME
        self.settings[kernel.SHAPE : kernel.OWNERS + 1] = *own, address_of(self._owners)
        self._assemble(
            self._feeds.lower(self.plan.where),
            [(machine.KEY, Keys(self.plan.keys, self._feeds))],
            {},
            [],
            first_word=machine.RECORD_WORDS,
            retracts=self._overlaps,
            emits_once=not self._overlaps and shape != kernel.RUNNING,
        )
        self._add_pool(KEYS, self.layout.width)
        self._add_pool(QUEUES, self.layout.bags_word)
        self._add_pool(RECORDS, self.layout.bags_word)

    @property
    def open_count(self) -> int:
        return int(self.pools[KEYS].header[LIVE])

    def beginnings(self) -> np.ndarray:
        firsts = self.pools[KEYS].records[:, FIRST]
        return np.sort(firsts[firsts != 0]) if self._shape == kernel.SESSION else firsts[:0]

    def _pools_by_key(self) -> Sequence[int]:
        return (KEYS, QUEUES) if self._overlaps else (KEYS,)

    def _in_order(self, emitted: Emitted) -> Emitted:
        """The kernel gives rows by their end, but those with one end not always by first event."""
        if not (self._shape == kernel.SESSION or (self._shape == kernel.FIXED and self._overlaps)):
            return emitted
        ends = emitted.rows[:, machine.ROW_END]
        rounds = np.cumsum(np.diff(ends, prepend=ends[0]) != 0)
        order = stable_order(rounds * (self.shelf.count + 1) + emitted.rows[:, machine.ROW_FIRST])
        return emitted if order is None else emitted.take(order)

    def save(self) -> tuple[np.ndarray, State]:
        records = self.pools[KEYS].records
        keys = np.flatnonzero(records[:, LAST])
        by_age = FIRST if self._shape == kernel.FIXED and not self._overlaps else LAST
        keys = keys[np.argsort(records[keys, by_age])]
        state = {"keys": saving.save_records(self, records[keys])}
        state |= saving.save_bags(self, KEYS, keys)
        state["clock"] = {"deadline": self.settings[[kernel.DEADLINE]]}
        if self._overlaps:
            panes, queues = self.pools[RECORDS].records, self.pools[QUEUES].records[keys]
            live = panes[panes[:, LAST] != 0]
            state["panes"] = saving.save_records(self, live[np.argsort(live[:, FIRST])])
            queues[:, FIRST], queues[:, kernel.BACK] = panes[queues[:, kernel.BACK], FIRST], 0
            state["queues"] = saving.save_records(self, queues)
        return saving.renumber(state, self.shelf.count)

    def load(self, state: State) -> None:
        events, pool = self.words_of_shelf(), self.pools[KEYS]
        records = saving.load_records(self, state["keys"], pool.width, events)
        keys = events[records[:, LAST], machine.KEY]
        pool.records[keys], pool.header[LIVE] = records, len(keys)
        pool.link(keys)
        saving.load_bags(self, state, KEYS, keys, events)
        self.settings[kernel.DEADLINE] = state["clock"]["deadline"][0]
        if self._overlaps:
            self._load_queues(state, keys, events)

    def _load_queues(self, state: State, keys: np.ndarray, events: np.ndarray) -> None:
        width = self.layout.bags_word
        panes = saving.load_records(self, state["panes"], width, events)
        owners = events[panes[:, LAST], machine.KEY]
        panes[:, NEXT], panes[:, PREVIOUS] = saving.chains(owners)
        self.pools[RECORDS].fill(panes)

        queues = saving.load_records(self, state["queues"], width, events)
        firsts = np.concatenate([[0], panes[:, FIRST]])
        queues[:, kernel.BACK], queues[:, FIRST] = np.searchsorted(firsts, queues[:, FIRST]), 0
        records = self.pools[QUEUES].records
        records[keys] = queues
        for end, link in ((kernel.HEAD, PREVIOUS), (kernel.TAIL, NEXT)):
            outermost = np.flatnonzero(panes[:, link] == 0)
            records[owners[outermost], end] = outermost + 1
