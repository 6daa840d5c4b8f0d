"""Whatever a series looks like, its forecast is finite and near it, or a note says why not."""

import json

import numpy as np
import pytest

from workbench.engine.errors import Cancelled, ForecastError
from workbench.engine.forecasting.models import MODELS, Fits, Panel, fit
from workbench.engine.jobs import Job

RANDOM = np.random.default_rng(2)
TIMES = np.arange(60)
SALES = 100 + TIMES + 10 * np.sin(TIMES * np.pi / 6) + RANDOM.normal(size=60)
AWKWARD = {
    "one": [3],
    "two": [3, 5],
    "five": [3, 5, 4, 6, 7],
    "constant": [7] * 40,
    "zeros": [0] * 40,
    "spike": [0] * 30 + [50],
    "launch": [0] * 30 + [50, 52, 51, 55, 54, 56],
    "collapse": [*SALES, *[0] * 6],
    "falling": np.linspace(100, 1, 40),
    "negative": -SALES,
    "crossing": SALES - 130,
    "huge": SALES * 1e300,
    "tiny": SALES * 1e-300,
    "faint": SALES + 1e13,
    "doubling": 2.0**TIMES,
    "outlier": [*SALES, 1e9, *SALES[:3]],
    "alternating": [1, -1] * 20,
    "two seasons": SALES[:24],
}


def random_series(count):
    for _ in range(count):
        size = RANDOM.integers(1, 70)
        values = RANDOM.standard_t(RANDOM.choice([1, 3, 30]), size)
        for _ in range(RANDOM.integers(3)):
            values = values.cumsum()
        shapes = [values, np.abs(values), values.clip(0).round(), np.exp(values.clip(-30, 30))]
        yield shapes[RANDOM.integers(len(shapes))]


EVERYTHING = Panel.of([*AWKWARD.values(), *random_series(150)])


def forecast(values, model="auto", season=12, horizon=12):
    return fit(Panel.of([values]), model, season=season).predict(horizon).mean[0]


@pytest.mark.parametrize("model", MODELS)
def test_forecasts_are_finite_ordered_and_keep_their_sign(model):
    fits = fit(EVERYTHING, model, season=12)
    mean, lower, upper = fits.predict(500)
    assert np.isfinite([mean, lower, upper]).all()
    assert ((lower <= mean) & (mean <= upper)).all()
    for row, values in enumerate(EVERYTHING):
        assert np.abs(mean[row, :12]).max() / 100 <= np.abs(values).max()
        assert lower[row].min() >= 0 or values.min() < 0


@pytest.mark.parametrize("model", MODELS)
def test_saved_fits_predict_the_same(model):
    fits = fit(Panel.of([*AWKWARD.values(), [], [1, np.nan]]), model, season=12)
    loaded = Fits.from_plain(json.loads(json.dumps(fits.to_plain(), allow_nan=False)))
    np.testing.assert_array_equal(loaded.predict(40, 80), fits.predict(40, 80))
    np.testing.assert_array_equal(loaded.fitted.values, fits.fitted.values)
    assert loaded.to_plain() == fits.to_plain()


@pytest.mark.parametrize("season", [12, 24])
def test_a_series_is_not_affected_by_its_neighbours(season):
    together = np.array(fit(EVERYTHING, "auto", season=season).predict(30))
    for row in range(0, len(EVERYTHING), 5):
        alone = np.array(fit(Panel.of([EVERYTHING[row]]), "auto", season=season).predict(30))
        np.testing.assert_allclose(alone[:, 0], together[:, row], rtol=1e-7)


def test_a_failed_series_says_why_and_spares_the_others():
    fits = fit(Panel.of([[], SALES, [1, np.inf, 2]]), "auto", season=12)
    assert fits.failed.tolist() == [True, False, True]
    assert [bool(note) for note in fits.notes] == [True, False, True]
    assert np.isnan(fits.predict(2).mean).any(axis=1).tolist() == [True, False, True]
    assert fit(Panel.of([]), "auto", season=1).predict(3).mean.shape == (0, 3)


@pytest.mark.parametrize(
    ("name", "model", "description", "note"),
    [
        ("two", "auto", "Naive", "has 2 points"),
        ("five", "holt_winters", "ETS(A,A,N)", "needs 24 points"),
        ("five", "seasonal_naive", "Naive", "needs 12 points"),
        ("constant", "arima", "Naive", "constant"),
        ("crossing", "holt_winters_multiplicative", "ETS(A,A,A)", "above zero"),
        ("spike", "auto", "Croston (TSB)", "zero"),
        ("launch", "auto", "Median", "first 30 points"),
    ],
)
def test_fallbacks_are_visible(name, model, description, note):
    fits = fit(Panel.of([AWKWARD[name]]), model, season=12)
    assert fits.descriptions[0].startswith(description)
    assert note in fits.notes[0]


