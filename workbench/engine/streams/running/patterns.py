"""The operator of pattern rules."""

import numpy as np

from workbench.engine.columns.kernels import address_of
from workbench.engine.expressions import logic, tree
from workbench.engine.streams.running import machine, saving
from workbench.engine.streams.running import pattern_kernel as kernel
from workbench.engine.streams.running.conditions import Conditions
from workbench.engine.streams.running.keys import Keys
from workbench.engine.streams.running.machine import FIRST, KEYS, RECORDS
from workbench.engine.streams.running.operator import State
from workbench.engine.streams.running.pools import LIVE
from workbench.engine.streams.running.stateful import StatefulOperator

_SHAPES = {"SEQ": kernel.SEQUENCE, "AND": kernel.ALL_OF, "OR": kernel.ANY_OF}


class PatternOperator(StatefulOperator):
    kernel = staticmethod(kernel.step_patterns)

    def _prepare(self) -> None:
        plan, feeds, pattern = self.plan, self._feeds, self.plan.outline.pattern
        assert pattern is not None
        self._conditions = conditions = Conditions(plan, pattern, self.texts)
        keys = [(machine.KEY, Keys(plan.keys, feeds))]
        shared = conditions.shared_value()
        if shared is not None:
            keys.append((machine.LANE, Keys([*plan.keys, shared], feeds)))
        self._lane = keys[-1][0]
        matters = tree.TRUE if pattern.strict else logic.any_of(conditions.own)
        self._assemble(
            feeds.lower(logic.all_of([plan.where, matters])),
            keys,
            {machine.FITS: conditions.fits(feeds)},
            conditions.sources,
            first_word=kernel.ATTEMPT_WORDS,
            emits_once=True,
        )
        self._steps = conditions.table(self.layout, self.word_of)
        positive = [at for at, step in enumerate(pattern.steps) if not step.negated]
        self.settings[kernel.SHAPE : kernel.LANE_WORD + 1] = (
            _SHAPES[pattern.kind],
            address_of(self._steps),
            positive[-1] if pattern.kind == "SEQ" else (1 << len(positive)) - 1,
            (plan.outline.within or 0) * plan.ticks_a_microsecond,
            pattern.strict,
            pattern.overlapping,
            pattern.is_absence,
            self._lane,
        )
        self._add_pool(KEYS, kernel.KEY_WORDS)
        self._add_pool(RECORDS, self.layout.width)

    @property
    def open_count(self) -> int:
        return int(self.pools[RECORDS].header[LIVE])

    def _open_attempts(self) -> np.ndarray:
        records = self.pools[RECORDS].records
        dropped = self.pools[KEYS].records[records[:, kernel.OWN_KEY], kernel.DROPPED]
        live = np.flatnonzero(records[:, FIRST] > dropped)
        return live[np.argsort(records[live, FIRST])]

    def beginnings(self) -> np.ndarray:
        return self.pools[RECORDS].records[self._open_attempts(), FIRST]

    def save(self) -> tuple[np.ndarray, State]:
        records, live = self.pools[RECORDS].records, self._open_attempts()
        attempts = saving.save_records(self, records[live]) | {"taken": records[live, kernel.TAKEN]}
        state = {"attempts": attempts} | saving.save_bags(self, RECORDS, live)
        return saving.renumber(state, self.shelf.count)

    def load(self, state: State) -> None:
        events, pool = self.words_of_shelf(), self.pools[RECORDS]
        records = saving.load_records(self, state["attempts"], pool.width, events)
        firsts = events[records[:, FIRST]]
        records[:, kernel.TAKEN] = state["attempts"]["taken"]
        records[:, kernel.OWN_KEY] = firsts[:, machine.KEY]
        records[:, kernel.OWN_LANE] = lanes = firsts[:, self._lane]
        records[:, kernel.SIBLING], preceding = saving.chains(lanes)
        indices = np.arange(1, len(records) + 1)
        pool.fill(records)
        pool.link(indices)
        saving.load_bags(self, state, RECORDS, indices, events)

        by_lane = self.pools[KEYS].records
        by_lane[lanes, kernel.WANTED] = -1
        for end, link in ((kernel.HEAD, preceding), (kernel.TAIL, records[:, kernel.SIBLING])):
            by_lane[lanes[link == 0], end] = indices[link == 0]
