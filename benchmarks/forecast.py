"""Accuracy and time of `wb.forecast`: `python benchmarks/forecast.py FOLDER`.

The folder has the M3 competition as m3_yearly.parquet, m3_quarterly.parquet and
m3_monthly.parquet, with the columns `series`, `time`, `value` and `test`. `--peer` names the
Python of an environment with statsforecast, which needs an older pandas than ours.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import best_of, print_table

import workbench as wb
from workbench.engine.forecasting.models import Panel, Prediction

SEASONS = {"yearly": 1, "quarterly": 4, "monthly": 12}
FREQUENCIES = {1: "YS", 4: "QS", 12: "MS", 52: "W"}
FIRST_CALL = """
import time, workbench as wb
sales = wb.datasets.sales()
for _ in range(2):
    started = time.perf_counter()
    wb.forecast(sales, 12, value="revenue", by="product_id", freq="month", agg="sum").to_pandas()
    print(time.perf_counter() - started)
"""
SCORES = ("sMAPE", "MASE", "In the 95% interval")
PEERS = {"ets": "AutoETS", "arima": "AutoARIMA", "auto": "AutoETS"}


class Task(NamedTuple):
    history: Panel
    future: np.ndarray
    season: int
    times: np.ndarray  # in line with the history

    def take(self, rows: np.ndarray) -> Task:
        times = self.times[self.history.positions(rows, self.history.lengths[rows])]
        return Task(self.history.take(rows), self.future[rows], self.season, times)

    def run(self, model: str) -> tuple[Prediction, float]:
        """The forecasts, and the CPU seconds of all threads."""
        series = self.history.spread(np.arange(len(self.history)))
        table = pd.DataFrame({"series": series, "time": self.times, "value": self.history.values})
        started = time.process_time()
        found = wb.forecast(table, self.future.shape[1], by="series", model=model).to_pandas()
        seconds = time.process_time() - started
        columns = (found[name].to_numpy() for name in ("forecast", "lower", "upper"))
        return Prediction(*(column.reshape(self.future.shape) for column in columns)), seconds

    def scores(self, prediction: Prediction) -> list[str]:
        lag, misses = self.season, np.abs(prediction.mean - self.future)
        scales = [np.abs(values[lag:] - values[:-lag]).mean() for values in self.history]
        smape = (200 * misses / (np.abs(prediction.mean) + np.abs(self.future))).mean()
        inside = (prediction.lower <= self.future) & (self.future <= prediction.upper)
        mase = (misses.mean(axis=1) / scales).mean()
        return [f"{smape:.2f}", f"{mase:.3f}", f"{inside.mean():.1%}"]


def read_m3(folder: Path, period: str) -> Task:
    table = pd.read_parquet(folder / f"m3_{period}.parquet").sort_values(["series", "time"])
    history = Panel.of(values for _, values in table[~table.test].groupby("series").value)
    future = np.array([values for _, values in table[table.test].groupby("series").value])
    return Task(history, future, SEASONS[period], table.time[~table.test].to_numpy())


def windows(columns: list[np.ndarray], season: int, points: int, horizon: int) -> Task:
    """Stretches of each series, with futures that do not overlap."""
    stretches = np.array(
        [
            values[start : start + points + horizon]
            for values in columns
            for start in range(0, len(values) - points - horizon + 1, horizon)
        ]
    )
    dates = pd.date_range("2000-01-01", periods=points, freq=FREQUENCIES[season])
    times = np.tile(dates, len(stretches))
    return Task(Panel.of(stretches[:, :points]), stretches[:, points:], season, times)


def other_tasks() -> dict[str, Task]:
    """The data sets that come with statsmodels, and processes whose noise is known."""
    from statsmodels import datasets

    economy = datasets.macrodata.load_pandas().data.drop(columns=["year", "quarter"])
    sea = datasets.elnino.load_pandas().data.drop(columns="YEAR").to_numpy().ravel()
    carbon = datasets.co2.load_pandas().data.co2.interpolate().to_numpy()
    nile = datasets.nile.load_pandas().data.volume.to_numpy()
    random, times = np.random.default_rng(0), np.arange(84)
    noise = random.normal(size=(500, len(times)))
    line = 100 + times + 10 * np.sin(times * np.pi / 6)
    demand = random.poisson(4, noise.shape) * (random.random(noise.shape) < 0.3)
    return {
        "US economy, quarterly": windows(list(economy.to_numpy().T), 4, 60, 8),
        "Sea temperature, monthly": windows([sea], 12, 120, 12),
        "CO2, weekly": windows([carbon], 52, 208, 26),
        "Nile, yearly": windows([nile], 1, 30, 4),
        "Simulated noise": windows(list(100 + noise), 12, 72, 12),
        "Simulated random walks": windows(list(100 + noise.cumsum(axis=1)), 12, 72, 12),
        "Simulated trend and season": windows(list(line + 2 * noise), 12, 72, 12),
        "Simulated intermittent demand": windows(list(demand), 12, 72, 12),
    }


def show_accuracy(tasks: dict[str, Task], models: tuple[str, ...]) -> None:
    rows = []
    for name, task in tasks.items():
        for model in models:
            prediction, seconds = task.run(model)
            with np.errstate(invalid="ignore"):  # sMAPE is undefined where both values are zero
                scores = task.scores(prediction)
            rows.append([name, model, *scores, f"{seconds / len(task.history) * 1e3:.2f}"])
    print_table(["Series", "Model", *SCORES, "CPU ms a series"], rows)


def show_peer(task: Task, python: str, sample: int) -> None:
    task = task.take(np.linspace(0, len(task.history) - 1, sample).astype(np.int64))
    series = [values.tolist() for values in task.history]
    question = {"series": series, "season": task.season, "horizon": task.future.shape[1]}
    command = [python, str(Path(__file__).with_name("forecast_peer.py"))]
    answers = json.loads(subprocess.check_output(command, input=json.dumps(question), text=True))
    rows = []
    for model, peer in PEERS.items():
        prediction, ours = task.run(model)
        theirs, other = answers[peer]["seconds"], Prediction(*np.array(answers[peer]["prediction"]))
        times = [f"{seconds / sample * 1e3:.2f}" for seconds in (ours, theirs)]
        errors = [task.scores(one)[1] for one in (prediction, other)]
        rows.append([model, peer, *times, f"{theirs / ours:.0f}x", *errors])
    print_table(["Model", "Peer", "CPU ms", "Peer's ms", "Ratio", "MASE", "Peer's MASE"], rows)


def show_scaling(task: Task) -> None:
    rows, first = [], None
    for copies in (1, 10):
        larger = task.take(np.tile(np.arange(len(task.history)), copies))
        started = time.perf_counter()
        _, seconds = larger.run("auto")
        wall, first = time.perf_counter() - started, first or seconds
        rows.append(
            [len(larger.history), f"{seconds:.1f}", f"{wall:.1f}", f"{seconds / first:.1f}x"]
        )
    print_table(["Monthly series", "CPU s", "Wall s", "CPU ratio"], rows)


def show_raw_rows() -> None:
    first, second = subprocess.check_output([sys.executable, "-c", FIRST_CALL]).split()
    sales, months = wb.datasets.sales(5_000_000), pd.Grouper(key="sold_at", freq="MS")
    options = {"value": "revenue", "by": "product_id", "freq": "month", "agg": "sum"}
    seconds = {
        "100,000 orders, first call of a process": float(first),
        "100,000 orders, second call": float(second),
        "5,000,000 orders": best_of(lambda: wb.forecast(sales, 12, **options).to_pandas()),
        "The same, only rolled up by pandas": best_of(
            lambda: sales.groupby(["product_id", months]).revenue.sum()
        ),
    }
    print_table(["Raw rows", "Seconds"], [[name, f"{it:.3f}"] for name, it in seconds.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", help="a Python that has statsforecast")
    parser.add_argument("--sample", type=int, default=40, help="monthly series for the peer")
    options = parser.parse_args()
    m3 = {f"M3 {period}": read_m3(options.folder, period) for period in SEASONS}
    m3["M3 yearly"].run("auto")  # loading is timed apart, in a process of its own
    show_accuracy(m3, ("auto", "ets", "arima", "ces", "theta"))
    show_accuracy(other_tasks(), ("auto", "seasonal_naive"))
    if options.peer:
        show_peer(m3["M3 monthly"], options.peer, options.sample)
    show_scaling(m3["M3 monthly"])
    show_raw_rows()


if __name__ == "__main__":
    main()
