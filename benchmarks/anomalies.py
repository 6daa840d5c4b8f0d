"""Accuracy and speed of anomaly detection: `python benchmarks/anomalies.py FOLDER`.

The folder has series of the Numenta Anomaly Benchmark as nab.parquet (`series`, `time`, `value`,
`in_window`) and their labelled incidents as nab_windows.csv (`series`, `start`, `end`).
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from statsmodels.tsa.seasonal import STL
from timing import best_of, print_table

import workbench as wb

TOP, WINDOW = 10, 1000
MAD_TO_SIGMA = 1.482602218505602

type Race = tuple[str, int, Callable[[], object], str, Callable[[], object]]


def forest_scores(points: np.ndarray) -> np.ndarray:
    return -IsolationForest(random_state=0).fit(points).score_samples(points)


def highest(rows: pd.DataFrame, *, apart: int = 0) -> pd.DataFrame:
    """One series' highest scores, no two of them within `apart` rows."""
    scores, chosen = rows.score.fillna(-np.inf).to_numpy(copy=True), []
    for _ in range(TOP):
        chosen.append(peak := scores.argmax())
        scores[max(peak - apart, 0) : peak + apart + 1] = -np.inf
    return rows.iloc[chosen]


def windows_hit(rows: pd.DataFrame, windows: pd.DataFrame, *, apart: int = 0) -> str:
    top = pd.concat(highest(own, apart=apart) for _, own in rows.groupby("series")).merge(windows)
    hits = top[top.time.between(top.start, top.end)].drop_duplicates(["series", "start"])
    return f"{len(hits)} of {len(windows)}"


def accuracy(folder: Path) -> None:
    rows = pd.read_parquet(folder / "nab.parquet")
    windows = pd.read_csv(folder / "nab_windows.csv", parse_dates=["start", "end"])
    values = rows.groupby("series").value
    z = (rows.value - values.transform("mean")).abs() / values.transform("std")
    forest = values.transform(lambda own: forest_scores(own.to_numpy()[:, None]))
    contestants = {
        "auto": wb.anomalies(rows, "value", time="time", by="series").to_pandas(),
        "z-score above 3": rows.assign(score=z, is_anomaly=z > 3),
        "Isolation Forest above 0.65": rows.assign(score=forest, is_anomaly=forest > 0.65),
    }
    lines = []
    for name, scored in contestants.items():
        marks = scored[scored.is_anomaly].merge(windows)
        found = marks[marks.time.between(marks.start, marks.end)].groupby(["series", "start"])
        hits = windows_hit(scored, windows), windows_hit(scored, windows, apart=100)
        false_alarms = scored.is_anomaly[~scored.in_window].mean()
        lines.append([name, *hits, f"{found.ngroups} of {len(windows)}", f"{false_alarms:.2%}"])
    headings = ["Top ten hit", "Top ten, 100 rows apart", "Windows marked", "Marked outside"]
    print_table(["Detector", *headings], lines)


def rule_races(random: np.random.Generator) -> list[Race]:
    size = 5_000_000
    frame = pl.DataFrame(
        {"key": random.integers(1000, size=size), "value": random.normal(size=size)}
    )
    value = pl.col("value")
    distance, low, high = (
        (value - value.median()).abs(),
        *(value.quantile(share, "linear") for share in (0.25, 0.75)),
    )
    rules = {
        "zscore": (value - value.mean()).abs() / value.std(ddof=0),
        "mad": distance / (MAD_TO_SIGMA * distance.median()),
        "iqr": pl.max_horizontal(low - value, value - high, 0) / (high - low),
    }

    def race(method: str, by: str | None) -> Race:
        score = rules[method].over(by) if by else rules[method]
        query = frame.lazy().with_columns(score=score).with_columns(is_anomaly=pl.col("score") > 3)

        def ours() -> pl.Series:
            return pl.Series(wb.anomalies(frame, "value", by=by, method=method).to_arrow()["score"])

        np.testing.assert_allclose(ours(), query.collect()["score"], atol=1e-9)
        return f"{method}, 1,000 groups" if by else method, size, ours, "Polars", query.collect

    return [race(method, by) for by in (None, "key") for method in rules]


