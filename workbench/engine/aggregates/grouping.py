"""Filter, group and aggregate a table on the kernels."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates import states
from workbench.engine.aggregates.functions import Measure
from workbench.engine.aggregates.holistic import Membership, Runs
from workbench.engine.aggregates.inputs import Inputs
from workbench.engine.aggregates.keys import FEW_SLOTS, Slots, make_key, make_slots, regroup
from workbench.engine.aggregates.measures import Groups, Layout, known_rows
from workbench.engine.aggregates.passes import Pass, Update
from workbench.engine.columns import threads
from workbench.engine.columns.kernels import address_of
from workbench.engine.expressions import comparisons, logic, tree
from workbench.engine.expressions.interpreter import BLOCK_ROWS
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Expr
from workbench.engine.jobs import current_job

STAGE = "Grouping"
MOST_ROWS = 2**31 - 1
# Few groups get several copies of their states a thread, while all fit in the fastest cache.
LANES = 4
FAST_CACHE_BYTES = 16 << 10
# What all copies of the states may take, for each row of the table.
STATE_BYTES_A_ROW = 3
SMALL_STATES_BYTES = 4 << 20
# With fewer slots the writes stay near each other, and with more the batches would not.
BATCHED_SLOTS = range(500, 30_000)

_IN_PLACE = np.empty(0, np.int32)


@dataclass(frozen=True)
class Request:
    """`sets` has the positions of the keys of each grouping set."""

    condition: Expr
    keys: Sequence[Expr]
    measures: Sequence[Measure]
    sets: Sequence[tuple[int, ...]]


class Grouping:
    """Making one encodes the keys, or raises Unsupported. `run` then reads the rows."""

    def __init__(self, inputs: Inputs, request: Request) -> None:
        if inputs.rows > MOST_ROWS:
            raise Unsupported
        self._inputs = inputs
        self._sets = request.sets
        self._condition = condition = inputs.numeric(request.condition)
        self._keys = [make_key(inputs, key, condition) for key in request.keys]
        self._key_types = [key.type for key in request.keys]
        possible = math.prod(key.size for key in self._keys)
        self._layout = Layout(inputs, condition, min(possible, inputs.rows))
        self._finishers = [self._layout.add(measure) for measure in request.measures]

        self._budget = max(SMALL_STATES_BYTES, STATE_BYTES_A_ROW * inputs.rows)
        affordable = self._budget // (8 * self._layout.width)
        most = max(
            min(affordable, 4 * inputs.rows),
            FEW_SLOTS,
            *(key.size for key in self._keys if key.is_dense),
        )
        self._slots: Slots = make_slots(inputs, self._keys, condition, most)
        kept_bytes = 8 * inputs.rows * len(self._layout.kept)
        if 8 * self._layout.width * self._slots.size + kept_bytes > current_job().memory_limit / 2:
            raise Unsupported  # DuckDB can spill

    def run(self) -> list[list[pa.Array]]:
        """For each grouping set, its keys and then its measures, sorted by the keys."""
        partial = self._accumulate()
        runs = self._keep_values(partial)
        merged = partial[0]
        for other in partial[1:]:
            self._merge(other, merged, _IN_PLACE)
        present = np.flatnonzero(merged[:, 0])
        self.rows_kept = int(merged[:, 0].sum())
        finest = merged if len(present) == len(merged) else merged[present]
        runs = {
            key: Runs(values, np.append(starts[present], starts[-1]))
            for key, (values, starts) in runs.items()
        }
        with np.errstate(all="ignore"):  # NaN becomes null
            if len(self._sets) == 1 and self._keys and len(self._sets[0]) == len(self._keys):
                return [self._finish_finest(finest, present, runs)]
            return self._roll_up(finest, self._slots.split(present), runs)

    def _merge(self, sources: np.ndarray, targets: np.ndarray, into: np.ndarray) -> None:
        if states.merge(self._layout.table(), sources, targets, into):
            raise Unsupported  # DuckDB has wider integers

    def _accumulate(self) -> np.ndarray:
        """Copies of the states, which add up to the whole."""
        rows, size, width = self._inputs.rows, self._slots.size, self._layout.width
        state_bytes = 8 * size * width
        stretches = threads.split(rows)
        self._shared = state_bytes * len(stretches) > 2 * self._budget
        if self._shared:
            self._stretches, self._lanes = [range(rows)] * len(stretches), 1
        else:
            self._stretches = stretches
            self._lanes = LANES if state_bytes * LANES <= FAST_CACHE_BYTES else 1
        copies = 1 if self._shared else len(stretches) * self._lanes
        # Padded, so that two threads never write to one cache line.
        partial = np.zeros((copies, size + 16 // width + 1, width), np.int64)
        self._pass_over_rows(self._layout.updates(), partial, self._lanes)
        return partial

    def _pass_over_rows(self, updates: Sequence[Update], targets: np.ndarray, lanes: int) -> None:
        parts = len(self._stretches)
        conditions = (
            [self._owned_by(part, parts) for part in range(parts)]
            if self._shared
            else [self._condition]
        )
        columns, rows = self._inputs.columns, self._inputs.rows
        passes = [
            Pass(columns, rows, condition, self._slots.slot, updates) for condition in conditions
        ]
        offsets = np.arange(BLOCK_ROWS) % lanes * targets.strides[0]

        def work(part: int, start: int, stop: int) -> None:
            scan, copy = (passes[part], 0) if self._shared else (passes[0], part * lanes)
            scan.run(part, start, stop, targets[copy], offsets)

        threads.run_morsels(STAGE, self._stretches, work)

    def _owned_by(self, part: int, parts: int) -> Expr:
        """Where one copy of the states must do, each thread reads all rows for its own slots."""
        low, high = (tree.integer(self._slots.size * edge // parts) for edge in (part, part + 1))
        slot = self._slots.slot
        bounds = [comparisons.compare(">=", slot, low), comparisons.compare("<", slot, high)]
        return logic.all_of(bounds if self._condition == tree.TRUE else [self._condition, *bounds])

    def _keep_values(self, partial: np.ndarray) -> dict[Expr, Runs]:
        """A second pass, which writes each value to the place that the counts leave for it."""
        if not self._layout.kept:
            return {}
        copies, slots = len(partial) // self._lanes, partial.shape[1]
        in_batches = slots in BATCHED_SLOTS
        kind, words = (
            (states.APPEND_IN_BATCHES, 2 + states.BATCH) if in_batches else (states.APPEND, 1)
        )
        cursors = np.zeros((copies, slots, 1 + words * len(self._layout.kept)), np.int64)
        runs, updates = {}, []
        for at, (value, null_tally) in enumerate(self._layout.kept.items()):
            counts = known_rows(partial, null_tally).reshape(copies, self._lanes, -1).sum(axis=1)
            starts = np.concatenate([[0], np.cumsum(counts.sum(axis=0))])
            runs[value] = Runs(np.empty(starts[-1], np.int64), starts)
            places = starts[:-1] + np.cumsum(counts, axis=0) - counts
            updates.append(Update(kind, 1 + at * words, (value,)))
            cursors[:, :, updates[-1].word] = address_of(runs[value].values) + 8 * places
        self._pass_over_rows(updates, cursors, 1)
        for _, word, (value,) in updates if in_batches else ():
            _write_last_batches(
                cursors[:, :, word : word + words].reshape(-1, words), runs[value].values
            )
        return runs

    def _finish_finest(
        self, finest: np.ndarray, slots: np.ndarray, runs: dict[Expr, Runs]
    ) -> list[pa.Array]:
        groups = Groups(finest, runs, functools.cache(lambda: Membership.each_alone(len(finest))))
        pieces: dict[int, list[pa.Array]] = {}

        def decode(part: int, start: int, stop: int) -> None:
            key_codes = self._slots.split(slots[start:stop])
            pieces[start] = [key.values(at) for key, at in zip(self._keys, key_codes, strict=True)]

        threads.run_morsels("Writing the groups", threads.split(len(slots)), decode)
        keys = zip(*(pieces[start] for start in sorted(pieces)), strict=True)
        return [*map(pa.chunked_array, keys), *(finish(groups) for finish in self._finishers)]

    def _roll_up(
        self, finest: np.ndarray, key_codes: list[np.ndarray], runs: dict[Expr, Runs]
    ) -> list[list[pa.Array]]:
        """Each set is merged from the smallest finished set that has all its keys."""
        everything = _Level(
            tuple(range(len(self._keys))), finest, key_codes, lambda: np.arange(len(finest))
        )
        levels = {everything.kept: everything} if self._keys else {}
        for kept in sorted(set(self._sets) - levels.keys(), key=len, reverse=True):
            current_job().report("Rolling up", len(levels) / (len(self._sets) + 1))
            finer = (level for level in levels.values() if set(kept) <= set(level.kept))
            levels[kept] = self._coarsen(
                min(finer, key=lambda level: len(level.states), default=everything), kept
            )
        return [self._finish(levels[kept], runs) for kept in self._sets]

    def _coarsen(self, finer: _Level, kept: tuple[int, ...]) -> _Level:
        key_codes = [finer.key_codes[finer.kept.index(at)] for at in kept]
        parents, count = regroup(key_codes, [self._keys[at].size for at in kept], len(finer.states))
        merged = np.zeros((count if kept else 1, self._layout.width), np.int64)
        self._merge(finer.states, merged, parents)
        example = np.empty(count, np.int64)
        example[parents] = np.arange(len(parents))
        return _Level(
            kept, merged, [codes[example] for codes in key_codes], lambda: parents[finer.parents()]
        )

    def _finish(self, level: _Level, runs: dict[Expr, Runs]) -> list[pa.Array]:
        count = len(level.states)
        keys = [pa.nulls(count, type) for type in self._key_types]
        for at, codes in zip(level.kept, level.key_codes, strict=True):
            keys[at] = self._keys[at].values(codes)
        groups = Groups(
            level.states, runs, functools.cache(lambda: Membership.of(level.parents(), count))
        )
        return [*keys, *(finish(groups) for finish in self._finishers)]


def _write_last_batches(batches: np.ndarray, values: np.ndarray) -> None:
    places = (batches[:, :1] - address_of(values)) // 8 + np.arange(states.BATCH)
    waiting = np.arange(states.BATCH) < batches[:, 1:2]
    values[places[waiting]] = batches[:, 2:][waiting]


@dataclass(frozen=True)
class _Level:
    """The groups of one set. `parents` gives the one that each of the finest groups falls in."""

    kept: tuple[int, ...]
    states: np.ndarray
    key_codes: list[np.ndarray]
    parents: Callable[[], np.ndarray]
