"""The logs of the process benchmarks, as DataFrames with pm4py's column names."""

from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb

CASE, ACTIVITY, TIME = "case:concept:name", "concept:name", "time:timestamp"


def real(path: Path) -> pd.DataFrame:
    return wb.EventLog(path, lifecycle=None).to_pm4py()[[CASE, ACTIVITY, TIME]]


def generated(events: int) -> pd.DataFrame:
    """The example orders in order of time, with text ids and one event in fifty misnamed."""
    orders = wb.datasets.order_events(events // 8).iloc[:events]
    random = np.random.default_rng(1)
    rows = np.arange(len(orders))
    misnamed = random.random(len(rows)) < 0.02
    rows[misnamed] = random.integers(0, len(rows), misnamed.sum())
    columns = {
        CASE: "order-" + orders["case"].astype("str"),
        ACTIVITY: orders["activity"].array.take(rows),
        TIME: orders["timestamp"].dt.tz_localize("UTC"),
    }
    return pd.DataFrame(columns)


def many_activities(activities: int = 600, cases: int = 5_000) -> pd.DataFrame:
    """Cases that wander forwards through the activities, and now and then step back."""
    random = np.random.default_rng(2)
    steps = random.choice([-3, 1, 2, 5, 20], (cases, 120), p=[0.05, 0.4, 0.2, 0.2, 0.15])
    places = np.maximum(np.cumsum(steps, axis=1), 0)
    case, step = np.nonzero(np.maximum.accumulate(places, axis=1) < activities)
    columns = {
        CASE: case.astype(str),
        ACTIVITY: np.char.add("step ", places[case, step].astype(str)),
        TIME: pd.to_datetime(step, unit="h", utc=True),
    }
    return pd.DataFrame(columns)
