"""Forecasts and intervals against what happened next."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from workbench.engine.forecasting.models import Panel, fit

M3 = Path(__file__).parents[5] / "shared" / "data" / "forecast"
NOISE = np.random.default_rng(3).normal(size=(300, 84))
PROCESSES = {
    "noise": NOISE,
    "walk": NOISE.cumsum(axis=1),
    "ar": lfilter([1], [1, -0.7], NOISE),
    "airline": lfilter(
        np.convolve([1, -0.4], [1, *[0] * 11, -0.6]),
        np.convolve([1, -1], [1, *[0] * 11, -1]),
        NOISE,
    ),
}


def coverage(prediction, future):
    return ((prediction.lower <= future) & (future <= prediction.upper)).mean()


@pytest.mark.parametrize(
    ("period", "season", "most_smape", "most_mase"),
    [("yearly", 1, 16.7, 2.77), ("quarterly", 4, 8.95, 1.08), ("monthly", 12, 13.6, 0.83)],
)
def test_auto_beats_theta_on_m3(period, season, most_smape, most_mase):
    if not M3.exists() and not os.environ.get("CI"):
        pytest.skip(f"The M3 data is not in {M3}.")
    table = pd.read_parquet(M3 / f"m3_{period}.parquet")
    history = Panel.of(values for _, values in table[~table.test].groupby("series").value)
    future = np.array([values for _, values in table[table.test].groupby("series").value])
    prediction = fit(history, "auto", season=season).predict(future.shape[1])
    misses = np.abs(prediction.mean - future)
    scales = [np.abs(values[season:] - values[:-season]).mean() for values in history]
    assert (200 * misses / (prediction.mean + future)).mean() <= most_smape
    assert (misses.mean(axis=1) / scales).mean() <= most_mase
    assert 0.93 <= coverage(prediction, future) <= 0.97


@pytest.mark.parametrize("values", PROCESSES.values(), ids=PROCESSES)
def test_intervals_hold_their_level(values):
    fits = fit(Panel.of(100 + values[:, :72]), "auto", season=12)
    future = 100 + values[:, 72:]
    assert 0.92 <= coverage(fits.predict(12, 95), future) <= 0.985
    assert 0.75 <= coverage(fits.predict(12, 80), future) <= 0.89


def test_intervals_reach_up_to_lumpy_demand():
    random = np.random.default_rng(4)
    demand = random.poisson(4, (300, 72)) * (random.random((300, 72)) < 0.3)
    prediction = fit(Panel.of(demand[:, :60]), "auto", season=12).predict(12)
    assert 0.95 <= coverage(prediction, demand[:, 60:]) <= 0.99


def test_departures_from_an_hourly_pattern_fade():
    hours = np.arange(748)
    pattern = 100 + 4 * np.sin(hours * np.pi / 12) * (hours % 168 < 120)
    noise = lfilter([1], [1, -0.7], np.random.default_rng(5).normal(size=(20, len(hours))))
    history = Panel.of((pattern + noise)[:, :700])

    def miss(model):
        mean = fit(history, model, season=168).predict(48).mean
        return np.abs(mean - pattern[700:])[:, 12:].mean()

    assert miss("auto") < 0.7 * min(miss("ets"), miss("seasonal_naive"))


def test_the_search_finds_the_orders_of_long_series():
    noise = np.random.default_rng(6).normal(size=(20, 600))
    fits = fit(Panel.of(lfilter([1], [1, -0.5, 0.6], noise)), "arima", season=1)
    assert sum(found["order"] == [2, 0, 0] for found in fits.parameters) >= 10
