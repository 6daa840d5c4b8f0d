import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import workbench as wb
from workbench.engine.anomalies import detector as detector_module


def readings(size=600):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "timestamp": pd.date_range("2026", periods=size, freq="s"),
            "key": random.choice(np.array(["a", "b", None]), size),
            "value": random.normal(size=size),
        }
    )
    frame.loc[::41, "value"] = np.nan
    frame.loc[[200, 450], "value"] = 40
    return frame


@pytest.mark.parametrize("window", [20, 33])
@pytest.mark.parametrize("method", ["zscore", "mad", "iqr"])
def test_scores_match_numpy_on_each_window(method, window):
    values = np.random.default_rng(window).normal(size=3000).round(1)
    before, now = sliding_window_view(values, window)[:-1], values[window:]
    low, middle, high = np.quantile(before, [0.25, 0.5, 0.75], axis=1)
    expected = {
        "zscore": abs(now - before.mean(1)) / before.std(1),
        "mad": abs(now - middle) / np.median(abs(before - middle[:, None]), 1) * 0.6744897502,
        "iqr": np.maximum(np.maximum(low - now, now - high), 0) / (high - low),
    }[method]
    scores = wb.AnomalyDetector(method=method, window=window).update(values)
    np.testing.assert_allclose(scores[window:], expected, atol=1e-8)


@pytest.mark.parametrize("method", ["zscore", "mad", "iqr", "ensemble"])
def test_cuts_and_forms_make_no_difference(method):
    frame, options = readings(), {"window": 25, "warmup": 5, "method": method}
    whole = wb.AnomalyDetector(by="key", **options).update(frame).to_pandas()
    detector = wb.AnomalyDetector(by="key", **options)
    scores = [*detector.update(frame[:7]).to_pandas().score]
    scores += [detector.update(row)["score"] for row in frame[7:300].to_dict("records")]
    scores += [*detector.update(frame[300:]).to_pandas().score]
    np.testing.assert_array_equal(np.array(scores, float), whole.score)
    alone = wb.AnomalyDetector(**options).update(frame.value[frame.key == "b"])
    np.testing.assert_array_equal(alone, whole.score[frame.key == "b"])


def test_a_huge_value_leaves_no_trace():
    values = 1e9 + np.random.default_rng(0).normal(size=500)
    clean = wb.AnomalyDetector(window=50).update(values)
    values[120] = 1e100
    np.testing.assert_allclose(wb.AnomalyDetector(window=50).update(values)[171:], clean[171:])


@pytest.mark.parametrize("method", ["zscore", "mad", "iqr", "ensemble"])
def test_a_constant_and_then_a_spike(method):
    detector = wb.AnomalyDetector(window=40, method=method)
    assert not detector.update([0.1] * 200)[30:].any()
    assert detector.update({"value": 5})["is_anomaly"]


def test_too_many_keys_are_refused_and_change_nothing(monkeypatch):
    monkeypatch.setattr(detector_module, "default_memory_limit", lambda: 10_000)
    detector = wb.AnomalyDetector(by="key", window=10, warmup=2)
    detector.update([{"key": 0, "value": 1}, {"key": 0, "value": 3}])
    with pytest.raises(wb.LimitError, match="100 keys"):
        detector.update([{"key": key, "value": 9} for key in range(100)])
    assert detector.update({"key": 0, "value": 4})["score"] == 2


@pytest.mark.parametrize("data", [["x"], [[1, 2]], {"valve": 1}, {"value": [1, 2]}], ids=str)
def test_bad_input_is_refused(data):
    with pytest.raises(wb.AnomalyError):
        wb.AnomalyDetector().update(data)


def test_a_restart_from_a_checkpoint_goes_on_where_it_stopped(tmp_path):
    frame, heard = readings(), []
    options = {"by": "key", "window": 50, "threshold": 6}
    for part in (frame[:440], frame[440:]):
        stream = wb.Stream("readings", checkpoint=tmp_path / "saved")
        watch = wb.AnomalyDetector(**options).attach(stream)
        watch.subscribe(lambda row: 1 / 0)
        watch.subscribe(heard.append)
        stream.push(part[:5])
        for event in part[5:30].to_dict("records"):
            stream.push(event)
        stream.push(part[30:])
        stream.checkpoint()
    whole = wb.AnomalyDetector(**options).update(frame).to_pandas().query("is_anomaly")
    assert whole.index.tolist() == [200, 450]
    assert [row["score"] for row in heard] == whole.score.tolist()
    assert watch.results().to_pandas().score.tolist() == whole.score.tolist()
    assert "ZeroDivisionError" in str(stream.failures().to_list())


def test_a_rule_can_be_watched_and_events_may_gain_fields():
    stream = wb.Stream("growing")
    watch = wb.AnomalyDetector("value", window=4).attach(stream.rule("SELECT *"))
    assert len(watch.results()) == 0
    stream.push({"timestamp": "2026-01-01"})
    with pytest.raises(wb.AnomalyError, match="`value`"):
        watch.results()
    for value in (1, 2, 1, 2, 50):
        stream.push({"timestamp": "2026-01-02", "value": value})
    assert len(watch.results()) == 1
    stream.push({"timestamp": "2026-01-03", "value": 900.5, "note": "new"})
    watch.stop()
    stream.push({"timestamp": "2026-01-04", "value": 1e9})
    assert watch.results().to_pandas().value.tolist() == [50, 900.5]
