"""Each measure as states to keep, and the way to finish it from them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aggregates import holistic, quantiles, states
from workbench.engine.aggregates.functions import Measure
from workbench.engine.aggregates.holistic import Membership, Runs
from workbench.engine.aggregates.inputs import Inputs
from workbench.engine.aggregates.keys import Key, make_key, to_array
from workbench.engine.aggregates.passes import Update
from workbench.engine.expressions import logic, program, tree
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Constant, Expr
from workbench.engine.tables import types
from workbench.engine.tables.types import BOOL, INTEGER

# A distinct count keeps a bit a value in each group, if all groups' bits fit in this many bytes.
MOST_BITMAP_BYTES = 16 << 20


@dataclass
class Groups:
    """The states of some groups, and the values that holistic measures asked to have kept."""

    states: np.ndarray
    runs: dict[Expr, Runs]
    membership: Callable[[], Membership]

    def reals(self, word: int) -> np.ndarray:
        return self.states[:, word].view(np.float64)


type Finisher = Callable[[Groups], pa.Array]


@dataclass
class Layout:
    """Where each state lies among a group's words. `kept` has each value's null tally."""

    inputs: Inputs
    condition: Expr
    likely_groups: int
    width: int = 1
    words: dict[tuple[int, tuple[Expr, ...]], tuple[int, int]] = field(default_factory=dict)
    kept: dict[Expr, int | None] = field(default_factory=dict)

    def word(self, kind: int, *values: Expr, size: int = 0) -> int:
        if (kind, values) not in self.words:
            size = size or states.WORDS.get(kind, 1)
            self.words[kind, values] = self.width, size
            self.width += size
        return self.words[kind, values][0]

    def updates(self) -> list[Update]:
        return [Update(kind, word, values) for (kind, values), (word, _) in self.words.items()]

    def table(self) -> np.ndarray:
        rows = [(kind, *place) for (kind, _), place in self.words.items()]
        return np.array([(states.ROWS, 0, 1), *rows], np.int64)

    def null_tally(self, value: Expr) -> int | None:
        may_be_null = self.inputs.may_be_null(value)
        return (
            self.word(states.TALLY, tree.Apply(BOOL, (value,), op="is_null"))
            if may_be_null
            else None
        )

    def counter(self, value: Expr) -> Callable[[Groups], np.ndarray]:
        """Counts a value's non-null rows."""
        word = self.null_tally(value)
        return lambda groups: known_rows(groups.states, word)

    def keep(self, value: Expr) -> Expr:
        """Have every non-null value kept, as an integer. Gives its key in `Groups.runs`."""
        self.kept[program.ordered(value)] = self.null_tally(value)
        return program.ordered(value)

    def add(self, measure: Measure) -> Finisher:
        if measure.function == "count":
            return (
                _count_distinct(self, *measure.args)
                if measure.distinct
                else _count(self, *measure.args)
            )
        if measure.function in ("min", "max"):
            return _extreme(self, measure)
        if measure.function in ("sum", "avg") and types.is_decimal(measure.args[0].type):
            return _on_decimals(self, measure, *measure.args)
        if measure.function not in _ON_NUMBERS:
            raise Unsupported
        return _ON_NUMBERS[measure.function](self, measure, *map(self.inputs.numeric, measure.args))


def known_rows(words: np.ndarray, null_tally: int | None) -> np.ndarray:
    return words[..., 0] if null_tally is None else words[..., 0] - words[..., null_tally]


def _reals(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True)


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _count(layout: Layout, value: Expr | None = None) -> Finisher:
    if value is None:
        return lambda groups: pa.array(groups.states[:, 0])
    word = layout.word(states.TALLY, layout.inputs.numeric(logic.is_null(value)))
    return lambda groups: pa.array(known_rows(groups.states, word))


def _total(layout: Layout, value: Expr) -> Callable[[Groups], np.ndarray]:
    if types.is_float(value.type):
        word = layout.word(states.FLOAT_SUM, value)
        return lambda groups: groups.reals(word)
    word = layout.word(states.SUM, value)
    return lambda groups: groups.states[:, word]


def _sum(layout: Layout, measure: Measure, value: Expr) -> Finisher:
    total = _total(layout, value)
    return lambda groups: pa.array(total(groups), from_pandas=types.is_float(value.type))


