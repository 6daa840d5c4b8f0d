"""Back ends whose models take and give named tensors."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ModelError, suggest
from workbench.engine.jobs import current_job
from workbench.engine.serving import answers
from workbench.engine.serving.answers import Answers
from workbench.engine.serving.backend import Backend, checked_classes
from workbench.engine.serving.feeds import Features, Packed, feeds_for
from workbench.engine.serving.tensors import TEXT, Tensor
from workbench.engine.tables import types

SETTINGS_FILE = "settings.json"
_LABEL_TYPES = {"O": types.STRING, "b": types.BOOL}


class TensorBackend(Backend):
    """`inputs` and `outputs` are what the model declares. A subclass computes the outputs."""

    # A batch holds about this many values.
    batch_values = 2**19

    def __init__(
        self,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        *,
        features: Features,
        classes: Sequence[Any] | None,
        output: str | None,
        logits: bool,
        gaps: bool,
    ) -> None:
        if not inputs or not outputs:
            raise ModelError("The model declares no input, or no output that is a tensor.")
        if logits and classes is None:
            raise ModelError("`logits=True` needs `classes`.")
        if output not in (None, *(names := [tensor.name for tensor in outputs])):
            hint = suggest(str(output), names, "outputs")
            raise ModelError(f"The model has no output `{output}`.", hint=hint)
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self._feeds = feeds_for(inputs, features, takes_nan=gaps)
        self.features = tuple(dict.fromkeys(name for it in self._feeds for name in it.columns))
        self.classes = None if classes is None else checked_classes(classes)
        # The classes as the model's labels spell them.
        self._own_classes: Sequence[Any] = self.classes or ()
        self._logits = logits
        self._labels, self._scores = _meant(outputs, output, has_classes=classes is not None)
        self._fixed_rows = next(filter(None, (tensor.fixed_rows for tensor in inputs)), None)
        width = sum(feed.tensor.width or len(feed.columns) for feed in self._feeds)
        self.batch_rows = max(1, self.batch_values // max(width, 16))
        self._settings: dict[str, Any] = {
            "features": {feed.tensor.name: feed.columns for feed in self._feeds},
            "classes": self.classes,
            "output": output,
            "logits": bool(logits),
            "gaps": bool(gaps),
        }

    @abstractmethod
    def _compute(self, inputs: dict[str, np.ndarray], wanted: list[str]) -> list[np.ndarray]:
        """The outputs that are wanted, for inputs that have been checked."""

    def infer(self, inputs: Any) -> dict[str, np.ndarray]:
        """Every output tensor, for a dict of input tensors or for the only one."""
        names = [tensor.name for tensor in self.inputs]
        if not isinstance(inputs, Mapping):
            inputs = {names[0]: inputs}
        if set(inputs) != set(names):
            listed = ", ".join(f"`{tensor.name}` ({tensor})" for tensor in self.inputs)
            raise ModelError(f"The model takes exactly these inputs: {listed}.")
        checked = {tensor.name: tensor.checked(inputs[tensor.name]) for tensor in self.inputs}
        wanted = [tensor.name for tensor in self.outputs]
        return dict(zip(wanted, self._compute(checked, wanted), strict=True))

    def run(self, rows: pa.Table) -> Answers:
        return self._answer_to([feed.of_table(rows) for feed in self._feeds])

    def _answer(self, rows: pa.Table) -> Answers:
        return self.run(rows)

    def _answer_one(self, row: Mapping[str, Any]) -> Answers:
        packed = list(filter(None, (feed.of_plain_row(row) for feed in self._feeds)))
        is_plain = len(packed) == len(self._feeds)
        return self._answer_to(packed) if is_plain else super()._answer_one(row)

    def _answer_to(self, packed: list[Packed]) -> Answers:
        gaps = np.logical_or.reduce([part.gaps for part in packed])
        names = [tensor.name for tensor in filter(None, (self._labels, self._scores))]
        if not names:
            listed = ", ".join(tensor.name for tensor in self.outputs)
            hint = f"Name one with `output=`. The outputs are: {listed}."
            raise ModelError("It is not clear which output is the prediction.", hint=hint)
        if gaps.all():
            return self._no_answers(len(gaps))
        arrays, rows = [part.array for part in packed], len(gaps)
        size = self._fixed_rows or rows
        sent = rows + -rows % size
        if gaps.any() or sent > rows:
            # A whole row stands in for those with gaps, and fills a batch of fixed size.
            places = np.full(sent, gaps.argmin())
            places[:rows][~gaps] = np.flatnonzero(~gaps)
            arrays = [array[places] for array in arrays]
        outputs = self._in_calls_of(size, arrays, names)
        found = self._read(outputs[0][:rows], outputs[-1][:rows])
        return found._replace(unknown=found.unknown | gaps)

    def _in_calls_of(self, size: int, arrays: list[np.ndarray], names: list[str]) -> list[Any]:
        calls: list[list[np.ndarray]] = []
        for start in range(0, len(arrays[0]), size):
            if start:
                current_job().check()
            pairs = zip(self.inputs, arrays, strict=True)
            inputs = {tensor.name: array[start : start + size] for tensor, array in pairs}
            calls.append([answers.by_row(it, size, None) for it in self._compute(inputs, names)])
        if len({output.shape for call in calls for output in call[-1:]}) > 1:
            raise ModelError("The model's answers differ in length.")
        return calls[0] if len(calls) == 1 else list(map(np.concatenate, zip(*calls, strict=True)))

    def _no_answers(self, rows: int) -> Answers:
        unknown = np.ones(rows, bool)
        if self.classes is not None:
            return Answers(np.zeros(rows, np.int64), unknown, np.zeros((rows, len(self.classes))))
        shape = (rows, 1) if types.is_array(self._plain_type()) else rows
        return Answers(np.zeros(shape, self._labels.dtype if self._labels else float), unknown)

    def _read(self, labels: np.ndarray, scores: np.ndarray) -> Answers:
        if self._labels is not None and labels.shape[1] != 1:
            raise ModelError(f"`{self._labels.name}` has {labels.shape[1]} labels a row, not one.")
        if self._scores is None:
            return Answers(labels[:, 0], np.zeros(len(labels), bool))
        scores = scores.astype(np.float64)
        if self.classes is None:
            return answers.of_numbers(scores, self._plain_type())
        hint = "If they are logits, give `logits=True`."
        if self._labels is not None:
            hint += f' For labels alone, give `output="{self._labels.name}"`.'
        scores = answers.softmax(scores) if self._logits else scores
        found = answers.of_probabilities(scores, len(self.classes), hint=hint)
        if self._labels is None:
            return found
        # A model may have a threshold of its own, so its label counts.
        return found._replace(values=answers.positions_of(labels[:, 0], self._own_classes))

    @property
    def task(self) -> str:
        return super().task if self._labels is None else "classification"

    def _plain_type(self) -> types.Type:
        if self._labels is not None:
            return _LABEL_TYPES.get(self._labels.dtype.kind, types.INTEGER)
        is_single = self._scores is None or self._scores.width in (1, None)
        return types.FLOAT if is_single else types.array_of(types.FLOAT)

    def _hint_for_missing(self) -> str:
        if any(feed.columns == (feed.tensor.name,) for feed in self._feeds):
            return "To make an input of other columns, name them in `features=`."
        return ""

    def _save_settings(self, folder: Path, **more: Any) -> None:
        (folder / SETTINGS_FILE).write_text(json.dumps(self._settings | more, indent=1), "utf-8")


def read_settings(folder: Path) -> dict[str, Any]:
    return json.loads((folder / SETTINGS_FILE).read_bytes())


def _meant(
    outputs: Sequence[Tensor], chosen: str | None, *, has_classes: bool
) -> tuple[Tensor | None, Tensor | None]:
    """The output with labels and the one with scores, as far as they count and are clear."""
    outputs = [tensor for tensor in outputs if chosen in (None, tensor.name)]
    scores = [tensor for tensor in outputs if tensor.dtype.kind == "f"]
    labels = [tensor for tensor in outputs if tensor.dtype.kind in f"iub{TEXT.kind}"]
    label = labels[0] if len(labels) == 1 else None
    if has_classes:
        if len(scores) != 1:
            hint = "Name it with `output=`, or leave out `classes`."
            raise ModelError("`classes` needs one output with their scores.", hint=hint)
        return label, scores[0]
    if label is not None:
        return label, None
    return None, scores[0] if len(outputs) == 1 else None
