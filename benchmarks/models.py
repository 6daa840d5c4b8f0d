"""AutoML beside scikit-learn's default histogram gradient boosting, on held-out rows.

    python benchmarks/models.py [--seconds 30] [--split 0] [tables ...]

With no names it runs the first five tables. `budgets` and `speed` name the two other parts.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.express as px
from sklearn import datasets, metrics
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from statsmodels import datasets as studies
from timing import best_of, print_table

import workbench as wb
from workbench.engine.models.training import automl

FLIGHTS = Path(__file__).parents[2] / "shared" / "data" / "tables" / "flights.parquet"
KNOWN_BEFORE_TAKE_OFF = [
    "month", "day", "sched_dep_time", "sched_arr_time", "carrier", "flight", "tailnum", "origin",
    "dest", "distance", "time_hour",
]  # fmt: skip
MOST_PEER_CATEGORIES = 255
ROWS_TIMED = 300


def flights(target: str) -> pd.DataFrame:
    frame = pd.read_parquet(FLIGHTS).dropna(subset="arr_delay")
    if target == "late":
        return frame[KNOWN_BEFORE_TAKE_OFF].assign(late=frame["arr_delay"] > 15)
    return frame[[*KNOWN_BEFORE_TAKE_OFF, "dep_delay", "arr_delay"]]


def study(name: str) -> pd.DataFrame:
    return getattr(studies, name).load_pandas().data


def bundled(name: str) -> pd.DataFrame:
    return getattr(datasets, f"load_{name}")(as_frame=True).frame


TABLES: dict[str, tuple[Callable[[], pd.DataFrame], str]] = {
    "flights_late": (lambda: flights("late"), "late"),
    "breast_cancer": (lambda: bundled("breast_cancer"), "target"),
    "diabetes": (lambda: bundled("diabetes"), "target"),
    "randhie": (lambda: study("randhie"), "mdvis"),
    "gapminder": (px.data.gapminder, "lifeExp"),
    "flights_delay": (lambda: flights("arr_delay"), "arr_delay"),
    "digits": (lambda: bundled("digits"), "target"),
    "wine": (lambda: bundled("wine"), "target"),
    "fair": (lambda: study("fair").eval("affairs = affairs > 0"), "affairs"),
    "anes96": (lambda: study("anes96"), "PID"),
    "modechoice": (lambda: study("modechoice"), "choice"),
    "tips": (px.data.tips, "tip"),
    "carshare": (px.data.carshare, "car_hours"),
}


def for_peer(frame: pd.DataFrame) -> pd.DataFrame:
    """Text as categories, or as codes where there are too many, and times as numbers."""
    frame = frame.copy()
    for name, column in frame.items():
        if pd.api.types.is_datetime64_any_dtype(column):
            frame[name] = column.astype("int64")
        elif not pd.api.types.is_numeric_dtype(column):
            coded = column.astype("category")
            frame[name] = coded if column.nunique() <= MOST_PEER_CATEGORIES else coded.cat.codes
    return frame


def milliseconds_a_row(model: wb.Model, frame: pd.DataFrame) -> np.ndarray:
    times = []
    for row in frame.sample(ROWS_TIMED, replace=True, random_state=0).to_dict("records"):
        started = time.perf_counter()
        model.predict_one(row)
        times.append(time.perf_counter() - started)
    return np.array(times) * 1000


def compare(name: str, seconds: float, split: int) -> list[object]:
    load, target = TABLES[name]
    frame = load().reset_index(drop=True)
    train, test = train_test_split(frame, test_size=0.25, random_state=split)
    started = time.perf_counter()
    model = automl(train, target, seconds=seconds)
    took = time.perf_counter() - started

    features, truth = for_peer(frame.drop(columns=target)), test[target]
    kind = HistGradientBoostingClassifier if model.classes else HistGradientBoostingRegressor
    peer = kind(random_state=0).fit(features.loc[train.index], train[target])
    unseen, ours = features.loc[test.index], model.evaluate(test)
    if model.classes:
        loss = metrics.log_loss(truth, peer.predict_proba(unseen), labels=peer.classes_)
        theirs = {"log_loss": loss, "accuracy": peer.score(unseen, truth)}
    else:
        error = metrics.root_mean_squared_error(truth, peer.predict(unseen))
        theirs = {"rmse": error, "r2": peer.score(unseen, truth)}
    scores = [f"{metric} {ours[metric]:.4g} / {value:.4g}" for metric, value in theirs.items()]
    median, slow = np.percentile(milliseconds_a_row(model, test), [50, 99])
    facts = [f"{took:.1f}", len(model.leaderboard), f"{median:.2f}", f"{slow:.2f}"]
    return [name, f"{len(frame):,}", *scores, *facts]


def budgets() -> None:
    rows = []
    for size, seconds in [(1000, 1), (2_000_000, 1), (2_000_000, 5)]:
        sales = wb.datasets.sales(size)
        started = time.perf_counter()
        model = automl(sales, "revenue", seconds=seconds)
        took = time.perf_counter() - started
        rows.append([f"{size:,}", seconds, f"{took:.2f}", f"{model.rows:,}"])
    print_table(["rows", "budget, s", "took, s", "rows used"], rows)


def speed() -> None:
    """The same boosting, predicted by the kernels from raw columns and by scikit-learn."""
    frame = study("randhie")
    features, many = frame.drop(columns="mdvis"), frame.sample(200_000, replace=True)
    model = automl(frame, "mdvis", trials=1, algorithms="gradient_boosting")
    settings = model.leaderboard.to_list()[0]["settings"]
    rounds = int(settings.partition("rounds=")[2].partition(",")[0])
    peer = HistGradientBoostingRegressor(max_iter=rounds, early_stopping=False)
    peer.fit(features.to_numpy(), frame["mdvis"])
    row, matrix = features.iloc[0].to_dict(), many[features.columns].to_numpy()
    cases = {
        "1 row": (lambda: model.predict_one(row), lambda: peer.predict(matrix[:1])),
        "200,000 rows": (lambda: model.predict(many), lambda: peer.predict(matrix)),
    }
    rows = []
    for name, calls in cases.items():
        ours, theirs = (best_of(call) * 1000 for call in calls)
        rows.append([name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"])
    print_table([f"{rounds} trees", "ms", "scikit-learn, ms", "ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--split", type=int, default=0, help="the seed of the held-out rows")
    parser.add_argument("names", nargs="*", choices=[*TABLES, "budgets", "speed"])
    arguments = parser.parse_args()
    names = arguments.names or [*list(TABLES)[:5], "budgets", "speed"]
    tables = [name for name in names if name in TABLES]
    if not FLIGHTS.exists():
        tables = [name for name in tables if not name.startswith("flights")]
    if tables:
        headings = ["table", "rows", "ours / peer", "ours / peer", "s", "trials", "row, ms", "p99"]
        print_table(
            headings, [compare(name, arguments.seconds, arguments.split) for name in tables]
        )
    for part in (budgets, speed):
        if part.__name__ in names:
            part()


if __name__ == "__main__":
    main()
