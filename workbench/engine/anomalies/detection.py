"""`wb.anomalies`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.engine.anomalies import methods, reading
from workbench.engine.anomalies.methods import Groups, Verdict
from workbench.engine.anomalies.result import Anomalies, Study, with_verdict
from workbench.engine.anomalies.spread import RULES
from workbench.engine.errors import AnomalyError
from workbench.engine.forecasting.spellings import has_time_index, with_named_times
from workbench.engine.jobs import as_job
from workbench.engine.tables import types
from workbench.engine.tables.sources import as_source

# Only LOF sees an odd combination of ordinary values, and three like rules would outvote it.
AUTO_WEIGHTS = {"quantile": 1.0, "isolation_forest": 0.5, "lof": 1.5}


@as_job
def anomalies(
    source: Any,
    columns: str | Sequence[str] | None = None,
    *,
    time: str | None = None,
    by: str | Sequence[str] | None = None,
    method: str = "auto",
    threshold: float | None = None,
    weights: Mapping[str, float] | None = None,
) -> Anomalies:
    """Score each row by how unusual its `columns` are within its group. The default is all numbers.

    `method` is "zscore", "mad", "iqr", "quantile", "isolation_forest", "lof", "ensemble" (with
    `weights`) or "seasonal". "auto" is "seasonal" with `time`, else "quantile" for one column and
    "ensemble" for more. For one column, a pandas index of times is the default `time`.

    >>> rows = [{"day": day, "orders": 90 if day == 20 else 10} for day in range(40)]
    >>> [(row["day"], row["expected"]) for row in anomalies(rows, time="day").top(1).to_list()]
    [(20, 10.0)]
    """
    methods.check_method(method, ["auto", *methods.THRESHOLDS])
    index = None
    if time is None and method in ("auto", "seasonal") and has_time_index(source):
        source = with_named_times(source)
        index = str(source.index.name)
    table = as_source(source).to_arrow()
    keys, clocks = reading.names_of(by, "by"), reading.names_of(time, "time")
    if len(clocks) > 1:
        raise AnomalyError("`time` takes the name of one column.")
    names = reading.names_of(columns, "columns")
    if columns is None:
        numeric = (it.name for it in table.schema if types.is_number(types.normalise(it.type)))
        names = [name for name in numeric if name not in (*keys, *clocks)]
    if not names:
        raise AnomalyError("There is no column of numbers to look at.")
    # Several columns are searched for odd combinations, unless a series is asked for.
    is_series = method == "seasonal" or (len(names) == 1 and weights is None)
    if index is not None and index not in keys and is_series:
        clocks = [index]
    reading.require([*names, *keys, *clocks], table.column_names)
    method, threshold, shares = _settle(method, threshold, weights, len(names), bool(clocks))

    values = [reading.numbers_of(table[name], name) for name in names]
    numbers = reading.group_numbers(table, keys)
    clock = reading.times_of(table[clocks[0]], clocks[0]) if clocks else None

    @functools.cache
    def arranged() -> tuple[np.ndarray | slice, Groups]:
        return _arrange(values, numbers, clock, is_series="seasonal" in (method, *shares))

    if method in RULES:
        verdict = methods.judge_by_rule(values, numbers, method)
        marks = verdict.scores > threshold
    else:
        order, groups = arranged()
        verdict, marks = mark(groups, method, threshold, shares)
        if not isinstance(order, slice):
            places = np.empty_like(order)
            places[order] = np.arange(len(order))
            verdict, marks = verdict.take(places), marks[places]

    def study() -> Study:
        order, groups = arranged()
        return Study(names, keys, clocks[0] if clocks else None, order, groups, verdict.take(order))

    scored = with_verdict(table, names, verdict.scores, marks, verdict.causes, verdict.expected)
    return Anomalies(scored, table.column_names, method, threshold, study)


def _arrange(
    values: Sequence[np.ndarray],
    numbers: np.ndarray,
    clock: tuple[np.ndarray, np.ndarray, bool] | None,
    *,
    is_series: bool,
) -> tuple[np.ndarray | slice, Groups]:
    """The rows by group and time. Without a clock, a series is in the order of its rows."""
    order, offsets = reading.arrange(numbers, clock[0] if clock else None)
    arranged = np.stack([column[order] for column in values])
    if clock is None:
        return order, Groups(arranged, offsets, np.arange(len(numbers), dtype=float))
    _, times, in_seconds = clock
    times = np.array(times[order])
    if is_series:
        arranged[:, ~np.isfinite(times)] = np.nan
    return order, Groups(arranged, offsets, times, in_seconds)


def mark(
    groups: Groups, method: str, threshold: float, weights: Mapping[str, float] | None = None
) -> tuple[Verdict, np.ndarray]:
    """The scores, and which rows are anomalies."""
    verdict = methods.judge(groups, method, weights)
    marks = verdict.scores > threshold
    if method == "seasonal":
        from workbench.engine.anomalies.seasonal import rank_incidents

        rank_incidents(verdict.scores, groups.offsets, methods.THRESHOLDS[method])
    return verdict, marks


def _settle(
    method: str, threshold: Any, weights: Any, columns: int, has_time: bool
) -> tuple[str, float, dict[str, float]]:
    if method == "auto":
        if weights is not None or (columns > 1 and not has_time):
            method, weights = "ensemble", AUTO_WEIGHTS if weights is None else weights
        elif has_time:
            method = "seasonal"
        else:
            method = "quantile"  # MAD marks a quarter of some skewed or lumpy columns
    shares = {}
    if method == "ensemble":
        shares = methods.check_weights(
            weights, methods.EQUAL_WEIGHTS | {"quantile": 0, "seasonal": 0}
        )
    elif weights is not None:
        raise AnomalyError(f'`weights` is for method="ensemble", not "{method}".')
    if threshold is None:
        threshold = methods.THRESHOLDS[method]
    return method, methods.check_positive(threshold, "threshold"), shares