def learnt_races(random: np.random.Generator) -> list[Race]:
    points = random.normal(size=(100_000, 3))
    frame = pd.DataFrame(points, columns=["a", "b", "c"])
    peers = {
        "isolation_forest": lambda: forest_scores(points),
        "lof": lambda: LocalOutlierFactor(n_jobs=-1).fit(points),
        "ensemble": lambda: (forest_scores(points), LocalOutlierFactor(n_jobs=-1).fit(points)),
    }
    return [
        (name, len(frame), lambda name=name: wb.anomalies(frame, method=name), "scikit-learn", peer)
        for name, peer in peers.items()
    ]


def seasonal_races(random: np.random.Generator) -> list[Race]:
    """STL is told the period, and skips points as R's does by default, which is much faster."""
    count, size = 100, 24 * 84
    values = 5 * np.sin(np.arange(size) * np.pi / 12) + random.normal(size=(count, size))
    times = np.tile(pd.date_range("2026", periods=size, freq="h"), count)
    frame = pd.DataFrame({"key": np.arange(count).repeat(size), "time": times, "v": values.ravel()})

    def ours() -> object:
        return wb.anomalies(frame, "v", time="time", by="key")

    def residuals() -> list[np.ndarray]:
        jumps = {"seasonal_jump": 1, "trend_jump": 5, "low_pass_jump": 3}
        return [STL(own, period=24, robust=True, **jumps).fit().resid for own in values]

    return [("seasonal, 100 series", len(frame), ours, "statsmodels' robust STL", residuals)]


def streaming_races(random: np.random.Generator) -> list[Race]:
    values = random.normal(size=5_000_000)
    value = pl.col("value")
    before = value.shift()
    low, high = (before.rolling_quantile(it, "linear", window_size=WINDOW) for it in (0.25, 0.75))
    rules = {
        "zscore": (value - before.rolling_mean(WINDOW)).abs() / before.rolling_std(WINDOW, ddof=0),
        # Polars has no rolling MAD, so it gets the easier job of the median alone.
        "mad": (value - before.rolling_median(WINDOW)).abs(),
        "iqr": pl.max_horizontal(low - value, value - high, 0) / (high - low),
    }

    def race(method: str, size: int) -> Race:
        def ours() -> np.ndarray:
            return wb.AnomalyDetector(method=method, window=WINDOW).update(values[:size])

        query = pl.LazyFrame({"value": values[:size]}).select(rules[method])
        return f"streaming {method}", size, ours, "Polars, rolling", query.collect

    return [race("zscore", len(values)), race("mad", 1_000_000), race("iqr", 1_000_000)]


def speed() -> None:
    lines = []
    for races in (rule_races, learnt_races, seasonal_races, streaming_races):
        for name, size, ours, peer, theirs in races(np.random.default_rng(0)):
            own, other = best_of(ours), best_of(theirs)
            figures = f"{own * 1e3:,.0f}", f"{size / own / 1e6:.2f}"
            peers = peer, f"{other * 1e3:,.0f}", f"{other / own:.1f}x"
            lines.append([name, f"{size:,}", *figures, *peers])
    print_table(["Method", "Rows", "ms", "M rows/s", "Peer", "Its ms", "Ratio"], lines)


def on_a_stream() -> None:
    size, batch = 2_000_000, 100_000
    times = pd.date_range("2026", periods=size, freq="ms")
    events = pl.DataFrame({"timestamp": times, "value": np.random.default_rng(0).normal(size=size)})

    def run() -> object:
        stream = wb.Stream("benchmark")
        watch = wb.AnomalyDetector(window=WINDOW).attach(stream)
        for part in events.iter_slices(batch):
            stream.push(part)
        stream.flush()
        return watch.results()

    rate = size / best_of(run) / 1e6
    print(f"The z-score on a Stream, in batches of {batch:,}: {rate:.1f}M events a second.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    accuracy(parser.parse_args().folder)
    speed()
    on_a_stream()
