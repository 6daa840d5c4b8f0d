"""Series that grow or shrink severalfold, with seasons and noise in proportion."""

import math

import numpy as np

from workbench.engine.anomalies.ranks import difference, median_size, quantile
from workbench.engine.anomalies.spread import LARGEST
from workbench.engine.columns.kernels import part_of_kernel

STRETCHES, SHORTEST_STRETCH = 6, 8
LEAST_GROWTH = 3.0
LEAST_POWER = 0.75  # the noise of counts goes by the level to the power of 0.5


@part_of_kernel
def logarithmic_unit(values: np.ndarray) -> float:
    """A size well below the series' level if it is best judged in ratios, and otherwise 0."""
    length = len(values) // STRETCHES
    if length < SHORTEST_STRETCH:
        return 0.0
    levels, noises = np.empty(STRETCHES), np.empty(STRETCHES)
    lowest, highest, centre = np.inf, 0.0, 0.0
    for at in range(STRETCHES):
        stretch = values[at * length : (at + 1) * length]
        level = quantile(stretch.copy(), 0.5)
        noise = median_size(difference(stretch[1:], stretch[:-1]))
        if level <= noise or noise <= 0:
            return 0.0
        levels[at], noises[at] = math.log(level), math.log(noise)
        lowest, highest = min(lowest, level), max(highest, level)
        centre += levels[at] / STRETCHES
    together = power = 0.0
    for at in range(STRETCHES):
        together += (levels[at] - centre) * noises[at]
        power += (levels[at] - centre) ** 2
    is_proportional = highest >= LEAST_GROWTH * lowest and together >= LEAST_POWER * power
    return lowest / 10 if is_proportional and lowest > 1 / LARGEST else 0.0
