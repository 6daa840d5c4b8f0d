"""Fitting a panel's models on the workers, some series to a task."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.engine.forecasting.models import Fits, Panel, fit
from workbench.engine.remote.cluster import Cluster
from workbench.engine.remote.held import Held

# Fewer points are fitted here before a task would be back. More would hold up an interrupt.
FEWEST_POINTS_A_TASK, MOST_POINTS_A_TASK = 5_000, 100_000
TASKS_A_THREAD = 4


class ClusterFit:
    """Stands in for `fit`. A forecast has its whole history, so it outlives its cluster."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (fit,)

    def __call__(
        self, panel: Panel, model: str, *, season: int, parameters: Mapping[str, Any] | None = None
    ) -> Fits:
        work = functools.partial(fit, model=model, season=season, parameters=parameters)
        points = len(panel.values)
        if points < 2 * FEWEST_POINTS_A_TASK or self._cluster.client.status != "running":
            return work(panel)
        even_share = points // (TASKS_A_THREAD * self._cluster.capacity().threads) + 1
        tasks = panel.offsets[:-1] // np.clip(even_share, FEWEST_POINTS_A_TASK, MOST_POINTS_A_TASK)
        rows = np.split(np.arange(len(panel)), np.flatnonzero(np.diff(tasks)) + 1)
        parts = Held.of(self._cluster, "Fitting models", [*map(panel.take, rows)]).gather(work)
        return Fits(
            [it for part in parts for it in part.descriptions],
            [it for part in parts for it in part.notes],
            panel.with_values(np.concatenate([part.fitted.values for part in parts])),
            [it for part in parts for it in part.parameters],
            [
                group._replace(rows=own[group.rows])
                for part, own in zip(parts, rows, strict=True)
                for group in part.groups
            ],
        )
