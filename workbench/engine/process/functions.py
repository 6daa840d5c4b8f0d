"""`DISCOVER_PROCESS`, the query function that mines a model."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import QueryError
from workbench.engine.expressions import tree
from workbench.engine.expressions.conversions import convert
from workbench.engine.expressions.functions.domain import Computation, define
from workbench.engine.expressions.functions.registry import WrongArgument, as_array, as_real
from workbench.engine.expressions.tree import Expr
from workbench.engine.jobs import current_job
from workbench.engine.process.discovery import discover
from workbench.engine.process.traces import Traces
from workbench.engine.process.variants import find_variants
from workbench.engine.tables import coding, types
from workbench.engine.tables.files.writing.spelling import as_text


def _as_traces(value: Expr) -> Expr:
    try:
        return as_array(value)
    except WrongArgument:
        raise WrongArgument("an array of activities, or an array of such arrays") from None


def _as_algorithm(value: Expr) -> Expr:
    if value.type not in (types.STRING, types.NULL):
        raise WrongArgument('"alpha", "heuristic" or "inductive"')
    return convert(value, types.STRING)


@define("DISCOVER_PROCESS", _as_traces, _as_algorithm, as_real)
def discover_process(traces: Expr, algorithm: Expr, noise: Expr = tree.NULL) -> Computation:
    element = traces.type.value_type
    is_one_trace = not types.is_array(element)
    activity = element if is_one_trace else element.value_type
    if pa.types.is_nested(activity):
        raise QueryError(
            f"DISCOVER_PROCESS needs activities that are names, not {types.kind_of(activity)}s.",
            hint="Collect only the activity: `COLLECT id = e.case_id INTO trace = e.activity`.",
        )
    names = types.array_of(types.STRING if activity == types.NULL else activity)
    model = types.object_of(
        [
            ("algorithm", types.STRING),
            ("activities", names),
            ("start_activities", names),
            ("end_activities", names),
            ("pnml", types.STRING),
        ]
    )
    compute = functools.partial(_models, model)
    return Computation(model, compute, (traces, algorithm, as_real(noise)), gathers=is_one_trace)


def _models(type: types.Type, logs: pa.Array, algorithms: pa.Array, noises: pa.Array) -> pa.Array:
    """A model for each row. Rows with the same variants and settings are mined once."""
    places: dict[tuple[Any, ...], int] = {}
    models: list[dict[str, Any]] = []
    chosen: list[int | None] = []
    for log, algorithm, noise in zip(logs, algorithms.to_pylist(), noises.to_pylist(), strict=True):
        current_job().check()
        if not log.is_valid:
            chosen.append(None)
            continue
        traces, activities = _read_traces(log.values)
        arrays = traces.codes, traces.offsets, traces.weights
        key = algorithm, noise, traces.activities, *(array.tobytes() for array in arrays)
        if key not in places:
            places[key] = len(models)
            models.append(_model(traces, activities, algorithm, noise))
        chosen.append(places[key])
    return pa.array(models, type).take(pa.array(chosen, types.INTEGER))


def _read_traces(log: pa.Array) -> tuple[Traces, pa.Array]:
    """The variants, and the sorted activities in their own type. Nulls are skipped."""
    log = log.drop_null()
    names = log.flatten()
    offsets = offsets_of(pc.list_value_length(log).to_numpy())
    if names.null_count:
        offsets = offsets_of(names.is_valid().to_numpy(zero_copy_only=False))[offsets]
        names = names.drop_null()
    codes, activities = coding.encode(pa.chunked_array([names]), "activity")
    labels = tuple(as_text(activities).to_pylist())
    return find_variants(labels, codes, offsets).traces, activities


def _model(
    traces: Traces, activities: pa.Array, algorithm: str, noise: float | None
) -> dict[str, Any]:
    has_events = np.diff(traces.offsets) > 0

    def activities_at(events: np.ndarray) -> list[Any]:
        return activities.take(np.unique(traces.codes[events[has_events]])).to_pylist()

    return {
        "algorithm": algorithm,
        "activities": activities.to_pylist(),
        "start_activities": activities_at(traces.offsets[:-1]),
        "end_activities": activities_at(traces.offsets[1:] - 1),
        "pnml": discover(traces, "null" if algorithm is None else algorithm, noise=noise).to_pnml(),
    }
