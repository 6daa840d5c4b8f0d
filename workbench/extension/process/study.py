"""What has been worked out about a log, so that a slider or a page need not do it again."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.process.drawing.maps import Map, rank_activities, usual_activities
from workbench.engine.process.drawing.scene import Choice
from workbench.engine.process.log.log import EventLog
from workbench.engine.process.models.model import ProcessModel
from workbench.extension.process import choices

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance

MAPS_KEPT = 8


class Study:
    """Of one log, or of two cohorts. `code` is that of the filter that gave the log."""

    def __init__(self, logs: Sequence[EventLog], code: str = "") -> None:
        self.log, self.code = logs[0], code
        self._cohorts = [log.events for log in logs]
        self._answers: dict[str, tuple[object, Any]] = {}
        self.map = functools.lru_cache(MAPS_KEPT)(self._map)

    def remember[T](self, name: str, question: object, work_out: Callable[[], T]) -> T:
        """The last answer, if the question has not changed."""
        if name not in self._answers or self._answers[name][0] != question:
            self._answers[name] = question, work_out()
        return self._answers[name][1]

    @functools.cached_property
    def activities(self) -> list[str]:
        return rank_activities(self._cohorts)

    @functools.cached_property
    def usual_activities(self) -> int:
        return usual_activities(len(self.activities), self.map)

    def _map(self, activities: int) -> Map:
        return Map(self._cohorts, self.activities[:activities])

    @functools.cached_property
    def variants(self) -> pa.Table:
        return self.log.variants().to_arrow()

    @functools.cached_property
    def durations(self) -> np.ndarray:
        return self.log.events.durations

    @functools.cached_property
    def slowest_first(self) -> np.ndarray:
        return np.argsort(-self.durations, kind="stable")

    def discover(self, algorithm: Any, noise: float) -> ProcessModel:
        question = algorithm, noise
        return self.remember("model", question, lambda: self.log.discover(algorithm, noise=noise))

    def check(self, model: ProcessModel, method: str) -> Conformance:
        return self.remember("check", (model, method), lambda: getattr(self.log, method)(model))

    def narrowed(self, choice: Choice, conformance: Conformance | None) -> Study:
        def narrow() -> Study:
            log, code = choices.apply(self.log, choice, conformance)
            return Study([log], code)

        return self.remember("narrowed", (choice, conformance), narrow)
