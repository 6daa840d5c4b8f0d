"""Models on a TensorFlow Serving server, asked through its REST API."""

import base64
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import numpy as np

from workbench.engine.errors import ModelError, suggest
from workbench.engine.serving.feeds import Features
from workbench.engine.serving.rest import Server
from workbench.engine.serving.tensor_backend import TensorBackend, read_settings
from workbench.engine.serving.tensors import DTYPES, TEXT, Tensor


class TensorFlowServing(TensorBackend):
    """The model `name` on the server at `url`. docs/serving.md explains the options."""

    algorithm = "TensorFlow Serving"
    batch_values = 2**15

    def __init__(
        self,
        url: str,
        name: str,
        *,
        version: int | str | None = None,
        signature: str = "serving_default",
        token: str | None = None,
        timeout: float = 10,
        batch_rows: int | None = None,
        features: Features = None,
        classes: Sequence[Any] | None = None,
        output: str | None = None,
        logits: bool = False,
        gaps: bool = False,
    ) -> None:
        if batch_rows is not None and not (isinstance(batch_rows, int) and batch_rows > 0):
            raise ModelError(f"`batch_rows` must be a number from 1 up, not {batch_rows!r}.")
        self._server = Server(url, token, timeout)
        self._path, self._signature = _path_of(name, version), signature
        self.url, self.name = self._server.url, name
        inputs, outputs = self._declared()
        super().__init__(
            inputs,
            outputs,
            features=features,
            classes=classes,
            output=output,
            logits=logits,
            gaps=gaps,
        )
        self.batch_rows = batch_rows or self.batch_rows
        self._settings |= {"url": self.url, "name": name, "version": version}
        self._settings |= {"signature": signature, "timeout": timeout, "batch_rows": batch_rows}

    def _declared(self) -> tuple[list[Tensor], list[Tensor]]:
        reply = self._server.ask(f"{self._path}/metadata")
        try:
            signatures = reply["metadata"]["signature_def"]["signature_def"]
            if self._signature not in signatures:
                names = [name for name in signatures if not name.startswith("__")]
                hint = self._server.scrubbed(suggest(self._signature, names, "signatures"))
                raise ModelError(f"`{self.name}` has no signature `{self._signature}`.", hint=hint)
            declared = signatures[self._signature]
            return _tensors(declared["inputs"]), _tensors(declared["outputs"])
        except LookupError, TypeError, ValueError, AttributeError:
            raise self._server.nonsense("it describes no model of numbers and text") from None

    def _compute(self, inputs: dict[str, np.ndarray], wanted: list[str]) -> list[np.ndarray]:
        tensors = {name: _as_json(array) for name, array in inputs.items()}
        body = {"signature_name": self._signature, "inputs": tensors}
        given = self._server.ask(f"{self._path}:predict", body).get("outputs")
        # The server leaves out the name of an only output.
        if len(self.outputs) == 1 and not (isinstance(given, dict) and wanted[0] in given):
            given = {wanted[0]: given}
        declared = {tensor.name: tensor for tensor in self.outputs}
        return [self._output(declared[name], given) for name in wanted]

    def _output(self, tensor: Tensor, given: Any) -> np.ndarray:
        if not isinstance(given, dict) or given.get(tensor.name) is None:
            raise self._server.nonsense(f"it lacks the output `{tensor.name}`")
        try:
            value = given[tensor.name]
            return tensor.checked(_decoded(value) if tensor.dtype == TEXT else value)
        except ModelError as error:
            raise self._server.nonsense(error.message.rstrip(".")) from None
        except ValueError, TypeError:
            raise self._server.nonsense(f"`{tensor.name}` is not valid Base64") from None

    def save(self, folder: Path) -> None:
        self._save_settings(folder)

    @classmethod
    def load(cls, folder: Path, tokens: Mapping[str, str] | None = None) -> Self:
        """`tokens` are by address, so that none can go to a server that it is not meant for."""
        settings = read_settings(folder)
        return cls(**settings, token=(tokens or {}).get(settings["url"]))


def _path_of(name: Any, version: Any) -> str:
    if not isinstance(name, str) or not name.strip("."):
        raise ModelError(f"`name` must be the model's name on the server, not {name!r}.")
    path = f"/v1/models/{quote(name, safe='')}"
    if version is None:
        return path
    if type(version) not in (int, str) or not re.fullmatch(r"\w[\w-]*", str(version), re.ASCII):
        raise ModelError(f"`version` must be a number or a label, not {version!r}.")
    return f"{path}/{'versions' if str(version).isdecimal() else 'labels'}/{version}"


def _tensors(declared: Mapping[str, Any]) -> list[Tensor]:
    """By name, as the server lists them in no fixed order."""
    tensors = []
    for name in sorted(declared):
        described = declared[name].get("tensor_shape") or {"unknown_rank": True}
        sizes = (int(axis["size"]) for axis in described.get("dim", ()))
        shape = tuple(size if size > 0 else None for size in sizes)
        dtype = DTYPES[declared[name]["dtype"].removeprefix("DT_").lower()]
        tensors.append(Tensor(name, dtype, None if described.get("unknown_rank") else shape))
    return tensors


def _as_json(array: np.ndarray) -> Any:
    def encoded(item: str | bytes) -> Any:
        return item if isinstance(item, str) else {"b64": base64.b64encode(item).decode()}

    if array.dtype == TEXT:
        array = np.vectorize(encoded, otypes=[object])(array)
    return array.tolist()


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    is_binary = isinstance(value, dict) and "b64" in value
    return base64.b64decode(value["b64"], validate=True) if is_binary else value
