"""Deviations by activity, in the words of the business."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import count_of
from workbench.engine.process.clock import Clock
from workbench.engine.process.conformance.cases import Cases
from workbench.engine.process.conformance.runs import FORCED, KIND_BITS, KIND_MASK, LOG, MODEL, Rows
from workbench.engine.tables import types

KINDS = {LOG: "extra", FORCED: "forced", MODEL: "skipped"}
PHRASES = {"extra": "is extra", "forced": "is out of order", "skipped": "skipped"}


def variant_of_each(moves: Rows) -> np.ndarray:
    return np.repeat(np.arange(len(moves)), moves.lengths)


def by_activity(cases: Cases, moves: Rows, names: Sequence[str], fits: np.ndarray) -> pa.Table:
    """`moves` are each variant's deviations. Those that touch most cases come first."""
    weights, time = cases.weights, cases.times
    keys = moves.values.astype(np.int64) * len(weights) + variant_of_each(moves)
    keys, repeats = np.unique(keys, return_counts=True)
    move_of_key, variant = np.divmod(keys, max(1, len(weights)))
    distinct, group = np.unique(move_of_key, return_inverse=True)

    touched = np.bincount(group, weights[variant]).astype(np.int64)
    longer = pa.nulls(len(distinct), pa.int64())
    if fits.any() and cases.clock.timed:
        usual = time[fits].sum() / weights[fits].sum()
        longer = pa.array(np.rint(np.bincount(group, time[variant]) / touched - usual).astype(int))
    table = pa.table(
        {
            "activity": pa.array(names, pa.large_string()).take(distinct >> KIND_BITS),
            "kind": pa.array([KINDS[kind] for kind in distinct & KIND_MASK], pa.large_string()),
            "count": np.bincount(group, weights[variant] * repeats).astype(np.int64),
            "cases": touched,
            "longer_by": longer.cast(types.DURATION),
        }
    )
    return table.sort_by(
        [("cases", "descending"), ("activity", "ascending"), ("kind", "ascending")]
    )


def sentence(row: dict[str, Any], clock: Clock) -> str:
    """
    >>> row = {"activity": "Approve", "kind": "skipped", "cases": 312}
    >>> sentence(row | {"longer_by": datetime.timedelta(days=4)}, Clock())
    'Approve skipped in 312 cases, which run 4 days longer'
    """
    text = f"{row['activity']} {PHRASES[row['kind']]} in {count_of(row['cases'], 'case')}"
    longer_by: datetime.timedelta | None = row["longer_by"]
    if not longer_by:
        return text
    seconds = longer_by.total_seconds()
    verb = "runs" if row["cases"] == 1 else "run"
    amount = clock.describe(abs(seconds) * clock.per_second)
    return f"{text}, which {verb} {amount} {'longer' if seconds > 0 else 'shorter'}"
