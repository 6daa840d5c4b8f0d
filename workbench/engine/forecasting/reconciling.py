"""Forecasts of totals and of their parts, made to add up."""

from typing import NamedTuple

import numpy as np

from workbench.engine.forecasting.models import Prediction


class Sums(NamedTuple):
    """Series `totals[i]` holds series `parts[i]`, `weights[i]` times. No part is a total."""

    totals: np.ndarray
    parts: np.ndarray
    weights: np.ndarray


def reconcile(
    own: Prediction, sums: Sums, variances: np.ndarray, never_negative: np.ndarray
) -> Prediction:
    """The nearest forecasts that add up, where a less certain one moves more."""
    from scipy import sparse  # slow to import
    from scipy.sparse.linalg import splu

    size = len(variances)
    totals, places = np.unique(sums.totals, return_inverse=True)
    if not len(totals):
        return own
    adding = sparse.csr_array((sums.weights, (places, sums.parts)), (len(totals), size))
    rules = sparse.eye_array(size, format="csr")[totals] - adding
    variances = np.nan_to_num(variances)
    doubts = sparse.diags_array(np.maximum(variances / (variances.max() or 1), 1e-12))
    mean = np.nan_to_num(own.mean)
    pulls = splu((rules @ doubts @ rules.T).tocsc()).solve(rules @ mean)
    mean = mean - doubts @ (rules.T @ pulls)
    lowest = np.where(never_negative, 0, -np.inf)[:, None]
    mean = np.maximum(mean, lowest)
    mean[totals] = adding @ mean
    moved = mean - own.mean
    lower = np.minimum(np.maximum(own.lower + moved, lowest), mean)
    return Prediction(np.where(np.isnan(own.mean), np.nan, mean), lower, own.upper + moved)
