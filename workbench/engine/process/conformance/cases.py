"""All that a result of conformance keeps of a log."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from workbench.engine.process.clock import Clock
from workbench.engine.process.conformance.runs import Rows

if TYPE_CHECKING:
    from workbench.engine.process.events import Events


@dataclass(frozen=True, eq=False)
class Cases:
    """`variants` holds positions in `activities`. The other arrays have a value for each case."""

    ids: pa.Array
    durations: pa.Array
    variant_of_case: np.ndarray
    variants: Rows
    activities: tuple[str, ...]
    clock: Clock

    @classmethod
    def of(cls, events: Events) -> Self:
        traces = events.traces
        return cls(
            events.cases,
            events.clock.durations(events.durations),
            events.variant_of_case,
            Rows(traces.codes, traces.offsets),
            traces.activities,
            events.clock,
        )

    @functools.cached_property
    def weights(self) -> np.ndarray:
        return np.bincount(self.variant_of_case, minlength=len(self.variants))

    @property
    def times(self) -> np.ndarray:
        """The microseconds that the cases of each variant take together."""
        ticks = self.durations.cast(pa.int64()).fill_null(0).to_numpy()
        return np.bincount(self.variant_of_case, ticks, minlength=len(self.variants))
