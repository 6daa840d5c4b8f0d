"""How each kind of model goes into a folder of the registry, and comes out again."""

import importlib
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.engine.errors import ModelError, WorkbenchError
from workbench.engine.serving import backend
from workbench.engine.serving.backend import Backend
from workbench.engine.serving.onnx import OnnxModel

if TYPE_CHECKING:
    from workbench.engine.models.model import Model

type Predictor = Model | Backend

AUTOML, ONNX, TENSORFLOW = "automl", "onnx", "tensorflow-serving"
MODEL_FILE = "model.zip"
# Stored names, which outlast any move of these classes. The modules are slow to import.
_BUILT_IN = {
    ONNX: "workbench.engine.serving.onnx:OnnxModel",
    TENSORFLOW: "workbench.engine.serving.tensorflow:TensorFlowServing",
}


def _automl_model() -> Any:
    return importlib.import_module("workbench.engine.models.model").Model


def kind_of(model: Any) -> str:
    if isinstance(model, Backend):
        own = backend.kind_of(type(model))
        return next((kind for kind, name in _BUILT_IN.items() if name == own), own)
    if isinstance(model, _automl_model()):
        return AUTOML
    raise ModelError(
        f"A value of type {type(model).__name__} cannot be registered.",
        hint="Use `wb.automl`, `wb.OnnxModel`, `wb.TensorFlowServing` or your own `wb.Backend`.",
    )


def save(model: Predictor, folder: Path) -> None:
    model.save(folder if isinstance(model, Backend) else folder / MODEL_FILE)


def tokens_of(model: Any) -> dict[str, str]:
    return model._server.tokens() if kind_of(model) == TENSORFLOW else {}


def load(kind: str, folder: Path, tokens: Mapping[str, str]) -> Predictor:
    try:
        if kind == AUTOML:
            return _automl_model().load(folder / MODEL_FILE)
        if kind == ONNX:
            return OnnxModel.load(folder)
        if kind == TENSORFLOW:
            return pkgutil.resolve_name(_BUILT_IN[kind]).load(folder, tokens)
        if kind not in backend.DEFINED:
            message = f"The model needs the class `{kind}`, which is not defined."
            raise ModelError(message, hint="Import its module, or run its cell, first.")
        return backend.DEFINED[kind].load(folder)
    except WorkbenchError, MemoryError:
        raise
    except Exception as error:  # a user's `load` may raise anything
        raise ModelError(f"The model in `{folder}` cannot be loaded: {error!r:.300}.") from error
