"""Models in the ONNX format, run by ONNX Runtime."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from workbench.engine.errors import ModelError, suggest
from workbench.engine.extras import import_extra
from workbench.engine.jobs import default_threads
from workbench.engine.serving.feeds import Features
from workbench.engine.serving.onnx_graph import Graph
from workbench.engine.serving.tensor_backend import TensorBackend, read_settings
from workbench.engine.serving.tensors import DTYPES, Tensor

MODEL_FILE = "model.onnx"
CPU = "CPUExecutionProvider"
ONLY_FATAL_LOGS = 4


class OnnxModel(TensorBackend):
    """An ONNX file, or its bytes, as a model. docs/serving.md explains the options."""

    algorithm = "ONNX"

    def __init__(
        self,
        path: str | os.PathLike[str] | bytes,
        *,
        features: Features = None,
        classes: Sequence[Any] | None = None,
        output: str | None = None,
        logits: bool = False,
        gaps: bool | None = None,
        threads: int | None = None,
        providers: Sequence[str] = (CPU,),
    ) -> None:
        if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 256):
            raise ModelError(f"`threads` must be from 1 to 256, not {threads!r}.")
        providers = [providers] if isinstance(providers, str) else list(providers)
        self._content, folder = _read(path)
        try:
            graph = Graph(self._content)
            runnable, data_files = graph.without_zip_maps(), graph.external_files()
            known_classes, takes_nan = graph.classes, graph.takes_nan
        except ValueError, LookupError, TypeError, RecursionError:
            named = "The content" if folder is None else f"`{path!s}`"
            raise ModelError(f"{named} is not an ONNX model, or is cut short.") from None
        self._data = {name: _DataFile(folder, name) for name in data_files}
        self._session = _session(runnable, folder, threads, providers)
        inputs = list(map(_tensor, self._session.get_inputs()))
        if None in inputs:
            raise ModelError("The model has an input that is not a tensor of numbers or text.")
        outputs = list(filter(None, map(_tensor, self._session.get_outputs())))
        scores = [it for it in outputs if it.dtype.kind == "f" and output in (None, it.name)]
        super().__init__(
            list(filter(None, inputs)),
            outputs,
            features=features,
            classes=known_classes if classes is None and len(scores) == 1 else classes,
            output=output,
            logits=logits,
            gaps=takes_nan if gaps is None else gaps,
        )
        if known_classes and self.classes:
            self._own_classes = _same_order(known_classes, self.classes)
        self._shares_threads = threads is None
        self._settings |= {"threads": threads, "providers": providers}

    def _compute(self, inputs: dict[str, np.ndarray], wanted: list[str]) -> list[np.ndarray]:
        try:
            return self._session.run(wanted, inputs)
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"The model cannot run on these inputs: {_reason(error)}") from None

    def save(self, folder: Path) -> None:
        self._save_settings(folder)
        (folder / MODEL_FILE).write_bytes(self._content)
        for name, file in self._data.items():
            file.copy_to(folder / name)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder / MODEL_FILE, **read_settings(folder))


class _DataFile:
    """Weights that lie beside the model's file."""

    def __init__(self, folder: Path | None, name: str) -> None:
        if folder is None:
            raise ModelError(f"The model keeps weights in `{name}`.", hint="Open it by its path.")
        if Path(name).anchor or ".." in Path(name).parts:
            raise ModelError(f"The model's weights `{name}` lie outside its folder.")
        self._path = folder / name
        self._stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, int]:
        try:
            status = self._path.stat()
        except OSError, ValueError:
            raise ModelError(f"The model's weights `{self._path}` are missing.") from None
        return status.st_size, status.st_mtime_ns

    def copy_to(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("rb") as weights, target.open("xb") as copy:
            shutil.copyfileobj(weights, copy)
        if self._current_stamp() != self._stamp:
            message = f"`{self._path}` has changed since the model was opened."
            raise ModelError(message, hint="Open the model again.")


def _same_order(own: Sequence[Any], given: Sequence[Any]) -> Sequence[Any]:
    """`classes` may rename the model's own, but never swap them."""
    if len(own) != len(given) or (set(own) == set(given) and tuple(own) != tuple(given)):
        raise ModelError(f"`classes` must follow the model's own: {list(own)!r:.300}.")
    return own


def _read(path: Any) -> tuple[bytes, Path | None]:
    if isinstance(path, bytes):
        return path, None
    if not isinstance(path, str | os.PathLike):
        raise ModelError(f"An ONNX model is a path or bytes, not a {type(path).__name__}.")
    file = Path(path).expanduser().absolute()
    try:
        return file.read_bytes(), file.parent
    except OSError as error:
        raise ModelError(f"`{path}` cannot be read: {error.strerror}.") from None


def _runtime() -> ModuleType:
    # Its official builds report to Microsoft unless this is set before they start.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    return import_extra("onnxruntime", extra="onnx", purpose="Running an ONNX model")


def _session(model: bytes, folder: Path | None, threads: int | None, providers: list[str]) -> Any:
    runtime = _runtime()
    for provider in providers:
        if provider not in (available := runtime.get_available_providers()):
            hint = suggest(str(provider), available, "providers")
            raise ModelError(f"This ONNX Runtime has no provider `{provider}`.", hint=hint)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads or default_threads()
    options.log_severity_level = ONLY_FATAL_LOGS
    # Threads that spin between calls would take the cores from the query around them.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if folder is not None:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(folder))
    try:
        return runtime.InferenceSession(model, options, providers=providers, enable_fallback=0)
    except Exception as error:
        raise ModelError(f"ONNX Runtime cannot load the model: {_reason(error)}") from None


def _tensor(declared: Any) -> Tensor | None:
    dtype = DTYPES.get(declared.type.removeprefix("tensor(").removesuffix(")"))
    if dtype is None:
        return None
    # The runtime describes an open shape as it does a scalar's.
    shape = tuple(size if isinstance(size, int) and size > 0 else None for size in declared.shape)
    return Tensor(declared.name, dtype, shape or None)


def _reason(error: Exception) -> str:
    return " ".join(re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error)).split())[:500]
