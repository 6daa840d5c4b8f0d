"""A registry's models as things to predict with, which count their requests."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.errors import Cancelled
from workbench.engine.serving.health import Meter
from workbench.engine.serving.index import Entry, Version
from workbench.engine.serving.kinds import Predictor
from workbench.engine.tables.result import Result


class Loaded:
    """One version in memory. It outlasts its unregistering, for the rules that use it."""

    def __init__(self, entry: Entry, model: Predictor, meter: Meter) -> None:
        self.entry, self.model, self._meter = entry, model, meter
        self.features, self.classes, self.schema = model.features, model.classes, model.schema

    def predict(self, source: Any) -> Result:
        return self._counted(self.model.predict, source, len)

    def predict_table(self, table: pa.Table) -> pa.Table:
        return self._counted(self.model.predict_table, table, len)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return self._counted(self.model.predict_one, row, lambda _: 1)

    def _counted[T](self, predict: Callable[[Any], T], given: Any, size: Callable[[T], int]) -> T:
        started = time.perf_counter()
        try:
            answer = predict(given)
        except Cancelled:
            raise
        except Exception:
            self._meter.count(time.perf_counter() - started, 0, failed=True)
            raise
        self._meter.count(time.perf_counter() - started, size(answer), failed=False)
        return answer


class ServedModel:
    """What `registry[name]` gives. Each call asks the registry, so it follows new versions."""

    def __init__(self, find: Callable[[], Entry], load: Callable[[], Loaded]) -> None:
        self._find, self._load = find, load

    def pinned(self) -> Loaded:
        """The version of this moment, which a query keeps for all its rows."""
        return self._load()

    def predict(self, source: Any) -> Result:
        return self._load().predict(source)

    def predict_table(self, table: pa.Table) -> pa.Table:
        return self._load().predict_table(table)

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return self._load().predict_one(row)

    @property
    def model(self) -> Predictor:
        """The model itself. What it is asked directly is not counted."""
        return self._load().model

    @property
    def entry(self) -> Entry:
        return self._find()

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def version(self) -> Version:
        return self.entry.version

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.entry.features)

    @property
    def classes(self) -> Any:
        return self._load().classes

    def __repr__(self) -> str:
        entry = self.entry
        return f"<{entry.name}, version {entry.version}: {entry.algorithm}, {entry.task}>"
