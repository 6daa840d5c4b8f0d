"""The one form in which every model hands over its future.

The forecasts of all the models follow a linear recurrence, perhaps under a seasonal cycle, and so
does the response to an error. Predicting and saving therefore know nothing of the models.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.forecasting.models.panel import Panel

NEVER = 1e18


@kernel("void(f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], f8[:, ::1])")
def _extend(
    heads: np.ndarray,
    weights: np.ndarray,
    constants: np.ndarray,
    reach: np.ndarray,
    paths: np.ndarray,
) -> None:
    for row in range(len(paths)):
        path = paths[row]
        for step in range(len(path)):
            if step < heads.shape[1]:
                path[step] = heads[row, step]
            elif step > reach[row]:
                path[step] = 2 * path[step - 1] - path[step - 2]
            else:
                total = constants[row]
                for lag in range(weights.shape[1]):
                    total += weights[row, lag] * path[step - 1 - lag]
                path[step] = total


@dataclass
class Projection:
    """What lies ahead of some series under one model. Each array has a row a series."""

    head: np.ndarray  # the first forecasts, without the cycle
    impulse: np.ndarray  # how one error moves that step and the next ones; starts with 1
    weights: np.ndarray  # of the recurrence that continues both, the latest value first
    constant: np.ndarray  # added at each step of the forecasts' recurrence
    reach: np.ndarray  # the step from which exponential growth goes on as a straight line
    cycle: np.ndarray  # the seasonal effects of the next steps
    multiplies: np.ndarray  # whether an effect `e` means times `1 + e` or plus `e`
    cycle_gain: np.ndarray  # the share of an error that goes into its seasonal effect
    cycle_noise: np.ndarray  # the variance of an effect's estimate, as a share of an error's
    relative: np.ndarray  # whether errors grow with the forecast
    trended: np.ndarray  # whether a slope was estimated

    @classmethod
    def of(
        cls, head: np.ndarray, impulse: np.ndarray, weights: np.ndarray, **rest: Any
    ) -> Projection:
        """A projection in which whatever is not given has no effect."""
        size = len(head)
        defaults = {name: np.zeros(size) for name in ("constant", "cycle_gain", "cycle_noise")}
        defaults |= {name: np.zeros(size, bool) for name in ("multiplies", "relative", "trended")}
        defaults |= {"reach": np.full(size, NEVER), "cycle": np.zeros((size, 1))}
        return cls(head, impulse, weights, **defaults | rest)

    def __post_init__(self) -> None:
        # The kernel does not check bounds, and these arrays may come from a file.
        matrices = ("head", "impulse", "weights", "cycle")
        for name, array in vars(self).items():
            if len(array) != len(self.head) or array.ndim != 1 + (name in matrices):
                raise ValueError(f"`{name}` has the shape {array.shape}.")
        shortest = min(self.head.shape[1], self.impulse.shape[1])
        if shortest < max(self.weights.shape[1], 2) or not self.cycle.shape[1]:
            raise ValueError("The recurrence has too few values to start from.")

    def _continue(self, heads: np.ndarray, constants: np.ndarray, horizon: int) -> np.ndarray:
        paths = np.empty((len(heads), horizon))
        reals = functools.partial(np.ascontiguousarray, dtype=np.float64)
        _extend(reals(heads), reals(self.weights), reals(constants), reals(self.reach), paths)
        return paths

    def _effects(self, horizon: int) -> np.ndarray:
        return self.cycle[:, np.arange(horizon) % self.cycle.shape[1]]

    def factors(self, horizon: int) -> np.ndarray:
        """What the season multiplies each step by."""
        return 1 + self._effects(horizon) * self.multiplies[:, None]

    def mean(self, horizon: int) -> np.ndarray:
        path = self._continue(self.head, self.constant, horizon)
        return path + self._effects(horizon) * np.where(self.multiplies[:, None], path, 1)

    def responses(self, horizon: int) -> np.ndarray:
        """How much of an error is still there after 0, 1, 2... steps."""
        responses = self._continue(self.impulse, np.zeros(len(self.head)), horizon)
        season = self.cycle.shape[1]
        responses[:, season::season] += self.cycle_gain[:, None]
        return responses


@dataclass
class Estimate:
    """A model as fitted to the series of a panel."""

    projection: Projection
    fitted: np.ndarray  # one-step forecasts in line with the values; NaN where there is none
    errors: np.ndarray  # theirs, of equal variance: relative ones where the projection says so
    spent: np.ndarray  # the number of parameters that each series paid for
    descriptions: list[str]
    parameters: list[dict[str, Any]]
    absorbed: np.ndarray | float = 0.0  # the share of slow noise that was taken for a season
    lumpy: bool = False  # most values are zero, so the errors are skewed


def lines(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares line of each series: its value before the first point, and its slope."""
    sizes = panel.lengths.astype(np.float64)
    middle = (sizes - 1) / 2
    mean = panel.mean(panel.values)
    moment = panel.mean((panel.times - panel.spread(middle)) * (panel.values - panel.spread(mean)))
    slope = 12 * moment / np.maximum(sizes**2 - 1, 1)
    return mean - slope * (middle + 1), slope
