"""Each measure as states to keep, and the way to read it from them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates import quantiles
from workbench.engine.aggregates.functions import Measure
from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.program import from_ordered
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables import types
from workbench.engine.views import words
from workbench.engine.views.states import States
from workbench.engine.views.totals import comoment

KEPT_CURRENT = (
    "A view keeps COUNT, SUM, AVG, MIN, MAX, STDDEV, VARIANCE, MEDIAN, PERCENTILE, CORR and"
    " distinct counts."
)

type Reader = Callable[[np.ndarray], pa.Array]
type Scaled = tuple[np.ndarray, np.ndarray]


def reader_for(states: States, measure: Measure) -> Reader:
    """A function that gives the measure of some groups."""
    if measure.function not in _READERS:
        name = {"list": "a list of a group's values"}.get(
            measure.function, measure.function.upper()
        )
        raise QueryError(f"A view cannot keep {name} current.", hint=KEPT_CURRENT)
    return _READERS[measure.function](states, measure, *measure.args)


def _reals(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True)


def _count(states: States, measure: Measure, value: Expr | None = None) -> Reader:
    if value is not None and measure.distinct:
        kept = states.values(value).multisets
        return lambda slots: pa.array(kept.distinct(slots))
    tally = states.rows if value is None else states.known(value)
    return lambda slots: pa.array(tally.counts[slots])


def _infinities(states: States, value: Expr) -> Callable[[np.ndarray], np.ndarray]:
    """The sum of the infinite values: 0 if there is none, and NaN if they differ."""
    if not types.is_float(value.type):
        return lambda slots: np.zeros(len(slots))
    above, below = states.equal(value, np.inf), states.equal(value, -np.inf)
    return lambda slots: (
        np.where(above.counts[slots], np.inf, 0) - np.where(below.counts[slots], np.inf, 0)
    )


def _real_sum(states: States, value: Expr) -> Callable[[np.ndarray], np.ndarray]:
    totals, infinities = states.sum(value), _infinities(states, value)
    unit = 10.0**value.type.scale if types.is_decimal(value.type) else 1

    def read(slots: np.ndarray) -> np.ndarray:
        infinite = infinities(slots)
        return np.where(infinite == 0, np.ldexp(*totals[slots].scaled()) / unit, infinite)

    return read


def _sum(states: States, measure: Measure, value: Expr) -> Reader:
    if types.is_float(value.type):
        total = _real_sum(states, value)
        return lambda slots: _reals(total(slots))
    totals = states.sum(value)

    def read(slots: np.ndarray) -> pa.Array:
        try:
            digits = totals[slots].integers()
        except pa.ArrowInvalid:
            raise QueryError(f"A sum has more than {types.MOST_DECIMAL_DIGITS} digits.") from None
        return digits.view(measure.type) if types.is_decimal(measure.type) else digits

    return read


def _average(states: States, measure: Measure, value: Expr) -> Reader:
    total, known = _real_sum(states, value), states.known(value)
    return lambda slots: _reals(total(slots) / known.counts[slots])


def _comoment(states: States, left: Expr, right: Expr) -> Callable[[np.ndarray], Scaled]:
    known, sums = states.known(left), (states.sum(left, right), states.sum(left), states.sum(right))
    infinities = _infinities(states, left)

    def read(slots: np.ndarray) -> Scaled:
        reals, powers = comoment(known.counts[slots], *(total[slots] for total in sums)).scaled()
        return np.where(infinities(slots) == 0, reals, np.nan), powers

    return read


def _root(reals: np.ndarray, powers: np.ndarray) -> Scaled:
    return np.sqrt(np.ldexp(reals, powers & 1)), powers >> 1


def _spread(states: States, measure: Measure, value: Expr) -> Reader:
    squares, known = _comoment(states, value, value), states.known(value)
    lost_degrees = measure.function.endswith("_samp")

    def read(slots: np.ndarray) -> pa.Array:
        (reals, powers), counts = squares(slots), known.counts[slots].astype(np.float64)
        variance = reals / (counts * (counts - lost_degrees)), powers
        is_deviation = measure.function.startswith("stddev")
        return _reals(np.ldexp(*(_root(*variance) if is_deviation else variance)))

    return read


def _correlation(states: States, measure: Measure, x: Expr, y: Expr) -> Reader:
    x, y = (logic.choose(logic.is_null(other), tree.NULL, one) for one, other in ((x, y), (y, x)))
    parts = _comoment(states, x, y), _comoment(states, x, x), _comoment(states, y, y)

    def read(slots: np.ndarray) -> pa.Array:
        (cross, power), (left, left_power), (right, right_power) = (part(slots) for part in parts)
        spread, spread_power = _root(left * right, left_power + right_power)
        return _reals(np.ldexp(cross / spread, power - spread_power))

    return read


def _extreme(states: States, measure: Measure, value: Expr) -> Reader:
    extreme = states.extreme(value, 1 if measure.function == "max" else -1)
    known = states.known(value)
    return lambda slots: extreme.read(slots, known.counts[slots] > 0)


def _quantile(states: States, measure: Measure, value: Expr) -> Reader:
    if value.type != types.NULL and not words.fits_a_word(value.type):
        message = f"A view cannot rank numbers of more than {words.DIGITS_IN_A_WORD} digits."
        raise QueryError(message, hint='Leave out "rank".')
    kept, known = states.values(value).multisets, states.known(value)

    def read(slots: np.ndarray) -> pa.Array:
        counts = known.counts[slots]
        places, weights = quantiles.locate(measure, counts)
        if measure.function == "quantile_disc":
            return words.from_words(kept.at(slots, places), counts > 0, value.type)
        low, high = (from_ordered(kept.at(slots, places + step)) for step in (0, 1))
        return quantiles.between(low, high, weights, counts)

    return read


_READERS: dict[str, Callable[..., Reader]] = {
    "count": _count,
    "sum": _sum,
    "avg": _average,
    **dict.fromkeys(("var_samp", "var_pop", "stddev_samp", "stddev_pop"), _spread),
    "corr": _correlation,
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("quantile_cont", "quantile_disc"), _quantile),
}
