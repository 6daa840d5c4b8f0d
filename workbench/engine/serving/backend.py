"""The interface behind which any engine can make predictions."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.errors import ModelError, WorkbenchError, suggest
from workbench.engine.jobs import as_job, current_job
from workbench.engine.serving import answers
from workbench.engine.serving.answers import Answers
from workbench.engine.tables import types
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result
from workbench.engine.tables.sources import as_source

# Every subclass so far. A registry makes only these, so its files can never cause an import.
DEFINED: dict[str, type[Backend]] = {}


class Unavailable(ModelError):
    """A model's server fails, whichever rows it is asked about."""

    concerns_all_rows = True


class Backend(ABC):
    """Subclass it with `features`, `run` and, for a classifier, `classes`.

    >>> class Shipping(Backend):
    ...     features = ("kilos",)
    ...     def run(self, rows):
    ...         return 4 + 0.5 * rows["kilos"].to_numpy()
    >>> Shipping().predict_one({"kilos": 3})
    {'prediction': 5.5}
    """

    features: Sequence[str] = ()
    classes: Sequence[Any] | None = None
    batch_rows = 16_384
    # Whether a large table's batches run on all of the job's threads.
    _shares_threads = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        DEFINED[kind_of(cls)] = cls

    @abstractmethod
    def run(self, rows: pa.Table) -> Any:
        """A number for each row of features, or a probability for each row and class.

        NaN stands for no prediction. Several threads may call it at once.
        """

    def save(self, folder: Path) -> None:
        """Write what `load` needs into an empty folder. Only a registry needs these two."""
        hint = "Give it the methods `save(self, folder)` and `load(cls, folder)`."
        raise ModelError(f"`{type(self).__name__}` cannot be kept on disk.", hint=hint)

    @classmethod
    def load(cls, folder: Path) -> Self:
        hint = "Give it the class method `load(cls, folder)`."
        raise ModelError(f"`{cls.__name__}` cannot be read from disk.", hint=hint)

    @property
    def algorithm(self) -> str:
        return type(self).__name__

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @functools.cached_property
    def schema(self) -> pa.Schema:
        """The columns of a prediction."""
        if self.classes is None:
            return pa.schema({"prediction": self._plain_type()})
        classes = checked_classes(self.classes)
        shares = ("probability", *(f"probability_{label}" for label in classes))
        label_type = types.normalise(pa.array(classes).type)
        return pa.schema({"prediction": label_type} | dict.fromkeys(shares, types.FLOAT))

    def _plain_type(self) -> types.Type:
        """The type of a prediction that comes without probabilities."""
        return types.FLOAT

    @as_job
    def predict(self, source: Any) -> Result:
        """The rows of any source, with their predictions."""
        source = as_source(source)
        self._require(source.names)
        table = source.to_arrow()
        predictions = self._in_batches(table, report=True)
        names = [*free_names(table.column_names, self.schema.names), *self.schema.names]
        return Result(pa.table([*table.columns, *predictions.columns], names=names))

    def predict_table(self, table: pa.Table) -> pa.Table:
        """Only the predictions, for an Arrow table."""
        self._require(table.column_names)
        return self._in_batches(table, report=False)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        if not hasattr(row, "keys"):
            message = f"A row must be a dict of features, not a {type(row).__name__}."
            raise ModelError(message, hint="For a table, use `predict`.")
        self._require(row.keys())
        classes = None if self.classes is None else checked_classes(self.classes)
        return self._answer_one(row).first(self.schema.names, classes)

    def _require(self, names: Collection[str]) -> None:
        if not len(self.features) or isinstance(self.features, str):
            raise ModelError(f"`{type(self).__name__}.features` must be a list of column names.")
        require_features(self.features, names, self._hint_for_missing())

    def _hint_for_missing(self) -> str:
        return ""

    def _in_batches(self, table: pa.Table, *, report: bool) -> pa.Table:
        job = current_job()
        for name in self.features:
            if len(table.schema.get_all_field_indices(name)) > 1:
                raise ModelError(f"Two columns are named `{name}`.", hint="Rename one of them.")
        table = table.select(list(self.features))
        starts = range(0, len(table), self.batch_rows)
        tasks = [functools.partial(self._batch, table, start) for start in starts]
        if report and self._shares_threads and len(table) > threads.MORSEL_ROWS:
            return pa.Table.from_batches(threads.run_all("Predicting", tasks, len(table)))
        batches = []
        for done, task in enumerate(tasks):
            job.check()
            if report:
                job.report("Predicting", done / len(tasks))
            batches.append(task())
        return pa.Table.from_batches(batches, self.schema)

    def _batch(self, table: pa.Table, start: int) -> pa.RecordBatch:
        found = self._answer(table.slice(start, self.batch_rows))
        return found.to_batch(self.schema, self.classes)

    def _answer_one(self, row: Mapping[str, Any]) -> Answers:
        only_row = as_source([{name: row[name] for name in self.features}])
        return self._answer(only_row.to_arrow())

    def _answer(self, rows: pa.Table) -> Answers:
        try:
            output = self.run(rows)
        except WorkbenchError, MemoryError:
            raise
        except Exception as error:
            raise ModelError(f"`{type(self).__name__}.run` raised {error!r:.300}.") from error
        numbers = answers.by_row(output, len(rows))
        if self.classes is None:
            return answers.of_numbers(numbers, types.FLOAT)
        return answers.of_probabilities(numbers, len(self.classes))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.task} from {', '.join(self.features)}>"


def kind_of(backend: type[Backend]) -> str:
    return f"{backend.__module__}:{backend.__qualname__}"


def require_features(features: Sequence[str], names: Collection[str], hint: str = "") -> None:
    if missing := [name for name in features if name not in names]:
        listed = ", ".join(f"`{name}`" for name in missing)
        others = [str(name) for name in names if name not in features]
        noun = "feature" if len(missing) == 1 else "features"
        hint = f"{suggest(missing[0], others)} {hint}".strip()
        raise ModelError(f"The rows lack the model's {noun} {listed:.500}.", hint=hint)


def checked_classes(classes: Any) -> tuple[Any, ...]:
    """Plain Python values, also where they came from NumPy."""
    given = classes if hasattr(classes, "__iter__") and not isinstance(classes, str) else ()
    labels = tuple(label.item() if hasattr(label, "item") else label for label in given)
    kinds = set(map(type, labels))
    is_plain = len(kinds) == 1 and kinds <= {str, int, float, bool}
    if not is_plain or not 2 <= len(set(labels)) == len(labels):
        raise ModelError("`classes` must list two or more different texts, numbers or bools.")
    return labels
