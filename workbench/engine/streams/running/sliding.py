"""The operator of `WINDOW SLIDING(size)`. Its saved state is just the events in the window."""

import numpy as np

from workbench.engine.streams.running import machine
from workbench.engine.streams.running import sliding_kernel as kernel
from workbench.engine.streams.running.keys import Keys
from workbench.engine.streams.running.machine import END_OF_TIME, KEYS, NUMBER, TIME
from workbench.engine.streams.running.operator import State
from workbench.engine.streams.running.pools import LIVE
from workbench.engine.streams.running.stateful import StatefulOperator


class SlidingOperator(StatefulOperator):
    kernel = staticmethod(kernel.step_sliding)

    def _prepare(self) -> None:
        plan, feeds, first_word = self.plan, self._feeds, machine.RECORD_WORDS
        assert plan.outline.window is not None
        keys = [(machine.KEY, Keys(plan.keys, feeds))]
        self._assemble(feeds.lower(plan.where), keys, {}, [], first_word=first_word, retracts=True)
        size = plan.outline.window.size * plan.ticks_a_microsecond
        self.settings[kernel.SIZE : kernel.IS_QUIET] = size, self.layout.width, -END_OF_TIME
        state_words = self.layout.bags_word - first_word
        self._add_pool(KEYS, self.layout.width + state_words)
        self._add_pool(kernel.BLOCK, len(self._inputs))
        self._add_pool(kernel.STACK, kernel.STACKED_WORDS + state_words)

    @property
    def open_count(self) -> int:
        return int(self.pools[KEYS].header[LIVE])

    def save(self) -> tuple[np.ndarray, State]:
        earlier, later = (self.pools[at].records[1:, NUMBER] for at in (kernel.STACK, kernel.BLOCK))
        return np.concatenate([earlier[::-1], later]), {}

    def load(self, state: State) -> None:
        events = self.words_of_shelf()[1:]
        self.settings[kernel.IS_QUIET] = True
        self.kernel(self.address, events, int(events[-1, TIME]))
        self.settings[kernel.IS_QUIET] = False
