"""A library of processes, searched by similarity."""

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ProcessError, WorkbenchError, suggest
from workbench.engine.jobs import as_job, current_job
from workbench.engine.process.log.base import LogBase, result
from workbench.engine.process.models.model import ProcessModel, as_model
from workbench.engine.process.similarity.behaviour import outline_of_model
from workbench.engine.process.similarity.index import Features, Index, features_of
from workbench.engine.process.similarity.outline import (
    Outline,
    outline_of_sequence,
    outline_of_traces,
)
from workbench.engine.tables import types
from workbench.engine.tables.result import Result

COMPONENTS = ("graph", "vector", "behavioural")
METHODS = (*COMPONENTS, "hybrid")
# Rounding makes equal scores tie, and lets equal processes pass a threshold of 1.
DIGITS = 12

type Method = Literal["graph", "vector", "behavioural", "hybrid"]


class _Entry(NamedTuple):
    name: str
    features: Features
    exact: bool
    variant: list[str] | None


class ProcessLibrary:
    """Processes by name: models, paths of models, event logs and sequences of activities.

    Given a log in place of a dict, it holds the log's variants.

    >>> library = ProcessLibrary({"buy": ["Order", "Pay"], "hire": ["Interview", "Offer"]})
    >>> [row["name"] for row in library.similar(["Order", "Ship", "Pay"], top=1).to_list()]
    ['buy']
    """

    @as_job
    def __init__(self, items: Mapping[Any, Any] | LogBase | None = None) -> None:
        self._entries: list[_Entry] = []
        self._names: set[str] = set()
        self._numbers: dict[str, int] = {}
        self._index: Index | None = None
        if isinstance(items, LogBase):
            traces = items.traces
            items = {f"variant {at + 1}": traces.names(at) for at in range(len(traces))}
        if not isinstance(items, (Mapping, type(None))):
            raise ProcessError(
                f"A library is made from a dict or an event log, not {type(items).__name__}.",
                hint='Name the processes: `wb.ProcessLibrary({"orders": model})`.',
            )
        for done, (name, process) in enumerate((items or {}).items()):
            current_job().report("Reading the processes", done / len(items or ()))
            self.add(name, process)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<ProcessLibrary: {len(self):,} processes, {len(self._numbers):,} activities>"

    @as_job
    def add(self, name: Any, process: Any) -> None:
        """Add a process under a new name."""
        name = str(name)
        if name in self._names:
            raise ProcessError(f"The library already has a process named `{name}`.")
        try:
            variant = _as_sequence(process)
            outline = _outline(process, variant)
        except WorkbenchError as error:
            message = f"`{name}` cannot be added to the library. {error.message}"
            raise type(error)(message, hint=error.hint) from None
        features = features_of(outline, self._numbers)
        self._entries.append(_Entry(name, features, outline.exact, variant))
        self._names.add(name)
        self._index = None

    @as_job
    def similar(
        self,
        query: Any,
        *,
        method: Method = "hybrid",
        top: int | None = 5,
        threshold: float = 0.0,
        weights: Mapping[str, float] | None = None,
    ) -> Result:
        """The `top` processes whose similarity is at least `threshold`, best first.

        Ties keep the library's order. `weights` are for "hybrid", by the other methods' names.
        """
        shares = _shares(method, weights)
        if top is not None and not (_is_between(top, 0, math.inf) and top % 1 == 0):
            raise ProcessError(f"`top` must be a whole number from 0 up, or None, not {top!r}.")
        if not _is_between(threshold, 0, 1):
            raise ProcessError(f"`threshold` must be a number from 0 to 1, not {threshold!r}.")
        outline = _outline(query, _as_sequence(query))
        if self._index is None:
            current_job().report("Indexing the processes")
            self._index = Index([entry.features for entry in self._entries], self._numbers)

        scores = self._index.scores(outline)
        similarity = np.round(sum(share * scores[name] for name, share in shares.items()), DIGITS)
        ranking = np.argsort(-similarity, kind="stable")
        best = ranking[similarity[ranking] >= threshold][: None if top is None else int(top)]
        found = [self._entries[at] for at in best.tolist()]
        columns = {
            "name": pa.array([entry.name for entry in found], types.STRING),
            "similarity": similarity[best],
            **{name: scores[name][best].round(DIGITS) for name in COMPONENTS},
            "exact": pa.array([outline.exact and entry.exact for entry in found], types.BOOL),
        }
        if any(entry.variant is not None for entry in self._entries):
            variants = [entry.variant for entry in found]
            columns["variant"] = pa.array(variants, types.array_of(types.STRING))
        return result(**columns)


def _is_between(value: Any, low: float, high: float) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and low <= value <= high and math.isfinite(value)


def _shares(method: str, weights: Mapping[str, float] | None) -> dict[str, float]:
    """How much each component counts. They add up to 1."""
    if not isinstance(method, str) or method not in METHODS:
        hint = suggest(str(method), METHODS, "methods")
        raise ProcessError(f"There is no similarity method `{method}`.", hint=hint)
    if weights is None:
        weights = dict.fromkeys(COMPONENTS if method == "hybrid" else [method], 1)
    elif method != "hybrid":
        raise ProcessError(f'`weights` are for the method "hybrid", not "{method}".')
    if not (
        isinstance(weights, Mapping)
        and all(_is_between(weight, 0, math.inf) for weight in weights.values())
        and any(weights.values())
    ):
        raise ProcessError(
            f"`weights` must be a dict of numbers from 0 up, not all 0, and it is {weights!r}.",
            hint='For example, `weights={"graph": 2, "vector": 1}`.',
        )
    for name in weights:
        if name not in COMPONENTS:
            hint = suggest(str(name), COMPONENTS, "components")
            raise ProcessError(f"There is no component `{name}` to weigh.", hint=hint)
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def _as_sequence(process: Any) -> list[str] | None:
    """The activities of a process that is given as a sequence of them."""
    is_list = isinstance(process, Iterable) and getattr(process, "ndim", 1) == 1
    if not is_list or isinstance(process, (str, bytes, Mapping, Set)):
        return None
    steps = process.to_pylist() if hasattr(process, "to_pylist") else list(process)
    if steps and type(steps[0]).__name__ == "PetriNet":  # pm4py's, with its markings
        return None
    for at, step in enumerate(steps):
        if not isinstance(step, (str, numbers.Real)) or step != step:
            raise ProcessError(
                f"Step {at + 1} of the sequence is {step!r:.40}, not an activity's name.",
                hint="Give one list of names, or an event log for several cases.",
            )
    return list(map(str, steps))


def _outline(process: Any, sequence: list[str] | None) -> Outline:
    if sequence is not None:
        return outline_of_sequence(sequence)
    if isinstance(process, LogBase):
        return outline_of_traces(process.traces)
    is_model = isinstance(process, (ProcessModel, Result, Mapping, str, os.PathLike, tuple, list))
    if not is_model and not type(process).__module__.startswith("pm4py"):
        raise ProcessError(
            f"A value of type {type(process).__name__} is not a process.",
            hint="Give a `ProcessModel`, a model's path, an `EventLog` or a list of activities.",
        )
    return outline_of_model(as_model(process))
