"""Measures cut in two: states that each partition works out, and how those merge and finish.

States are themselves measures, and so are their merges, so the kernels and DuckDB run them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates import functions
from workbench.engine.aggregates.functions import COUNT_ROWS, NOT_NAN, Measure
from workbench.engine.aql.plan import Aggregate, SortKey, columns_in
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.tree import Column, Expr, apply
from workbench.engine.tables import types
from workbench.engine.tables.storage import list_offsets
from workbench.engine.tables.types import BOOL, FLOAT


class Partial(ABC):
    """Each method adds the measures that it needs to `groups`. `whole` is the query's own step."""

    def __init__(self, measure: Measure, whole: Aggregate) -> None:
        self.measure = measure
        self.whole = whole

    def start(self, groups: Aggregate) -> list[Expr]:
        return [groups.measure(self.measure)]

    @abstractmethod
    def merge(self, groups: Aggregate, states: Sequence[Column]) -> list[Expr]: ...

    def finish(self, states: Sequence[Expr]) -> Expr:
        return states[0]


def _unless_lost(groups: Aggregate, state: Column, merged: Measure) -> Expr:
    """A null state was NaN, as the sum of both infinities is. It must not be skipped."""
    known = groups.measure(functions.count(state).measure)
    sql = "CASE WHEN {0} = {1} THEN {2} END"
    return apply(sql, FLOAT, known, groups.measure(COUNT_ROWS), groups.measure(merged))


class _Sum(Partial):
    def merge(self, groups: Aggregate, states: Sequence[Column]) -> list[Expr]:
        merged: list[Expr] = []
        for state in states:
            total = functions.total(state).measure
            is_real = state.type == FLOAT
            merged.append(_unless_lost(groups, state, total) if is_real else groups.measure(total))
        return merged


class _Average(_Sum):
    def start(self, groups: Aggregate) -> list[Expr]:
        (value,) = self.measure.args
        value = convert(value, FLOAT) if types.is_float(value.type) else value
        return [groups.measure(each(value).measure) for each in (functions.total, functions.count)]

    def finish(self, states: Sequence[Expr]) -> Expr:
        return apply("CAST({0} AS DOUBLE) / CAST(nullif({1}, 0) AS DOUBLE)", FLOAT, *states)


class _Product(Partial):
    def merge(self, groups: Aggregate, states: Sequence[Column]) -> list[Expr]:
        return [_unless_lost(groups, states[0], functions.product(states[0]).measure)]


class _Extreme(Partial):
    def merge(self, groups: Aggregate, states: Sequence[Column]) -> list[Expr]:
        return [groups.measure(Measure(self.measure.function, states[0].type, (states[0],)))]


class _First(Partial):
    """The value, whether there was no row, and the keys that put that row first."""

    def start(self, groups: Aggregate) -> list[Expr]:
        is_empty = apply("{0} = 0", BOOL, groups.measure(COUNT_ROWS))
        keys = [groups.measure(functions.first(key).measure) for key in columns_in(groups.order)]
        return [groups.measure(self.measure), is_empty, *keys]

    def merge(self, groups: Aggregate, states: Sequence[Column]) -> list[Expr]:
        directions = [False, *(key.descending for key in self.whole.order)]
        groups.order = tuple(map(SortKey, states[1:], directions, strict=True))
        value, is_empty, *keys = (groups.measure(functions.first(each).measure) for each in states)
        return [value, logic.coalesce([is_empty, tree.TRUE]), *keys]


class _Moments(Partial):
    """One state: an array of the floats that `aggregates/moments.py` describes."""

    def start(self, groups: Aggregate) -> list[Expr]:
        values = self.measure.args
        if len(values) == 2:
            lacking = logic.any_of([logic.is_null(value) for value in values])
            values = tuple(logic.choose(lacking, tree.Constant(FLOAT), each) for each in values)
        count = groups.measure(functions.count(values[0]).measure)
        words: list[Expr] = [convert(count, FLOAT)]
        for value in values:
            variance = groups.measure(Measure("var_pop", FLOAT, (value,), NOT_NAN))
            mean = groups.measure(functions.average(value).measure)
            # A sum rounds, and partitions of one repeated value must agree on their mean.
            least = groups.measure(Measure("min", FLOAT, (value,)))
            words.append(
                apply("CASE WHEN {0} = 0 THEN {1} ELSE {2} END", FLOAT, variance, least, mean)
            )
            words.append(apply("{0} * {1}", FLOAT, variance, count))
        if len(values) == 2:
            sql = "coalesce({0}, 0) * sqrt({1}) * sqrt({2})"
            words.append(apply(sql, FLOAT, groups.measure(self.measure), words[2], words[4]))
        return [tree.Array(types.array_of(FLOAT), tuple(words))]

    def merge(self, groups: Aggregate, states: Sequence[Column]) -> list[Expr]:
        (state,) = states
        gathered = groups.measure(Measure("list", types.array_of(state.type), (state,)))
        return [tree.Computed(state.type, (gathered,), compute=self._merged)]

    def _merged(self, gathered: pa.Array) -> pa.Array:
        from workbench.engine.aggregates import states  # loads kernels

        kind = states.CO_MOMENTS if len(self.measure.args) == 2 else states.MOMENTS
        width = states.WORDS[kind]
        reals = gathered.flatten().flatten().to_numpy(zero_copy_only=False, writable=True)
        sources = reals.reshape(-1, width).view(np.int64)
        targets = np.zeros((len(gathered), width), np.int64)
        groups = np.arange(len(gathered), dtype=np.int32)
        into = np.repeat(groups, np.diff(list_offsets(gathered)))
        states.merge(np.array([(kind, 0, width)], np.int64), sources, targets, into)
        merged = pa.array(targets.view(np.float64).ravel(), from_pandas=True)
        return pa.LargeListArray.from_arrays(np.arange(0, targets.size + 1, width), merged)

    def finish(self, states: Sequence[Expr]) -> Expr:
        function = self.measure.function
        if function == "corr":
            sql = "{0}[6] / nullif(sqrt({0}[3]) * sqrt({0}[5]), 0)"
        else:
            degrees = f"{{0}}[1] - {int(function.endswith('_samp'))}"
            sql = f"CASE WHEN {degrees} > 0 THEN {{0}}[3] / ({degrees}) END"
        if function.startswith("stddev"):
            sql = f"sqrt({sql})"
        return apply(NOT_NAN.format(sql), FLOAT, states[0])


_BY_FUNCTION: dict[str, type[Partial]] = {
    **dict.fromkeys(("count", "sum"), _Sum),
    **dict.fromkeys(("min", "max"), _Extreme),
    **dict.fromkeys(("var_samp", "var_pop", "stddev_samp", "stddev_pop", "corr"), _Moments),
    "avg": _Average,
    "product": _Product,
    "first": _First,
}


def partial_of(measure: Measure, whole: Aggregate) -> Partial | None:
    """None for a measure that needs the values themselves."""
    kind = None if measure.distinct else _BY_FUNCTION.get(measure.function)
    return None if kind is None else kind(measure, whole)