def _average(layout: Layout, measure: Measure, value: Expr) -> Finisher:
    total = _total(layout, value)
    is_float = types.is_float(value.type)
    nulls = layout.word(states.SKIPPED, value) if is_float else layout.null_tally(value)
    return lambda groups: _reals(_ratio(total(groups), known_rows(groups.states, nulls)))


def _on_decimals(layout: Layout, measure: Measure, value: Expr) -> Finisher:
    digits = layout.inputs.digits(value)
    if measure.function == "avg":
        average = _average(layout, measure, digits)
        return lambda groups: pc.divide(average(groups), 10.0**value.type.scale)
    total = _sum(layout, measure, digits)
    return lambda groups: total(groups).cast(pa.decimal128(38, 0)).view(measure.type)


def _code_or_null(key: Key) -> Expr:
    if not key.nullable:
        return key.code
    is_null = tree.Apply(BOOL, (key.code, tree.integer(0)), op="same")
    return tree.Apply(INTEGER, (is_null, Constant(INTEGER), key.code), op="if")


def _extreme(layout: Layout, measure: Measure) -> Finisher:
    kind = states.GREATEST if measure.function == "max" else states.LEAST
    (value,) = measure.args
    if program.fits_a_register(value.type):
        word = layout.word(kind, program.ordered(layout.inputs.numeric(value)))
        return lambda groups: to_array(states.extremes(kind, groups.states[:, word]), value.type)
    key = make_key(layout.inputs, value, layout.condition)
    word = layout.word(kind, _code_or_null(key))

    def finish(groups: Groups) -> pa.Array:
        found = states.extremes(kind, groups.states[:, word])
        return pc.if_else(found >= 0, key.values(found.clip(0)), None)

    return finish if layout.inputs.rows else lambda groups: pa.nulls(len(groups.states), value.type)


def _spread(layout: Layout, measure: Measure, value: Expr) -> Finisher:
    word = layout.word(states.MOMENTS, value)
    lost_degrees = measure.function.endswith("_samp")

    def finish(groups: Groups) -> pa.Array:
        variance = _ratio(groups.reals(word + 2), groups.reals(word) - lost_degrees)
        return _reals(np.sqrt(variance) if measure.function.startswith("stddev") else variance)

    return finish


def _correlation(layout: Layout, measure: Measure, x: Expr, y: Expr) -> Finisher:
    word = layout.word(states.CO_MOMENTS, x, y)

    def finish(groups: Groups) -> pa.Array:
        spreads = np.sqrt(groups.reals(word + 2)) * np.sqrt(groups.reals(word + 4))
        return _reals(_ratio(groups.reals(word + 5), spreads))

    return finish


def _quantile(layout: Layout, measure: Measure, value: Expr) -> Finisher:
    kept, count = layout.keep(value), layout.counter(value)

    def finish(groups: Groups) -> pa.Array:
        counts = count(groups)
        places, weights = quantiles.locate(measure, counts)
        found = holistic.neighbours(groups.runs[kept], groups.membership(), counts, places)
        if measure.function == "quantile_disc":
            return to_array(found[:, 0], value.type)
        low, high = program.from_ordered(found).T
        return quantiles.between(low, high, weights, counts)

    return finish


def _count_distinct(layout: Layout, value: Expr) -> Finisher:
    key = make_key(layout.inputs, value, layout.condition)
    words = -(-key.size // 64)
    if 8 * words * layout.likely_groups > MOST_BITMAP_BYTES:
        kept, count = layout.keep(_code_or_null(key)), layout.counter(_code_or_null(key))
        return lambda groups: pa.array(
            holistic.count_distinct(groups.runs[kept], groups.membership(), count(groups), key.size)
        )
    first = layout.word(states.SEEN, key.code, size=words)

    def finish(groups: Groups) -> pa.Array:
        bits = groups.states[:, first : first + words]
        seen = np.bitwise_count(bits.view(np.uint64)).sum(axis=1, dtype=np.int64)
        return pa.array(seen - (bits[:, 0] & key.nullable))

    return finish


_ON_NUMBERS: dict[str, Callable[..., Finisher]] = {
    "sum": _sum,
    "avg": _average,
    **dict.fromkeys(("var_samp", "var_pop", "stddev_samp", "stddev_pop"), _spread),
    "corr": _correlation,
    **dict.fromkeys(("quantile_cont", "quantile_disc"), _quantile),
}
