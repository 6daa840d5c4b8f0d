"""Where a percentile lies among a group's sorted values."""

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates.functions import Measure


def locate(measure: Measure, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many values come before it, and how far it lies towards the next."""
    percent = measure.percent or 0.0
    if measure.function == "quantile_disc":
        exact = np.ceil(np.round(percent * counts / 100, 9)) - 1
    else:
        exact = (counts - 1) * (percent / 100)
    places = np.maximum(exact, 0).astype(np.int64)
    return places, exact - places


def between(low: np.ndarray, high: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> pa.Array:
    values = np.where(weights > 0, low * (1 - weights) + high * weights, low)
    return pa.array(np.where(counts > 0, values, np.nan), from_pandas=True)
