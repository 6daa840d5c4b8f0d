"""Which measures a plan's readings need, and where each lies in a record."""

from typing import NamedTuple

import numpy as np

from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Expr
from workbench.engine.streams.epl.plan import EVERY_STEP, Reading
from workbench.engine.streams.running import lowering
from workbench.engine.streams.running import measures as kinds
from workbench.engine.streams.running.bags import BAG_WORDS
from workbench.engine.streams.running.words import ROW_NUMBER
from workbench.engine.tables import types

EVENTS_BEHIND_A_ROW = 10

_KINDS = {
    "count": kinds.COUNT,
    "sum": kinds.SUM,
    "avg": kinds.MEAN,
    "var_samp": kinds.VARIANCE,
    "stddev_samp": kinds.DEVIATION,
    "first": kinds.EARLIEST,
    "last": kinds.FINAL,
    "min": kinds.LEAST,
    "max": kinds.GREATEST,
    "collect": kinds.CHAIN,
    "distinct": kinds.DISTINCT,
    "quantile_cont": kinds.QUANTILE,
    "top": kinds.TOP,
}
_WORDS = {kinds.COUNT: 1, kinds.NEWEST: 1, kinds.VARIANCE: 3, kinds.DEVIATION: 3}


class Measure(NamedTuple):
    """`value` gives the word that it takes from each event."""

    name: str
    kind: int
    step: int
    value: Expr
    form: int = kinds.INTEGERS
    setting: int = 0

    @property
    def is_bag(self) -> bool:
        return self.kind >= kinds.CHAIN

    @property
    def is_list(self) -> bool:
        return self.kind in (kinds.CHAIN, kinds.TOP)

    @property
    def chooses(self) -> bool:
        return kinds.NEWEST <= self.kind <= kinds.GREATEST

    @property
    def words(self) -> int:
        return BAG_WORDS if self.is_bag else _WORDS.get(self.kind, 2)


EVIDENCE = Measure("evidence", kinds.CHAIN, EVERY_STEP, ROW_NUMBER, setting=EVENTS_BEHIND_A_ROW)


def is_plain_number(type: types.Type) -> bool:
    return type in (types.INTEGER, types.FLOAT)


def measure_of(reading: Reading, *, as_word: bool, once: bool = False) -> Measure:
    """Unless `as_word`, a measure that chooses an event need not keep its value.

    `once` says that it is finished a single time, after its last event.
    """
    name, step, value = reading.name, reading.step, reading.value
    if reading.function == "latest":
        return Measure(name, kinds.NEWEST, step, ROW_NUMBER)
    kind = _KINDS[reading.function]
    if kind <= kinds.DEVIATION and kind != kinds.COUNT:
        is_real = kind == kinds.SUM and value.type == types.FLOAT
        return Measure(name, kinds.FLOAT_SUM if is_real else kind, step, value)
    if kind in (kinds.COUNT, kinds.CHAIN) or (
        kind in (kinds.EARLIEST, kinds.FINAL) and not as_word
    ):
        return Measure(
            name, kind, step, ROW_NUMBER if value == tree.TRUE else lowering.presence(value)
        )
    word = lowering.identity(value) if kind == kinds.DISTINCT else lowering.comparable(value)
    form = kinds.INTEGERS
    if tree.op_of(word) == "ordered_bits":
        form = kinds.ORDERED_FLOATS
    elif word.type == types.STRING:
        form = kinds.TEXT_NUMBERS
    is_share = kind == kinds.QUANTILE
    setting = np.float64(reading.setting / 100).view(np.int64) if is_share else reading.setting
    return Measure(name, kinds.PILE if is_share and once else kind, step, word, form, int(setting))


class Layout:
    """The measures in the kernels' order, with their words from `first_word`."""

    def __init__(self, measures: list[Measure], first_word: int, *, retracts: bool) -> None:
        self.measures = sorted(dict.fromkeys(measures), key=lambda measure: measure.is_bag)
        ends = np.cumsum([first_word, *(measure.words for measure in self.measures)]).tolist()
        self.word_of = dict(zip(self.measures, ends, strict=False))
        self.scalars = sum(not measure.is_bag for measure in self.measures)
        self.bags_word, self.width = ends[self.scalars], ends[-1]
        self._retracts = retracts

    def table(self, inputs: dict[Expr, int]) -> np.ndarray:
        rows = []
        for measure in self.measures:
            form = measure.form | (kinds.RETRACTS if measure.is_bag and self._retracts else 0)
            place = self.word_of[measure], inputs[measure.value]
            rows.append((measure.kind, *place, measure.step, form, measure.setting))
        return np.array(rows, np.int64).reshape(-1, kinds.MEASURE_WORDS)
