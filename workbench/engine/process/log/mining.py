"""Discovering a log's model, and checking the log against one."""

from typing import TYPE_CHECKING, Any, Literal

from workbench.engine.jobs import as_job
from workbench.engine.process import conformance, discovery
from workbench.engine.process.log.base import LogBase
from workbench.engine.process.models.model import ProcessModel, as_model

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance


class Mining(LogBase):
    """A model may also be given as the path of its file, or as pm4py's objects."""

    @as_job
    def discover(
        self,
        algorithm: Literal["alpha", "heuristic", "inductive"] = "inductive",
        *,
        noise: float | None = None,
        dependency: float | None = None,
    ) -> ProcessModel:
        """Mine a model. `noise` leaves out rare behaviour; `dependency` is for "heuristic"."""
        return discovery.discover(self.traces, algorithm, noise=noise, dependency=dependency)

    @as_job
    def replay(self, model: Any) -> Conformance:
        """Token replay: quick, and a guide to where cases leave the model."""
        return conformance.replay(self.events, as_model(model))

    @as_job
    def align(self, model: Any, **options: Any) -> Conformance:
        """Optimal alignments: the fewest skipped and extra activities that explain each case."""
        return conformance.align(self.events, as_model(model), **options)

    @as_job
    def precision(self, model: Any) -> float:
        """From 0 to 1: how little the model allows beyond what the log does."""
        return conformance.precision(self.traces, as_model(model))

    @as_job
    def generalisation(self, model: Any) -> float:
        """From 0 to 1: how well the log's cases bear out each part of the model."""
        return conformance.generalisation(self.traces, as_model(model))