def test_unstable_parameters_fall_back():
    parameters = {"alpha_real": 0.1, "alpha_imaginary": 1.9}
    fits = fit(Panel.of([SALES]), "ces", season=1, parameters=parameters)
    assert "unstable" in fits.notes[0]
    assert fits.predict(1).mean.tolist() == [[SALES[-1]]]
    assert Fits.from_plain(fits.to_plain()).predict(1).mean.tolist() == [[SALES[-1]]]


def test_units_do_not_matter():
    expected = forecast(SALES)
    np.testing.assert_allclose(forecast(AWKWARD["huge"]) / 1e300, expected, rtol=1e-3)
    np.testing.assert_allclose(forecast(AWKWARD["tiny"]) / 1e-300, expected, rtol=1e-3)
    np.testing.assert_allclose(forecast(AWKWARD["faint"]) - 1e13, expected, rtol=0.03)


def test_exact_patterns_continue():
    times = np.arange(72)
    exact = 300 - 2 * times + 20 * np.sin(times * np.pi / 6)
    np.testing.assert_allclose(forecast(exact[:60]), exact[60:], rtol=1e-4)
    np.testing.assert_allclose(forecast([1, 2, 3, 4, 5], horizon=2), [6, 7], rtol=1e-4)


def test_zeros():
    assert 0 < forecast(AWKWARD["spike"])[0] < 25
    assert 50 < forecast(AWKWARD["launch"])[0] < 60
    demand = np.tile([0, 0, 6, 0, 0, 0, 0, 6, 0, 6], 8)
    assert forecast(demand, season=1)[0] == pytest.approx(demand.mean(), rel=0.1)
    assert forecast([*demand, *[0] * 40], season=1)[0] < 0.2
    weekdays = np.tile([10, 12, 11, 13, 15, 0, 0], 10)
    closed_at_weekends = weekdays * RANDOM.uniform(0.9, 1.1, 70)
    np.testing.assert_allclose(forecast(closed_at_weekends, season=7), weekdays[:12], atol=1)


@pytest.mark.parametrize("model", ["auto", "ets", "arima", "ces", "theta", "holt_winters"])
@pytest.mark.parametrize("season", [52, 168, 365, 1440])
def test_long_seasons(season, model):
    pattern = 100 + 20 * np.sin(np.arange(4 * season) * 2 * np.pi / season)
    values = pattern + np.random.default_rng(season).normal(size=len(pattern))
    misses = forecast(values[:-season], model, season, season) - pattern[-season:]
    assert np.abs(misses).mean() < 1.5


def test_a_million_points():
    values = 50 + 10 * np.sin(np.arange(1_000_000) * np.pi / 12) + RANDOM.normal(size=1_000_000)
    fits = fit(Panel.of([values[:-24]]), "auto", season=24)
    assert fits.notes == ["Fitted to the last 5,000 points."]
    assert np.abs(fits.predict(24).mean[0] - values[-24:]).mean() < 1.2


def test_fitting_can_be_cancelled():
    job = Job()
    job.cancel()
    with job.running(), pytest.raises(Cancelled):
        fit(EVERYTHING, "auto", season=12)


@pytest.mark.parametrize(
    ("model", "parameters", "message"),
    [
        ("arma", {}, "Did you mean `arima`"),
        ("ses", {"alfa": 0.2}, "Did you mean `alpha`"),
        ("auto", {"alpha": 0.2}, "takes none"),
        ("ses", {"alpha": 2}, "from 0 to 1"),
        ("ses", {"alpha": "0.2"}, "must be a number"),
        ("arima", {"order": (1, 1)}, "three whole numbers"),
        ("arima", {"ar": [0.5]}, "needs `order`"),
        ("arima", {"order": (2, 0, 0), "ar": [0.5]}, "2 numbers"),
        ("arima", {"order": (1, 0, 0), "ar": [1.5]}, "not stationary"),
        ("arima", {"seasonal_order": (0, 1, 1)}, "needs a season"),
        ("arima", {"seasonal_order": (0, 1, 1, 8760)}, "the limit is"),
    ],
)
def test_mistakes(model, parameters, message):
    with pytest.raises(ForecastError, match=message):
        fit(Panel.of([SALES]), model, season=1, parameters=parameters)


@pytest.mark.parametrize(
    "parameters",
    [
        {"order": (5, 2, 5)},
        {"seasonal_order": (2, 1, 2)},
        {"seasonal_order": (0, 0, 0)},
        {"order": (0, 0, 0), "seasonal_order": (4, 0, 4, 7)},
    ],
    ids=str,
)
def test_given_orders_suit_series_of_any_length(parameters):
    fits = fit(EVERYTHING, "arima", season=12, parameters=parameters)
    assert np.isfinite(fits.predict(30)).all()


def test_damaged_saves_are_refused():
    plain = fit(Panel.of([SALES]), "arima", season=12).to_plain()
    with pytest.raises(ForecastError, match="format 2"):
        Fits.from_plain(plain | {"format": 2})
    plain["groups"][0]["members"][0]["projection"]["head"] = [[1.0]]
    with pytest.raises(ForecastError, match="damaged"):
        Fits.from_plain(plain)
