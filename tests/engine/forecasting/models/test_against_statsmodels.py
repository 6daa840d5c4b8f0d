"""Each model beside statsmodels, with the same parameters and starting states."""

import warnings

import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.statespace.sarimax import SARIMAX

from workbench.engine.forecasting.models import Panel, fit

TIMES = np.arange(100)
NOISE = np.random.default_rng(1).normal(size=len(TIMES))
SALES = (200 + 2 * TIMES + 3 * NOISE.cumsum()) * (1 + 0.2 * np.sin(TIMES * np.pi / 6)) + 4 * NOISE
CYCLES = 50 + lfilter([1, 0.4], [1, -0.9, 0.4], NOISE)


@pytest.fixture(autouse=True)
def quiet_oracle():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="statsmodels")
        yield


def fit_one(values, model, season=12, **parameters):
    return fit(Panel.of([values]), model, season=season, parameters=parameters)


def assert_close(ours, theirs, tolerance=1e-9):
    np.testing.assert_allclose(ours, theirs, rtol=tolerance)


def smoothed_by_statsmodels(values, found):
    cycle = found.get("initial_season", found.get("initial_factors"))
    model = ExponentialSmoothing(
        values,
        trend="add" if "beta" in found else None,
        damped_trend="phi" in found,
        seasonal=cycle and ("add" if "initial_season" in found else "mul"),
        seasonal_periods=cycle and len(cycle),
        initialization_method="known",
        initial_level=found["initial_level"],
        initial_trend=found.get("initial_trend"),
        initial_seasonal=cycle,
    )
    return model.fit(
        smoothing_level=found["alpha"],
        smoothing_trend=found.get("beta"),
        smoothing_seasonal=found.get("gamma"),
        damping_trend=found.get("phi"),
        optimized=False,
    )


SMOOTHING = {
    "ses": {"alpha": 0.3},
    "holt": {"alpha": 0.5, "beta": 0.2},
    "damped": {"alpha": 0.5, "beta": 0.2, "phi": 0.9},
    "holt_winters": {"alpha": 0.4, "beta": 0.1, "gamma": 0.3},
    "holt_winters_multiplicative": {"alpha": 0.4, "beta": 0.1, "gamma": 0.3},
    "ets": {"alpha": 0.4},
}


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("model", SMOOTHING)
def test_smoothing(model, given):
    parameters = SMOOTHING[model] if given else {}
    fits = fit_one(SALES, model, **parameters)
    oracle = smoothed_by_statsmodels(SALES, fits.parameters[0])
    assert parameters.items() <= fits.parameters[0].items()
    assert_close(fits.fitted[0], oracle.fittedvalues)
    # At whole seasons ahead statsmodels leaves out the last update of the season.
    steps = np.arange(1, 31) % 12 > 0
    assert_close(fits.predict(30).mean[0, steps], oracle.forecast(30)[steps])


def test_a_whole_season_ahead_has_the_last_update():
    fits = fit_one(SALES, "holt_winters", **SMOOTHING["holt_winters"])
    oracle = smoothed_by_statsmodels(SALES, fits.parameters[0])
    expected = oracle.level[-1] + 12 * oracle.trend[-1] + oracle.season[-1]
    assert_close(fits.predict(12).mean[0, -1], expected)


@pytest.mark.parametrize("model", ["ses", "holt", "damped"])
def test_estimated_smoothing_fits_as_well(model):
    trend = None if model == "ses" else "add"
    oracle = ExponentialSmoothing(SALES, trend=trend, damped_trend=model == "damped")
    bounded = oracle.fit(damping_trend=0.8) if model == "damped" else oracle.fit()
    assert ((fit_one(SALES, model).fitted[0] - SALES) ** 2).sum() <= bounded.sse * 1.001


ARIMAS = {
    "ar": {"order": (2, 0, 0), "ar": [0.6, -0.3]},
    "ma": {"order": (0, 1, 2), "ma": [-0.5, 0.2]},
    "mixed": {"order": (3, 1, 2), "ar": [0.5, -0.2, 0.1], "ma": [0.3, 0.4]},
    "twice": {"order": (0, 2, 1), "ma": [-0.7]},
    "walk": {"order": (0, 1, 0)},
    "airline": {
        "order": (0, 1, 1),
        "seasonal_order": (0, 1, 1),
        "ma": [-0.4],
        "seasonal_ma": [-0.6],
    },
    "everything": {
        "order": (1, 0, 1),
        "seasonal_order": (2, 1, 1),
        "ar": [0.8],
        "ma": [-0.3],
        "seasonal_ar": [0.3, -0.2],
        "seasonal_ma": [-0.5],
    },
}


