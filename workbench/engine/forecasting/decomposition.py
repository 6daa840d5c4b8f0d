"""A series as the sum of a trend, its seasons and a remainder."""

import math
from collections.abc import Sequence

import numpy as np

from workbench.engine.jobs import current_job

# Loess is worked out this many times a window and joined by lines, as the authors of STL advise.
FITS_A_WINDOW = 10
ROUNDS = 2


def _odd_above(number: float) -> int:
    return math.ceil(number) | 1


def _stl(values: np.ndarray, season: int, window: int) -> tuple[np.ndarray, np.ndarray]:
    from statsmodels.tsa.seasonal import STL  # slow to import

    trend, low_pass = _odd_above(1.5 * season / (1 - 1.5 / window)), _odd_above(season + 1)
    jumps = {
        "trend_jump": trend // FITS_A_WINDOW or 1,
        "low_pass_jump": low_pass // FITS_A_WINDOW or 1,
    }
    result = STL(values, season, seasonal=window, trend=trend, low_pass=low_pass, **jumps).fit()
    return result.trend, result.seasonal


def decompose(values: np.ndarray, seasons: Sequence[int]) -> dict[str, np.ndarray]:
    """The method is MSTL. A season that the series does not hold twice is zero."""
    effects = {season: np.zeros(len(values)) for season in seasons}
    fitting = [season for season in seasons if 2 * season <= len(values)]
    trend = adjusted = values
    for _ in range(ROUNDS if len(fitting) > 1 else 1):
        for at, season in enumerate(fitting):
            current_job().check()
            adjusted = adjusted + effects[season]
            trend, effects[season] = _stl(adjusted, season, window=11 + 4 * at)
            adjusted = adjusted - effects[season]
    if not fitting and len(values) > 2:
        from scipy.signal import savgol_filter  # slow to import

        trend = savgol_filter(values, max(3, _odd_above(math.sqrt(len(values)))), 1)
    named = {f"season_{season}": effect for season, effect in effects.items()}
    return {"trend": trend, **named, "remainder": adjusted - trend}
