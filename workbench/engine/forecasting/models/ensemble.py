"""Which members of the ensemble take part in a series' forecast.

On a short series the best fit is seldom the best forecast, so only hopeless members go. A long one
shows which members hold up over many steps. That matters where a departure from the pattern fades
within hours: one step ahead, a model that carries it on for ever looks as good as any.
"""

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models.optimiser import PERFECT
from workbench.engine.forecasting.models.panel import Panel
from workbench.engine.forecasting.models.projection import Estimate

# A member is hopeless if its squared one-step errors are this many times the best member's, and
# twice its log-likelihood is this much lower.
HOPELESS_RATIO, HOPELESS_DEVIANCE = 9, 25
# On a long series, a member's squared errors over many steps may be this many times the best's.
RIVAL_RATIO = 1.35
FEWEST_STEPS, MOST_STEPS, POINTS_A_STEP = 12, 48, 10


def not_hopeless(panel: Panel, estimates: list[Estimate]) -> np.ndarray:
    """By member and series, whether it takes part."""
    squares = [(panel.values - estimate.fitted) ** 2 for estimate in estimates]
    sizes = np.array([panel.reduce(np.add, ~np.isnan(own)) for own in squares])
    sums = np.array([panel.reduce(np.add, np.nan_to_num(own)) for own in squares])
    left = np.maximum(sizes - [estimate.spent for estimate in estimates], 1)
    errors = np.where(sizes > 0, np.maximum(sums / left, PERFECT), np.inf)
    ratios, evidence = errors / errors.min(axis=0), left.min(axis=0)
    return (ratios < HOPELESS_RATIO) | (evidence * np.log(ratios) < HOPELESS_DEVIANCE)


@kernel("f8(f8[::1], f8[::1], f8[::1], i8)")
def _squares_ahead(
    errors: np.ndarray, units: np.ndarray, responses: np.ndarray, first: int
) -> float:
    """The squared errors of forecasting each point from `first` on, from each step before it.

    Such an error is the sum of what is left of the one-step errors since then, so nothing is refit.
    """
    squares = 0.0
    for time in range(first, len(errors)):
        error = own = 0.0
        for step in range(min(len(responses), time + 1)):
            error += responses[step] * errors[time - step]
            own += error * error
        squares += own * units[time] ** 2
    return squares


def rivals(panel: Panel, estimates: list[Estimate], season: int) -> np.ndarray:
    """By member and series, whether it is near the best over many steps."""
    most = min(max(season, FEWEST_STEPS), MOST_STEPS)
    steps = np.minimum(most, panel.lengths // POINTS_A_STEP)
    scores = np.empty((len(estimates), len(panel)))
    for own, estimate in zip(scores, estimates, strict=True):
        errors = panel.with_values(np.nan_to_num(estimate.errors))
        ratios = np.where(errors.values, (panel.values - estimate.fitted) / errors.values, 1)
        units, responses = panel.with_values(ratios), estimate.projection.responses(most)
        for row, count in enumerate(steps):
            own[row] = _squares_ahead(
                errors[row], units[row], responses[row, :count], season + count
            )
        # Generalised cross-validation: the parameters have seen these very points.
        own /= (1 - estimate.spent / panel.lengths) ** 2 * panel.lengths * steps
        own /= (1 - estimate.absorbed) ** 2
    scores = np.maximum(scores, PERFECT)
    return scores < RIVAL_RATIO * np.fmin.reduce(scores, axis=0)
