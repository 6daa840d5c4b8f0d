"""What the operators of windows and patterns share: measures, keys, pools and the main loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from workbench.engine.columns.kernels import address_of
from workbench.engine.errors import LimitError
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Expr, Variable
from workbench.engine.jobs import current_job
from workbench.engine.streams.epl.plan import EVERY_STEP, Plan
from workbench.engine.streams.running import machine
from workbench.engine.streams.running.bags import NODE_WORDS
from workbench.engine.streams.running.keys import Keys
from workbench.engine.streams.running.layout import (
    EVIDENCE,
    Layout,
    Measure,
    is_plain_number,
    measure_of,
)
from workbench.engine.streams.running.operator import Operator
from workbench.engine.streams.running.output import Emitted, Origin
from workbench.engine.streams.running.piles import CHUNK_WORDS
from workbench.engine.streams.running.pools import HEADER_WORDS, USED, Pool
from workbench.engine.streams.running.shelf import Shelf, as_rows
from workbench.engine.streams.running.words import ROW_NUMBER, Words, too_large

# The share of the memory limit that each of a rule's pools may fill.
POOL_SHARE = 0.25

_IN_EVERY_ROW = {
    "start": Origin("word", machine.ROW_START),
    "end": Origin("word", machine.ROW_END),
    "latest": Origin("event", machine.ROW_LAST),
}


class StatefulOperator(Operator, ABC):
    """With `evidence`, each row also lists the latest events behind it."""

    kernel: Callable[[int, np.ndarray, int], int]

    def __init__(self, plan: Plan, shelf: Shelf, *, evidence: bool) -> None:
        self.settings = np.zeros(
            machine.SETTING_WORDS + machine.POOL_COUNT * HEADER_WORDS, np.int64
        )
        self.address = address_of(self.settings)
        self.pools: dict[int, Pool] = {}
        self._has_evidence = evidence
        self._most_bytes = int(current_job().memory_limit * POOL_SHARE)
        super().__init__(plan, shelf)

    @abstractmethod
    def _prepare(self) -> None: ...

    def _add_pool(self, offset: int, width: int) -> None:
        header = self.settings[offset // 8 :][:HEADER_WORDS]
        self.pools[offset] = Pool(header, width, self._most_bytes)

    def _assemble(
        self,
        passes: Expr,
        keys: Sequence[tuple[int, Keys]],
        others: dict[int, Expr],
        sources: Sequence[Measure | Expr],
        *,
        first_word: int,
        retracts: bool = False,
        emits_once: bool = False,
    ) -> None:
        """`keys` and `others` say what the first words of an event hold, and `sources` what the
        kernel reads besides the result's measures. All but `sources` are lowered.
        """
        measures = [source for source in sources if isinstance(source, Measure)]
        origins, results = self._trace_readings(measures, emits_once)
        self.layout = Layout(measures, first_word, retracts=retracts)

        self.word_of: dict[Expr, int] = {self.plan.time: machine.TIME, ROW_NUMBER: machine.NUMBER}
        leading = {word: self._feeds.lower(value) for value, word in self.word_of.items()}
        leading |= others | {word: key.parts[0] for word, key in keys}
        self._inputs = [leading[word] for word in range(len(leading))]
        self._keys = [(key, [word, *map(self._add_input, key.parts[1:])]) for word, key in keys]
        for source in [*sources, *measures]:
            value = source.value if isinstance(source, Measure) else source
            if value not in self.word_of:
                self.word_of[value] = self._add_input(self._feeds.lower(value))
        self._connect(passes, self._inputs, origins)

        wanted = [(self.layout.measures.index(measure), by_event) for measure, by_event in results]
        self._tables = self.layout.table(self.word_of), np.array(wanted, np.int64)
        self._lists = [machine.ROW_WORDS + at for at, (m, _) in enumerate(results) if m.is_list]
        self.settings[[machine.MEASURES, machine.RESULTS]] = list(map(address_of, self._tables))
        self.settings[machine.SCALAR_COUNT] = self.layout.scalars
        self.settings[machine.MEASURE_COUNT] = len(self.layout.measures)
        self.settings[machine.BAGS_WORD] = self.layout.bags_word
        self._add_pool(machine.NODES, NODE_WORDS)
        self._add_pool(machine.ROWS, machine.ROW_WORDS + len(results))
        self._add_pool(machine.LISTS, 2)
        self._add_pool(machine.CHUNKS, CHUNK_WORDS)
        self._add_pool(machine.SCRATCH, 1)

    def _add_input(self, lowered: Expr) -> int:
        self._inputs.append(lowered)
        return len(self._inputs) - 1

    def _trace_readings(
        self, measures: list[Measure], emits_once: bool
    ) -> tuple[dict[Variable, Origin], list[tuple[Measure, bool]]]:
        """Add the measures of all readings, and say what the words of a row hold.

        A reading that nothing uses is kept too: it may be of use once more fields are known.
        """
        shown = frozenset().union(
            *(x.variables for x in (self.plan.having, *self.plan.columns.values()))
        )
        origins: dict[Variable, Origin] = {}
        results: list[tuple[Measure, bool]] = []
        for variable, reading in self.plan.readings.items():
            if reading.function in _IN_EVERY_ROW and reading.step == EVERY_STEP:
                origins[variable] = _IN_EVERY_ROW[reading.function]
                continue
            as_word = reading.function != "latest" and is_plain_number(variable.type)
            alike = [measure for measure in measures if measure.name == reading.name]
            if alike and (variable not in shown or reading.function == "latest"):
                measure = alike[0]
            else:
                measures.append(measure := measure_of(reading, as_word=as_word, once=emits_once))
            if variable in shown:
                result = measure, measure.chooses and not as_word
                results += [] if result in results else [result]
                form = "list" if measure.is_list else "event" if result[1] else "word"
                origins[variable] = Origin(form, machine.ROW_WORDS + results.index(result))
        if self._has_evidence:
            measures.append(EVIDENCE)
            results.append((EVIDENCE, False))
        return origins, results

    def _number_keys(self, events: np.ndarray) -> None:
        for keys, words in self._keys:
            if not keys.is_ready and len(events):
                events[:, words[0]] = keys.number([events[:, word] for word in words])
            for offset in self._pools_by_key():
                self.pools[offset].extend(len(keys) + 1)
        self.settings[machine.TEXTS] = self.texts.address

    def _pools_by_key(self) -> Sequence[int]:
        return (machine.KEYS,)

    def emit(self, events: np.ndarray, watermark: int) -> Iterator[Emitted]:
        rows, lists = self.pools[machine.ROWS], self.pools[machine.LISTS]
        try:
            self._number_keys(events)
            while True:
                rows.empty()
                lists.empty()
                done = self.kernel(self.address, events, watermark)
                if rows.header[USED] > 1:
                    yield self._in_order(self._emitted(rows.records[1:]))
                if done > len(events):
                    return
                events = events[done:]
                current_job().check()
        except OverflowError:
            raise too_large() from None
        except MemoryError:
            raise LimitError(
                f"The rule's open windows or attempts need over {self._most_bytes >> 20:,} MiB.",
                hint="Give it a shorter window or WITHIN, fewer keys, or a narrower WHERE.",
            ) from None

    def _emitted(self, rows: np.ndarray) -> Emitted:
        if not self._lists:
            return Emitted(rows)
        counts, starts = rows[:, self._lists], np.empty_like(rows)
        starts[:, self._lists] = np.cumsum(counts).reshape(counts.shape) - counts
        return Emitted(rows, self.pools[machine.LISTS].records[1:], starts)

    def _in_order(self, emitted: Emitted) -> Emitted:
        return emitted

    def evidence(self, emitted: Emitted) -> tuple[np.ndarray, np.ndarray]:
        return emitted.lists(self._lists[-1])

    def words_of_shelf(self) -> np.ndarray:
        """The words of the events on the shelf, by their numbers, with the keys numbered."""
        count = self.shelf.count
        rows = as_rows(self.plan, count, self.shelf.take(np.arange(1, count + 1)), first=1)
        events = Words(self._feeds, tree.TRUE, self._inputs)(rows)
        self._number_keys(events)
        return np.vstack([np.zeros((1, len(self._inputs)), np.int64), events])
