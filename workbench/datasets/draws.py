"""Random columns. Of NumPy's draws, only the plainest stays the same from release to release."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.engine.errors import WorkbenchError

FIRST_DAY = np.datetime64("2025-01-01")


class Draws:
    """Each draw gives `rows` values."""

    def __init__(self, rows: int, seed: int, counted: str = "rows") -> None:
        if not isinstance(rows, int | np.integer) or rows < 0:
            message = f"The number of {counted} must be a whole number from 0 up, not {rows!r}."
            raise WorkbenchError(message)
        self._rows = rows
        self._random = np.random.default_rng(seed)

    def uniform(self) -> np.ndarray:
        return self._random.random(self._rows)

    def below(self, limit: float) -> np.ndarray:
        return (self.uniform() * limit).astype(np.int64)

    def chance(self, probability: float | np.ndarray) -> np.ndarray:
        return self.uniform() < probability

    def exponential(self, mean: float | np.ndarray) -> np.ndarray:
        return -np.log1p(-self.uniform()) * mean

    def pick(self, weights: Sequence[float]) -> np.ndarray:
        """Positions among whole weights."""
        choices = np.repeat(np.arange(len(weights)), np.asarray(weights, np.int64))
        return choices[self.below(len(choices))]


def texts(choices: Sequence[str] | pd.Series, positions: np.ndarray) -> pd.Series:
    return pd.Series(pd.Series(choices).array.take(positions))


def moments(seconds: np.ndarray) -> np.ndarray:
    """Whole seconds after the first day."""
    return (FIRST_DAY + seconds.astype("m8[s]")).astype("M8[us]")
