"""A detector that learns as values arrive."""

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.anomalies import methods, reading
from workbench.engine.anomalies.result import with_verdict
from workbench.engine.anomalies.rolling import Windows
from workbench.engine.anomalies.spread import RULES
from workbench.engine.errors import AnomalyError
from workbench.engine.jobs import default_memory_limit
from workbench.engine.tables import coding
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

if TYPE_CHECKING:
    from workbench.engine.anomalies.watch import Watch

LONGEST_WINDOW = 10_000_000
USUAL_WARMUP = 30
ROLLING = ("zscore", "mad", "iqr")


class AnomalyDetector:
    """Scores each value against the `window` values of its key before it, then learns it.

    `method` is "zscore", "mad", "iqr" or their "ensemble". A key's first `warmup` values get no
    score. The scores are the same however the input is cut into calls.

    >>> detector = AnomalyDetector(window=4)
    >>> detector.update([1, 3, 1, 3, 7]).tolist()
    [nan, nan, nan, nan, 5.0]
    """

    def __init__(
        self,
        columns: str | Sequence[str] = "value",
        *,
        by: str | Sequence[str] | None = None,
        window: int = 1000,
        warmup: int | None = None,
        method: str = "zscore",
        threshold: float | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.columns, self.by = reading.names_of(columns, "columns"), reading.names_of(by, "by")
        if not self.columns:
            raise AnomalyError("Name at least one column to look at.")
        self.method = methods.check_method(method, [*ROLLING, "ensemble"])
        self.window = _count(window, "window", LONGEST_WINDOW)
        warmup = min(USUAL_WARMUP, self.window) if warmup is None else warmup
        self.warmup = _count(warmup, "warmup", self.window)
        usual = methods.THRESHOLDS[method] if threshold is None else threshold
        self.threshold = methods.check_positive(usual, "threshold")
        self._weights = {method: 1.0}
        if method == "ensemble":
            self._weights = methods.check_weights(weights, dict.fromkeys(ROLLING, 1.0))
        elif weights is not None:
            raise AnomalyError(f'`weights` is for method="ensemble", not "{method}".')
        self._lock = threading.Lock()
        self._keys: dict[tuple[Any, ...], int] = {}
        self._windows = [
            {name: Windows(RULES[name], self.window, self.warmup) for name in self._weights}
            for _ in self.columns
        ]

    def update(self, data: Any) -> Any:
        """Score and learn. A number gives its score, and an array of numbers an array of scores.

        A dict gives a dict, and a table a `Result`, with the columns that `wb.anomalies` adds.
        """
        if isinstance(data, Mapping):
            return self._update_event(data)
        if _is_plain(data):
            return self._update_numbers(data)
        return Result(self.update_table(as_source(data).to_arrow()))

    def attach(self, stream: Any, *, name: str | None = None) -> Watch:
        """Watch a `Stream`'s events, through a rule called `name`, or the rows of a `Rule`."""
        from workbench.engine.anomalies.watch import Watch

        return Watch(self, stream, name)

    def update_table(self, table: pa.Table) -> pa.Table:
        if len(table):
            reading.require([*self.columns, *self.by], table.column_names)
            values = [reading.numbers_of(table[name], name) for name in self.columns]
        else:
            values = [np.empty(0) for _ in self.columns]
        if self.by and len(table):
            groups = reading.group_numbers(table, self.by)
            examples = np.full(int(groups.max()) + 1, -1)
            examples[groups] = np.arange(len(table))
            used = examples >= 0
            parts = [coding.plain(table[name].take(examples[used])) for name in self.by]
            keys = list(zip(*(part.to_pylist() for part in parts), strict=True))
            scores, causes, expected = self._advance(values, keys, (np.cumsum(used) - 1)[groups])
        else:
            scores, causes, expected = self._advance(values, [()] if len(table) else [])
        return with_verdict(table, self.columns, scores, scores > self.threshold, causes, expected)

    def _update_numbers(self, data: Any) -> Any:
        if self.by or len(self.columns) > 1:
            raise AnomalyError("A detector with `by` or several columns takes dicts or tables.")
        values = _floats(data, self.columns[0])
        if values.ndim > 1:
            raise AnomalyError(f"The array has {values.ndim} dimensions, and must have one.")
        scores = self._advance([values.reshape(-1)], [()])[0]
        return scores if values.ndim else float(scores[0])

    def _update_event(self, event: Mapping[str, Any]) -> dict[str, Any]:
        if not any(name in event for name in self.columns):
            reading.require(self.columns, [str(name) for name in event])
        values = [_floats(event.get(name), name) for name in self.columns]
        parts = [event.get(name) for name in self.by]
        if any(it.ndim for it in values) or any(type(it).__hash__ is None for it in parts):
            raise AnomalyError("A dict is one event, with a single value in each field.")
        key = tuple(None if part != part else part for part in parts)  # NaN is the null key
        scores, causes, expected = self._advance([it.reshape(1) for it in values], [key])
        score, cause = float(scores[0]), causes[0]
        is_scored, is_anomaly = not np.isnan(score), score > self.threshold
        added = {
            "score": score if is_scored else None,
            "is_anomaly": is_anomaly,
            "cause": self.columns[cause] if is_anomaly else None,
            "expected": float(expected[cause, 0]) if is_scored else None,
        }
        own = dict(zip(free_names(list(event), list(added)), event.values(), strict=True))
        return own | added

    def _advance(
        self, values: list[np.ndarray], keys: list[Any], key_of_row: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with self._lock:
            numbers = self._numbers(keys)
            if key_of_row is not None:
                numbers = numbers[key_of_row]
            elif numbers.any():
                numbers = np.full(len(values[0]), numbers[0])
            else:
                numbers = np.zeros(len(values[0]), np.int32)
            judged = [
                self._judge(windows, column, numbers)
                for windows, column in zip(self._windows, values, strict=True)
            ]
        return methods.worst(*zip(*judged, strict=True))

    def _numbers(self, keys: list[Any]) -> np.ndarray:
        """Room is made first, so that a refusal changes nothing."""
        if new := sum(key not in self._keys for key in keys):
            share = default_memory_limit() // (2 * len(self.columns) * len(self._weights))
            for of_column in self._windows:
                for windows in of_column.values():
                    windows.reserve(len(self._keys) + new, share)
        return np.array([self._keys.setdefault(key, len(self._keys)) for key in keys], np.int32)

    def _judge(
        self, windows: Mapping[str, Windows], values: np.ndarray, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        judged = {name: it.advance(values, keys) for name, it in windows.items()}
        if self.method != "ensemble":
            return judged[self.method]
        votes = (self._weights[name] * methods.vote(it[0], name) for name, it in judged.items())
        return np.asarray(sum(votes)), (judged.get("mad") or next(iter(judged.values())))[1]

    def __repr__(self) -> str:
        columns = ", ".join(self.columns)
        return f"<AnomalyDetector: {self.method} of {columns}, over the last {self.window:,}>"


def _count(value: Any, name: str, most: int) -> int:
    if not isinstance(value, int | np.integer) or not 2 <= value <= most:
        raise AnomalyError(
            f"`{name}` must be a whole number from 2 to {most:,}, not {value!r:.40}."
        )
    return int(value)


def _is_plain(data: Any) -> bool:
    """Whether it is a number or one column of them, and so no table."""
    if isinstance(data, list | tuple):
        return not data or not isinstance(data[0], Mapping)
    is_column = hasattr(data, "dtype") or isinstance(data, pa.Array | pa.ChunkedArray | range)
    return is_column or data is None or isinstance(data, int | float)


def _floats(data: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(data, float)
    except TypeError, ValueError, OverflowError:
        raise AnomalyError(f"`{name}` must hold numbers, not {data!r:.40}.") from None
