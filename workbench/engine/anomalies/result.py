"""What `wb.anomalies` gives."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.anomalies.methods import Groups, Verdict, check_positive
from workbench.engine.errors import AnomalyError
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result

ADDED = ("score", "is_anomaly", "cause", "expected")


class Study(NamedTuple):
    """The rows as they were judged: `order` lists them by group and time."""

    columns: Sequence[str]
    by: Sequence[str]
    time: str | None
    order: np.ndarray | slice
    groups: Groups
    verdict: Verdict


def _bits(truths: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(truths, bitorder="little"))


def _where(values: np.ndarray, present: np.ndarray) -> pa.Array:
    """Several times faster than `pa.array` with a mask."""
    buffers = [_bits(present), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _nullable(values: np.ndarray) -> pa.Array:
    return _where(values, values == values)


def with_verdict(
    table: pa.Table,
    columns: Sequence[str],
    scores: np.ndarray,
    marks: np.ndarray,
    causes: np.ndarray,
    expected: np.ndarray,
) -> pa.Table:
    """The table and the four added columns. Columns of those names become `input_score` etc."""
    names = free_names(table.column_names, ADDED)
    chosen = expected[0] if len(columns) == 1 else expected[causes, np.arange(len(causes))]
    added = [
        _nullable(scores),
        pa.Array.from_buffers(pa.bool_(), len(marks), [None, _bits(marks)]),
        pa.array(columns, pa.large_string()).take(_where(causes, marks)),
        _nullable(chosen),
    ]
    return pa.table([*table.columns, *added], names=[*names, *ADDED])


class Anomalies(Result):
    """The input's rows in order, with `score`, `is_anomaly`, `cause` and `expected`."""

    def __init__(
        self,
        table: pa.Table,
        input_names: Sequence[str],
        method: str,
        threshold: float,
        study: Callable[[], Study],
    ) -> None:
        super().__init__(table)
        self._input_names = input_names
        self.method, self.threshold, self._make_study = method, threshold, study

    @functools.cached_property
    def study(self) -> Study:
        """What a chart needs. Sorting the rows for it takes longer than a rule does."""
        return self._make_study()

    @property
    def count(self) -> int:
        """How many rows are marked."""
        return int(self._table["is_anomaly"].to_numpy().sum())

    def top(self, count: int = 10) -> Result:
        """The rows with the highest scores, highest first."""
        if check_positive(count, "count") % 1:
            raise AnomalyError(f"`count` must be a whole number, not {count}.")
        scores = self._table["score"].to_numpy()
        rows = np.flatnonzero(~np.isnan(scores))
        return Result(
            self._table.take(rows[np.argsort(-scores[rows], kind="stable")][: int(count)])
        )

    def group_keys(self) -> pa.Table:
        """The `by` columns, with a row for each group."""
        rows = np.arange(len(self))[self.study.order][self.study.groups.offsets[:-1]]
        places = [self._input_names.index(name) for name in self.study.by]
        return self._table.select(places).take(rows)

    def seasons(self) -> Result:
        """A row for each season that was found: the `by` columns, `column` and `period`."""
        study = self.study
        periods = np.zeros((0, 0, 0)) if study.verdict.periods is None else study.verdict.periods
        group, column, slot = np.nonzero(periods.swapaxes(0, 1))
        lengths = periods[column, group, slot]
        if study.groups.in_seconds:
            lengths = np.rint(lengths * 1e6).astype("timedelta64[us]")
        keys = self.group_keys()
        arrays = [*(key.take(group) for key in keys.columns), pa.array(study.columns).take(column)]
        return Result(pa.table([*arrays, lengths], names=[*keys.column_names, "column", "period"]))

    def __repr__(self) -> str:
        return f"<Anomalies: {self.count:,} of {len(self):,} rows, by {self.method}>"
