"""`wb.Model`."""

import functools
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa

from workbench.engine.errors import LimitError, ModelError, count_of
from workbench.engine.jobs import as_job, current_job
from workbench.engine.models import explaining, inputs, metrics, saving, targets
from workbench.engine.models.parts import Parts
from workbench.engine.models.rows import RowReader
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

CELLS_A_BATCH = 1 << 22
MOST_EXPLAINED_ROWS = 100_000


class Model:
    """What `wb.automl` gives. It never changes, so threads can share it."""

    def __init__(self, parts: Parts) -> None:
        if not isinstance(parts, Parts):
            raise ModelError("A model comes from `wb.automl(...)` or `wb.Model.load(path)`.")
        self._parts = parts
        self._rows, self._instants = RowReader(parts.inputs), inputs.instants_among(parts.inputs)
        labels, report = parts.labels, parts.report
        self.target, self.algorithm = parts.target, parts.algorithm
        self.features = tuple(it.name for it in parts.inputs)
        self.task = metrics.REGRESSION if labels is None else metrics.CLASSIFICATION
        self.classes = None if labels is None else tuple(labels.to_pylist())
        self.metric, self.scores, self.validation = report.metric, report.scores, report.validation
        self.rows, self.ignored = report.rows, report.ignored
        self.leaderboard, self.fit = Result(report.leaderboard), Result(report.fit)

        fields = [("prediction", pa.float64() if labels is None else labels.type)]
        if self.classes is not None:
            names = ["probability", *(f"probability_{label}" for label in self.classes)]
            fields += [(name, pa.float64()) for name in names]
        self.schema = pa.schema(fields)
        self._keys = self.schema.names

    def __repr__(self) -> str:
        columns = count_of(len(self.features), "column")
        return f"<Model: {self.algorithm} for `{self.target}`, from {columns}>"

    @property
    @as_job
    def importances(self) -> Result:
        """How much worse the model does on held-out rows when a column is shuffled."""
        return Result(self._parts.report.importances())

    @as_job
    def predict(self, source: Any) -> Result:
        """The source's rows in order, with the columns of `schema`."""
        table = as_source(source).to_arrow()
        predicted = self.predict_table(table)
        names = [*free_names(table.column_names, self._keys), *self._keys]
        return Result(pa.table([*table.columns, *predicted.columns], names=names))

    def predict_table(self, table: pa.Table) -> pa.Table:
        """Only the columns of `schema`."""
        answers, labels = self._answer_table(table), self._parts.labels
        if labels is None:
            return pa.table([answers[:, 0]], schema=self.schema)
        chosen = self._choose(answers)
        of_chosen = answers[np.arange(len(answers)), chosen]
        return pa.table([labels.take(chosen), of_chosen, *answers.T], schema=self.schema)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The prediction for a dict of raw values, with the keys of `schema`."""
        answers = self._answer(self._rows.read(row))
        numbers = answers[0].tolist()
        if self.classes is None:
            return {"prediction": numbers[0]}
        chosen = self._choose(answers)[0]
        return dict(zip(self._keys, [self.classes[chosen], numbers[chosen], *numbers], strict=True))

    @as_job
    def evaluate(self, source: Any) -> dict[str, float | None]:
        """Every metric, on the rows of a source that have the target."""
        table = self._read(source, self.target)
        rows, truth = targets.truth_of(table[self.target], self.target, self._parts.labels)
        answers = self._answer_table(table)[rows]
        if self.classes is None:
            return metrics.scores(self.task, truth, answers)
        # Classes that the model has never seen have no probability.
        unseen = max(0, truth.max() + 1 - len(self.classes))
        padded = np.pad(answers, [(0, 0), (0, unseen)])
        return metrics.scores(self.task, truth, padded, self._choose(answers))

    @as_job
    def explain(self, source: Any) -> Result:
        """What each column adds to each row's prediction, or to its class's probability.

        A row's contributions add up to the distance from `baseline`. A dict is one row.
        """
        table = self._read([source] if isinstance(source, Mapping) else source)
        if len(table) > MOST_EXPLAINED_ROWS:
            message = f"At most {MOST_EXPLAINED_ROWS:,} rows can be explained, not {len(table):,}."
            raise LimitError(message, hint="`importances` covers the whole table.")
        parts, width = self._parts, len(self.features)
        values = inputs.read_table(parts.inputs, table)
        answers = self._answer(values)
        chosen = self._choose(answers)
        added = np.empty(values.shape)
        for at, row in enumerate(values):
            current_job().report("Explaining", at / len(values))
            each = explaining.shapley_values(self._answer, row, parts.background)
            added[at] = each[:, chosen[at]]

        rows = np.repeat(np.arange(len(table)), width)
        columns = np.argsort(-np.abs(added), axis=1, kind="stable").ravel()
        cells = [table[name].to_pylist() for name in self.features]
        shown = (cells[column][row] for row, column in zip(rows, columns, strict=True))
        explained = {
            "row": rows,
            "column": pa.array(self.features).take(columns),
            "value": pa.array([None if it is None else str(it) for it in shown], pa.string()),
            "contribution": added[rows, columns],
            "baseline": self._answer(parts.background).mean(axis=0)[chosen[rows]],
        }
        predicted = self.predict_table(table).take(rows)
        explained |= {name: predicted[name] for name in self._keys[:2]}
        return Result(pa.table(explained))

    @as_job
    def save(self, path: str | os.PathLike[str]) -> None:
        saving.save(self._parts, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. The file holds only data, and none of it is run."""
        return cls(saving.load(path))

    def _read(self, source: Any, *others: str) -> pa.Table:
        opened, names = as_source(source), [*self.features, *others]
        inputs.require(names, opened.names)
        return opened.scan(names).read()

    def _answer(self, values: np.ndarray) -> np.ndarray:
        return self._parts.ensemble.answer_inputs(self._instants, values)

    def _answer_table(self, table: pa.Table) -> np.ndarray:
        read = functools.partial(inputs.read_table, self._parts.inputs)
        size = CELLS_A_BATCH // len(self.features)
        starts = range(0, max(len(table), 1), size)
        return np.concatenate([self._answer(read(table.slice(start, size))) for start in starts])

    def _choose(self, answers: np.ndarray) -> np.ndarray:
        return (answers * self._parts.favour).argmax(axis=1)
