import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

import workbench as wb
from workbench.engine.anomalies.methods import THRESHOLDS

METHODS = ["auto", *THRESHOLDS]


def fences(values):
    low, high = np.quantile(values, [0.25, 0.75])
    return np.maximum(np.maximum(low - values, values - high), 0) / (high - low)


def ninth_deciles(values):
    distances = np.abs(values - np.median(values))
    return distances / np.quantile(distances, 0.9, method="lower") * stats.norm.ppf(0.95)


ORACLES = {
    "zscore": lambda x: np.abs(stats.zscore(x)),
    "mad": lambda x: np.abs(x - np.median(x)) / stats.median_abs_deviation(x, scale="normal"),
    "iqr": fences,
    "quantile": ninth_deciles,
}


def cloud(rows=400):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)), columns=["a", "b"])


@pytest.mark.parametrize("method", ORACLES)
def test_rules_match_scipy_in_each_group(method):
    frame = cloud().assign(g=["x", None, "y", "z"] * 100, h=np.arange(400) % 3)
    frame.loc[::17, "a"] = np.nan
    found = wb.anomalies(frame, "a", by=["g", "h"], method=method).to_pandas()
    known = frame.dropna(subset="a").groupby(["g", "h"], dropna=False).a
    expected = known.transform(ORACLES[method]).reindex(frame.index)
    np.testing.assert_allclose(found.score, expected, atol=1e-12)
    assert found.is_anomaly.tolist() == (expected > THRESHOLDS[method]).tolist()
    pd.testing.assert_frame_equal(found[frame.columns], frame)


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize("pattern", ["ties", "sorted", "pyramid"])
def test_rules_on_several_threads_and_patterned_values(method, pattern):
    steps = np.arange(300_001.0)
    values = {"ties": steps % 7, "sorted": steps, "pyramid": abs(steps - 150_000)}[pattern]
    frame = pd.DataFrame({"g": steps % 3, "v": values})
    found = wb.anomalies(frame, "v", by="g", method=method).to_pandas()
    expected = frame.groupby("g").v.transform(ORACLES[method])
    np.testing.assert_allclose(found.score, expected, atol=1e-9)


def test_the_forest_and_lof_are_those_of_scikit_learn():
    frame = cloud(7000)
    scaled = ((frame - frame.median()) / stats.median_abs_deviation(frame, scale="normal")).values
    forest = -IsolationForest(random_state=0).fit(scaled).score_samples(scaled)
    factors = -LocalOutlierFactor().fit(scaled).negative_outlier_factor_
    for method, expected in {"isolation_forest": forest, "lof": factors}.items():
        np.testing.assert_allclose(wb.anomalies(frame, method=method).to_pandas().score, expected)


def test_the_ensemble_is_the_weighted_mean_of_votes():
    frame = cloud()
    z, iqr = ORACLES["zscore"](frame.a), fences(frame.a)
    found = wb.anomalies(frame, "a", method="ensemble", weights={"zscore": 3, "iqr": 1, "lof": 0})
    np.testing.assert_allclose(found.to_pandas().score, 1.5 * z / (z + 3) + 0.5 * iqr / (iqr + 1.5))


@pytest.mark.parametrize("method", METHODS)
def test_the_cause_is_the_column_that_is_off(method):
    frame = cloud() * [1000, 1] + [0, 50]
    frame.loc[123, "b"] = 80
    (row,) = wb.anomalies(frame, method=method).top(1).to_list()
    assert (row["b"], row["cause"], row["is_anomaly"]) == (80, "b", True)
    assert row["expected"] == pytest.approx(50, abs=1)


@pytest.mark.parametrize("method", METHODS)
def test_awkward_groups_do_not_disturb_each_other(method):
    groups = {
        "constant": [0.1] * 40,
        "one": [3.0],
        "empty": [None, np.inf],
        "huge": [1e308, -1e308, 0, 1, 2],
        "spike": [0.0] * 30 + [7.0],
    }
    rows = [{"g": g, "v": v} for g, values in groups.items() for v in values]
    found = wb.anomalies(rows, "v", by="g", method=method).to_pandas()
    assert found.score.isna().tolist() == (found.g == "empty").tolist()
    assert found[found.is_anomaly & (found.g != "huge")].v.tolist() == [7]
    assert len(wb.anomalies(cloud()[:0], method=method).top()) == 0


def test_auto_sees_an_odd_combination_of_ordinary_values():
    frame = cloud(2000).assign(b=lambda it: it.a + it.b / 20)
    frame.loc[7] = 1.5, -1.5
    found = wb.anomalies(frame).to_pandas()
    assert found.score.idxmax() == 7
    assert found.is_anomaly[7]


@pytest.mark.parametrize("by", [None, "product_id"])
def test_auto_marks_few_rows_of_skewed_and_lumpy_columns(by):
    assert wb.anomalies(wb.datasets.sales(20_000), "revenue", by=by).count < 300


def test_a_lone_row_among_many_copies_stands_out():
    sales = wb.datasets.sales(20_000).query("product_id == 4").reset_index(drop=True)
    sales.loc[100, ["quantity", "revenue"]] = 1, 74.7
    found = wb.anomalies(sales, ["quantity", "revenue"]).to_pandas()
    assert found.is_anomaly[100]
    assert found.is_anomaly.mean() < 0.02


def test_a_column_called_score_is_kept():
    found = wb.anomalies([{"score": 1}, {"score": 3}], "score", method="zscore").to_pandas()
    assert (found.input_score.tolist(), found.score.tolist()) == ([1, 3], [1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "aa"}, "Did you mean `a`"),
        ({"columns": "text"}, "`text` holds"),
        ({"columns": []}, "no column of numbers"),
        ({"method": "zcore"}, "Did you mean `zscore`"),
        ({"threshold": -1}, "above zero"),
        ({"method": "mad", "weights": {"mad": 1}}, "ensemble"),
        ({"weights": {"mad": -1}}, "above zero"),
        ({"time": "text"}, "`text`"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.anomalies(cloud().assign(text="x"), **options)


@pytest.mark.parametrize("method", ["auto", "mad"])
def test_aql_gives_the_same_scores(method):
    frame = cloud().assign(g=np.arange(400) // 100, t=np.arange(400))
    query = "FOR r IN rows COLLECT g = r.g INTO own = r.a RETURN ANOMALY_SCORE(own, @method)"
    scores = wb.aql(query, {"rows": frame}, {"method": method}).to_list()
    found = wb.anomalies(frame, "a", time="t", by="g", method=method)
    np.testing.assert_allclose(np.concatenate(scores), found.to_pandas().score)


def test_aql_keeps_nulls_and_names_mistakes():
    query = 'RETURN [ANOMALY_SCORE([1, null, 3], "zscore"), ANOMALY_SCORE([]), ANOMALY_SCORE(null)]'
    assert wb.aql(query).to_list() == [[[1, None, 1], [], None]]
    with pytest.raises(wb.QueryError, match="array of numbers"):
        wb.aql('RETURN ANOMALY_SCORE(["a"])')
    with pytest.raises(wb.QueryError, match="Did you mean `mad`"):
        wb.aql('RETURN ANOMALY_SCORE([1], "madd")')


def test_columns_called_score_and_input_score_stay_apart():
    rows = [{"value": value, "score": "own", "input_score": "earlier"} for value in (1, 3)]
    found = wb.anomalies(rows, "value", by="score", method="zscore")
    assert found.group_keys().to_pylist() == [{"input_input_score": "own"}]
    event = wb.AnomalyDetector("value").update(rows[0])
    assert (event["input_input_score"], event["input_score"]) == ("own", "earlier")
