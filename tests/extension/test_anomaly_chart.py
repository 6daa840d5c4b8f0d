import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.extension.anomalies.widget import AnomalyChart


def test_a_long_series_is_thinned_and_a_zoom_brings_back_every_point():
    values = np.random.default_rng(0).normal(size=100_000)
    values[54_321] = 30
    times = pd.date_range("2026", periods=len(values), freq="min")
    chart = AnomalyChart(wb.anomalies(pd.DataFrame({"t": times, "v": values}), time="t"))
    line, _, marks = chart._screen["figure"]["data"]
    assert len(line["y"]) < 1500
    assert max(line["y"]) == marks["y"][0] == 30
    chart.look_at(chart._screen["places"][0])
    assert chart._screen["figure"]["data"][0]["y"] == values[54_170:54_473].tolist()
    with pytest.raises(wb.AnomalyError, match="x axis"):
        chart.span = ["soon", "later"]


def test_an_incident_is_listed_once():
    values = np.random.default_rng(0).normal(size=3000)
    values[1000:1020] += 40
    chart = AnomalyChart(wb.anomalies(pd.DataFrame({"v": values}), method="seasonal"))
    assert len(chart._screen["figure"]["data"][2]["y"]) == 20
    assert len(chart._screen["worst"]) == 1


def test_a_thinned_cloud_keeps_its_middle():
    frame = pd.DataFrame({"v": np.random.default_rng(0).normal(size=100_000)})
    dots = AnomalyChart(wb.anomalies(frame))._screen["figure"]["data"][0]["y"]
    assert len(dots) < 3000
    assert (np.abs(dots) < 1).sum() > 500


def test_groups_are_ranked_and_their_names_stay_text():
    rows = [{"g": "<b>", "v": v} for v in (1, 2, 3, 2, 90)] + [{"g": "", "v": None}]
    chart = AnomalyChart(wb.anomalies(rows, "v", by="g"))
    assert chart._screen["groups"] == [[0, "<b> (1)"], [1, " (0)"]]
    assert "<b>" not in chart.static_html()
    assert "<img" in chart.static_html()
    chart.group = 1
    assert "1 anomaly in 6 rows" in chart.static_text()
