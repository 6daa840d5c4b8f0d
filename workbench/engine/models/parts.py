"""What a model consists of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.models.ensemble import Ensemble
from workbench.engine.models.inputs import Input


class Report(NamedTuple):
    """What training found. `importances` are worked out when they are first asked for."""

    metric: str
    scores: dict[str, float | None]
    validation: str
    rows: int
    ignored: dict[str, str]
    leaderboard: pa.Table
    fit: pa.Table
    importances: Callable[[], pa.Table]


class Parts(NamedTuple):
    """The predicted class is the one with the most probability times `favour`.

    Explanations measure a row against the rows of `background`.
    """

    target: str
    algorithm: str
    inputs: tuple[Input, ...]
    labels: pa.Array | None
    favour: np.ndarray
    ensemble: Ensemble
    background: np.ndarray
    report: Report
