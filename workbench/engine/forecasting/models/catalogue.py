"""The models by name."""

MODELS = {
    "auto": "An ensemble of ETS, ARIMA, CES and Theta; Croston for intermittent demand",
    "linear": "A straight line through the whole series",
    "ses": "Simple exponential smoothing: a level that follows the series",
    "holt": "Holt's method: a level and a trend",
    "damped": "Holt's method with a trend that fades",
    "holt_winters": "A level, a trend and a season of constant size",
    "holt_winters_multiplicative": "A level, a trend and a season that grows with the level",
    "ets": "The exponential smoothing model with the best AICc",
    "arima": "Seasonal ARIMA, with automatic orders unless they are given",
    "theta": "Simple smoothing with half of the long-run trend, seasonally adjusted",
    "ces": "Complex exponential smoothing",
    "naive": "The last value",
    "seasonal_naive": "The value one season earlier",
    "croston": "Croston's method for intermittent demand",
}
