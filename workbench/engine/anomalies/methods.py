"""Every method, on groups that lie end to end. A value that is not finite counts as missing."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.anomalies import spread
from workbench.engine.anomalies.work import STAGE, for_groups
from workbench.engine.columns import threads
from workbench.engine.errors import AnomalyError, suggest
from workbench.engine.jobs import current_job

# The score above which a row is marked.
THRESHOLDS = {
    "zscore": 3.0,
    "mad": 3.5,
    "iqr": 1.5,
    "quantile": 5.0,
    "isolation_forest": 0.65,
    "lof": 2.0,
    "ensemble": 1.0,
    "seasonal": 5.0,
}
EQUAL_WEIGHTS = dict.fromkeys(("zscore", "mad", "iqr", "isolation_forest", "lof"), 1.0)
NEIGHBOURS = 20
QUERIES_A_TASK, ROWS_A_TASK = 2_000, 25_000
FEWEST_TO_LEARN = 4


class Groups(NamedTuple):
    """`values` has a row for each column. `times` rise within a group, but for clock changes."""

    values: np.ndarray
    offsets: np.ndarray
    times: np.ndarray | None = None
    in_seconds: bool = False

    def numbers(self) -> np.ndarray:
        """The number of each row's group."""
        return np.arange(len(self.offsets) - 1, dtype=np.uint32).repeat(np.diff(self.offsets))


class Verdict(NamedTuple):
    """`scores` is NaN without values, and `causes` numbers the column that is furthest out."""

    scores: np.ndarray
    causes: np.ndarray
    expected: np.ndarray  # a row for each column
    periods: np.ndarray | None = None  # by column and group, padded with zeros

    def take(self, rows: np.ndarray | slice) -> Verdict:
        return Verdict(self.scores[rows], self.causes[rows], self.expected[:, rows], self.periods)


def check_method(method: Any, known: Any) -> str:
    if not isinstance(method, str) or method not in known:
        hint = suggest(str(method), known, "methods")
        raise AnomalyError(f"There is no method `{method}` here.", hint=hint)
    return method


def check_positive(value: Any, name: str) -> float:
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if not is_number or not 0 < value < np.inf:
        raise AnomalyError(f"`{name}` must be a number above zero, not {value!r:.40}.")
    return float(value)


def check_weights(weights: Any, known: Mapping[str, float]) -> dict[str, float]:
    """Shares that add up to one. A weight of zero leaves a method out."""
    weights = known if weights is None else weights
    if not isinstance(weights, Mapping) or not any(weights.values()):
        raise AnomalyError('`weights` gives methods their weights, as in {"mad": 2, "iqr": 1}.')
    checked = {
        check_method(method, known): check_positive(weight, f"weights[{method!r}]")
        for method, weight in weights.items()
        if weight != 0
    }
    return {method: weight / sum(checked.values()) for method, weight in checked.items()}


def judge(groups: Groups, method: str, weights: Mapping[str, float] | None = None) -> Verdict:
    if method == "ensemble":
        return _ensemble(groups, weights or check_weights(None, EQUAL_WEIGHTS))
    if method in ("isolation_forest", "lof"):
        return _learnt(groups, _isolation if method == "isolation_forest" else _local_outliers)
    if method in spread.RULES:
        return judge_by_rule(groups.values, groups.numbers(), method)
    columns = [_judge_series(groups, values) for values in groups.values]
    scores, expected, periods = zip(*columns, strict=True)
    return Verdict(*worst(scores, expected), np.stack(periods))


def judge_by_rule(columns: Iterable[np.ndarray], numbers: np.ndarray, method: str) -> Verdict:
    """The rules need no order, only the number of each row's group."""
    judged = [spread.judge_rows(values, numbers, method) for values in columns]
    return Verdict(*worst(*zip(*judged, strict=True)))