@pytest.mark.parametrize("given", ARIMAS.values(), ids=ARIMAS)
def test_arima(given):
    seasonal = (*given["seasonal_order"], 12) if "seasonal_order" in given else (0, 0, 0, 0)
    blocks = ("ar", "ma", "seasonal_ar", "seasonal_ma")
    coefficients = [value for block in blocks for value in given.get(block, [])]
    values = SALES - 300
    model = SARIMAX(values, order=given["order"], seasonal_order=seasonal, use_exact_diffuse=True)
    oracle = model.filter([*coefficients, 1.0])
    fits = fit_one(values, "arima", constant=False, **given)
    lost = given["order"][1] + 12 * seasonal[1]
    assert np.isnan(fits.fitted[0][:lost]).all()
    np.testing.assert_allclose(fits.fitted[0][lost:], oracle.fittedvalues[lost:], atol=1e-5)
    np.testing.assert_allclose(fits.predict(40).mean[0], oracle.forecast(40), atol=1e-5)
    responses = fits.groups[0].members[0].projection.responses(40)[0]
    np.testing.assert_allclose(responses, oracle.impulse_responses(39), atol=1e-9)


def test_estimated_arima_finds_the_same_maximum():
    oracle = ARIMA(CYCLES, order=(2, 0, 1)).fit()
    fits = fit_one(CYCLES, "arima", order=(2, 0, 1))
    found = fits.parameters[0]
    estimates = [found["mean"], *found["ar"], *found["ma"]]
    np.testing.assert_allclose(estimates, oracle.params[:-1], atol=5e-3)
    assert_close(fits.predict(20).mean[0], oracle.forecast(20), 1e-4)


def test_arima_with_drift():
    fits = fit_one(SALES, "arima", order=(1, 1, 0), ar=[0.5], constant=True)
    oracle = ARIMA(SALES, order=(1, 1, 0), trend="t").filter([fits.parameters[0]["drift"], 0.5, 1])
    assert_close(fits.predict(20).mean[0], oracle.forecast(20), 1e-6)


@pytest.mark.parametrize("values", [SALES, SALES - 300, CYCLES], ids=["times", "plus", "none"])
def test_theta(values):
    oracle = ThetaModel(values, period=12).fit()
    fits = fit_one(values, "theta", alpha=oracle.params["alpha"])
    assert_close(fits.predict(30).mean[0], oracle.forecast(30), 1e-6)


def test_linear():
    oracle = OLS(SALES, np.vander(TIMES, 2)).fit()
    fits = fit_one(SALES, "linear")
    assert_close(fits.fitted[0], oracle.fittedvalues)
    assert_close([fits.parameters[0][name] for name in ("slope", "intercept")], oracle.params)
    assert_close(fits.predict(5).mean[0], oracle.predict(np.vander(np.arange(100, 105), 2)))


def test_naive():
    assert fit_one(SALES, "naive").predict(2).mean.tolist() == [[SALES[-1]] * 2]
    fits = fit_one(SALES, "seasonal_naive")
    assert fits.predict(14).mean[0].tolist() == [*SALES[-12:], *SALES[-12:-10]]
    assert fits.fitted[0][12:].tolist() == SALES[:-12].tolist()


def test_croston_smooths_sizes_and_intervals():
    def smoothed(values):
        model = ExponentialSmoothing(values, initialization_method="known", initial_level=values[0])
        return model.fit(smoothing_level=0.2, optimized=False).forecast(1)[0]

    demand = np.where(NOISE > 0.5, SALES, 0)
    times = np.flatnonzero(demand)
    expected = smoothed(demand[times]) / smoothed(np.diff(times, prepend=-1.0))
    assert_close(fit_one(demand, "croston", alpha=0.2).predict(3).mean[0], [expected] * 3)


def test_ces_follows_its_state_space_form():
    """statsmodels has no CES, so this writes out the matrices."""
    real, imaginary = 1.4, 1.005
    fits = fit_one(SALES, "ces", season=1, alpha_real=real, alpha_imaginary=imaginary)
    transition = np.array([[1, imaginary - 1], [1, 1 - real]])
    gain = np.array([real - imaginary, real + imaginary])
    state, expected = fits.parameters[0]["initial_level"] * np.array([1, 1 / real]), []
    for value in [*SALES, *[None] * 20]:
        expected.append(state[0])
        state = transition @ state + gain * (0 if value is None else value - state[0])
    assert_close([*fits.fitted[0], *fits.predict(20).mean[0]], expected)
