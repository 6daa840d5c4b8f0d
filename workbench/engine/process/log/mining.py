"""Discovering a log's model, and checking the log against one."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from workbench.engine.errors import LimitError, ProcessError
from workbench.engine.jobs import as_job
from workbench.engine.process import conformance, discovery
from workbench.engine.process.log.base import LogBase
from workbench.engine.process.models.model import ProcessModel, as_model
from workbench.engine.tables import types
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.process.conformance.result import Conformance

_EVALUATION = pa.schema(
    {
        "model": types.STRING,
        **dict.fromkeys(("fitness", "precision", "generalisation"), types.FLOAT),
        **dict.fromkeys(("places", "transitions"), types.INTEGER),
        "sound": types.BOOL,
        "note": types.STRING,
    }
)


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
    def align(self, model: Any, *, budget: int = conformance.BUDGET) -> Conformance:
        """Optimal alignments: the fewest skipped and extra activities that explain each case.

        `budget` bounds the states of one variant's search in a very large net.
        """
        return conformance.align(self.events, as_model(model), budget=budget)

    @as_job
    def precision(self, model: Any) -> float:
        """From 0 to 1: how little the model allows beyond what the log does."""
        return conformance.precision(self.traces, as_model(model))

    @as_job
    def generalisation(self, model: Any) -> float:
        """From 0 to 1: how well the log's cases bear out each part of the model."""
        return conformance.generalisation(self.traces, as_model(model))

    @as_job
    def evaluate(self, models: Mapping[str, Any] | None = None) -> Result:
        """Named models side by side, or by default those of each miner.

        A figure that a model cannot give is null, and `note` says why.
        """
        if models is None:
            models = {name: self.discover(name) for name in ("alpha", "heuristic", "inductive")}
            models["inductive, noise 0.2"] = self.discover(noise=0.2)
        if not isinstance(models, Mapping):
            raise ProcessError('`models` must map names to models, as in {"agreed": model}.')
        rows = [self._evaluate(str(name), as_model(model)) for name, model in models.items()]
        return Result(pa.Table.from_pylist(rows, _EVALUATION))

    def _evaluate(self, name: str, model: ProcessModel) -> dict[str, Any]:
        soundness = model.soundness()
        row = {
            "model": name,
            "places": len(model.net.places),
            "transitions": len(model.net.transitions),
            "sound": soundness.sound,
        }
        notes = [] if soundness.sound else [str(soundness)]
        figures: dict[str, Callable[[], float]] = {
            "fitness": lambda: self.align(model).fitness,
            "precision": lambda: self.precision(model),
            "generalisation": lambda: self.generalisation(model),
        }
        for figure, measure in figures.items():
            try:
                row[figure] = measure()
            except (LimitError, ProcessError) as error:
                notes.append(error.message)
        return row | {"note": " ".join(dict.fromkeys(notes)) or None}