def worst(
    scores: Sequence[np.ndarray], expected: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each column's own: each row's highest score, its column, and `expected` as one array."""
    highest, causes = scores[0], np.zeros(len(scores[0]), np.int32)
    for place, own in enumerate(scores[1:], 1):
        worse = (own > highest) | np.isnan(highest)
        highest[worse], causes[worse] = own[worse], place
    return highest, causes, np.stack(expected) if len(expected) > 1 else expected[0][None]


def _judge_series(groups: Groups, values: np.ndarray) -> tuple[np.ndarray, ...]:
    from workbench.engine.anomalies import seasonal, seasons

    assert groups.times is not None
    present = np.isfinite(values)
    offsets, times = groups.offsets, groups.times
    if has_gaps := not present.all():
        offsets = np.concatenate([[0], np.cumsum(present)])[offsets]
        values, times = values[present], times[present]
    values = np.clip(values, -spread.LARGEST, spread.LARGEST)
    scores, expected = np.empty(len(values)), np.empty(len(values))
    periods = np.zeros((len(offsets) - 1, seasons.MOST_SEASONS))

    def work(first: int, stop: int) -> None:
        own, found = offsets[first : stop + 1], periods[first:stop]
        seasonal.judge_series(times, values, own, groups.in_seconds, scores, expected, found)

    for_groups(offsets, work)
    if not has_gaps:
        return scores, expected, periods
    padded = np.full((2, len(present)), np.nan)
    padded[:, present] = scores, expected
    return padded[0], padded[1], periods


def _ensemble(groups: Groups, weights: Mapping[str, float]) -> Verdict:
    """Each score `s` with threshold `t` votes `2s / (s + t)`: 1 at the threshold, and below 2."""
    verdicts = {method: judge(groups, method) for method in weights}
    total = sum(weights[name] * vote(it.scores, name) for name, it in verdicts.items())
    leader = verdicts.get("seasonal") or verdicts.get("mad") or next(iter(verdicts.values()))
    return leader._replace(scores=np.asarray(total))


def vote(scores: np.ndarray, method: str) -> np.ndarray:
    return 2 - 2 * THRESHOLDS[method] / (scores + THRESHOLDS[method])


def _learnt(groups: Groups, model: Callable[[np.ndarray], np.ndarray]) -> Verdict:
    """The model sees all columns at once, in robust units, and a missing value as the median."""
    numbers = groups.numbers()
    judged = [spread.judge_rows(values, numbers, "mad") for values in groups.values]
    points = np.empty(groups.values.shape[::-1])
    for place, (values, (sizes, centres)) in enumerate(zip(groups.values, judged, strict=True)):
        # The forest works in single precision.
        points[:, place] = np.nan_to_num(np.copysign(sizes, values - centres)).clip(-1e30, 1e30)
    verdict = Verdict(*worst(*zip(*judged, strict=True)))  # overwrites the first sizes
    job, scores = current_job(), verdict.scores
    for start, stop in itertools.pairwise(groups.offsets):
        job.report(STAGE, start / max(len(scores), 1))
        rows = start + np.flatnonzero(~np.isnan(scores[start:stop]))
        can_learn = len(rows) >= FEWEST_TO_LEARN and points[rows].any()
        scores[rows] = model(points[rows]) if can_learn else 0
    return verdict


def _isolation(points: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(random_state=0).fit(points)
    parts = np.split(points, range(ROWS_A_TASK, len(points), ROWS_A_TASK))
    tasks = [functools.partial(forest.score_samples, part) for part in parts]
    return -np.concatenate(threads.run_all(STAGE, tasks, len(points) * forest.n_estimators))


def _local_outliers(points: np.ndarray) -> np.ndarray:
    """scikit-learn's factor, but searched for in parts, so that an interrupt is heard."""
    from sklearn.neighbors import NearestNeighbors

    distinct, places, copies = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) <= FEWEST_TO_LEARN:
        return 1 + np.abs(points).max(axis=1) / THRESHOLDS["mad"]
    wanted = min(NEIGHBOURS, len(points) // 2)
    index = NearestNeighbors(n_neighbors=min(wanted + 1, len(distinct))).fit(distinct)
    parts = np.split(distinct, range(QUERIES_A_TASK, len(distinct), QUERIES_A_TASK))
    tasks = [functools.partial(index.kneighbors, part) for part in parts]
    found = threads.run_all(STAGE, tasks, len(distinct) * NEIGHBOURS)
    distances, neighbours = (np.concatenate(it) for it in zip(*found, strict=True))
    # A neighbour counts once for each copy, until there are enough. The first is the point itself.
    shares = np.diff(np.minimum(copies[neighbours].cumsum(axis=1) - 1, wanted), prepend=0) / wanted
    radii = np.where(shares > 0, distances, 0).max(axis=1)
    # A crowd of copies has an infinite density, so spread it over the usual gap between points.
    crowded = copies > wanted
    radii[crowded] = np.median(distances[:, 1]) / 2 * np.sqrt(wanted / copies[crowded])
    reach = (shares * np.maximum(distances, radii[neighbours])).sum(axis=1) + 1e-10
    return (reach * (shares / reach[neighbours]).sum(axis=1))[places]
