"""`wb.anomalies`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.engine.anomalies import methods, reading
from workbench.engine.anomalies.methods import Groups, Verdict
from workbench.engine.anomalies.result import Anomalies, Study, with_verdict
from workbench.engine.errors import AnomalyError
from workbench.engine.jobs import as_job
from workbench.engine.tables import types
from workbench.engine.tables.sources import as_source

# `auto` asks for more than the textbook 3.5, which marks several rows in any large normal table.
AUTO_MAD_THRESHOLD = 5.0
# Only LOF sees an odd combination of ordinary values, and three like rules would outvote it.
AUTO_WEIGHTS = {"mad": 1.0, "isolation_forest": 0.5, "lof": 1.5}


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

    `method` is "zscore", "mad", "iqr", "isolation_forest", "lof", "ensemble" (with `weights`) or
    "seasonal". "auto" is "seasonal" with `time`, else "mad" for one column and "ensemble" for more.

    >>> rows = [{"day": day, "orders": 90 if day == 20 else 10} for day in range(40)]
    >>> [(row["day"], row["expected"]) for row in anomalies(rows, time="day").top(1).to_list()]
    [(20, 10.0)]
    """
    methods.check_method(method, ["auto", *methods.THRESHOLDS])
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
    reading.require([*names, *keys, *clocks], table.column_names)
    method, threshold, shares = _settle(method, threshold, weights, len(names), bool(clocks))

    ticks, times, in_seconds = None, None, False
    if clocks:
        ticks, times, in_seconds = reading.times_of(table[clocks[0]], clocks[0])
    order, offsets = reading.arrange(reading.group_numbers(table, keys), ticks)
    values = np.stack([reading.numbers_of(table[name], name)[order] for name in names])
    groups = Groups(values, offsets)
    if times is not None:
        times = np.array(times[order])
        groups = Groups(values, offsets, times, in_seconds)
        if "seasonal" in (method, *shares):
            values[:, ~np.isfinite(times)] = np.nan
    elif "seasonal" in (method, *shares):
        groups = Groups(values, offsets, np.arange(len(table), dtype=float))
    verdict, marks = mark(groups, method, threshold, shares)

    def in_input_order(array: np.ndarray) -> np.ndarray:
        if isinstance(order, slice):
            return array
        restored = np.empty_like(array)
        restored[..., order] = array
        return restored

    parts = map(in_input_order, (verdict.scores, marks, verdict.causes, verdict.expected))
    study = Study(names, keys, clocks[0] if clocks else None, order, groups, verdict)
    return Anomalies(with_verdict(table, names, *parts), method, threshold, study)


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
    usual = None
    if method == "auto":
        if weights is not None or (columns > 1 and not has_time):
            method, weights = "ensemble", AUTO_WEIGHTS if weights is None else weights
        elif has_time:
            method = "seasonal"
        else:
            method, usual = "mad", AUTO_MAD_THRESHOLD
    shares = {}
    if method == "ensemble":
        shares = methods.check_weights(weights, methods.EQUAL_WEIGHTS | {"seasonal": 0})
    elif weights is not None:
        raise AnomalyError(f'`weights` is for method="ensemble", not "{method}".')
    if threshold is None:
        threshold = usual or methods.THRESHOLDS[method]
    return method, methods.check_positive(threshold, "threshold"), shares
