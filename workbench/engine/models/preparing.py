"""From a source to the rows that a search works on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ModelError
from workbench.engine.models import choosing, inputs
from workbench.engine.models.options import Request
from workbench.engine.models.problem import Problem, sample_rows, trees_a_round
from workbench.engine.models.targets import read_target
from workbench.engine.tables import coding, types
from workbench.engine.tables.instants import name_rows, read_times
from workbench.engine.tables.sources import as_source
from workbench.engine.tables.storage import normalise_column

# More cells than this could not be learnt from in the time, so the rows are sampled.
CELLS_A_SECOND, MOST_CELLS, FEWEST_SAMPLED = 1_500_000, 100_000_000, 2000


def prepare(
    source: Any, request: Request, seconds: float
) -> tuple[Problem, pa.Array | None, dict[str, str]]:
    """The problem, the labels of its classes, and why some columns are left out."""
    table, features = _read(source, request)
    rows, truth, labels = read_target(table[request.target], request.target, request.task)
    classes = 0 if labels is None else len(labels)
    cells = min(MOST_CELLS, seconds * CELLS_A_SECOND / trees_a_round(classes) ** 0.5)
    size = max(FEWEST_SAMPLED, int(cells / (len(features) + 4)))
    sampled = sample_rows(truth, size, request.seed)
    rows, truth = rows[sampled], truth[sampled]
    times = None if request.time is None else _times_of(table[request.time], request.time, rows)
    if len(rows) < len(table):
        table = _take_in_order(table, rows)
    found, values, ignored = choosing.choose_inputs(table.select(features))
    values = inputs.with_calendar(inputs.instants_among(found), values)
    groups = _groups_of(table, request.by)
    return Problem(found, values, truth, classes, groups, times, request.seed), labels, ignored


def _read(source: Any, request: Request) -> tuple[pa.Table, list[str]]:
    """The columns that are needed, and the names of those to learn from."""
    opened, target, features = as_source(source), request.target, request.columns
    if features is None:
        features = [name for name in opened.names if name not in (target, *request.by)]
    others = [*features, *request.by, *([] if request.time is None else [request.time])]
    inputs.require([target, *others], opened.names)
    if target in others:
        raise ModelError(f"The target `{target}` cannot also be in `columns`, `time` or `by`.")
    if len(set(features)) < len(features):
        repeated = next(name for name in features if features.count(name) > 1)
        raise ModelError(f"There are several columns named `{repeated}`.")
    return opened.scan(list(dict.fromkeys([target, *others]))).read(), features


def _take_in_order(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Filtering, unlike taking, does not first join the chunks of each column."""
    is_kept = np.zeros(len(table), bool)
    is_kept[rows] = True
    mask, kept = pa.array(is_kept), []
    for column in table.columns:
        try:
            kept.append(column.filter(mask))
        except pa.ArrowNotImplementedError:  # Polars' text is in views
            kept.append(normalise_column(column).filter(mask))
    return pa.table(kept, names=table.column_names)


def _times_of(column: pa.ChunkedArray, name: str, rows: np.ndarray) -> np.ndarray:
    type = types.normalise(column.type)
    if types.is_number(type) or types.is_duration(type):
        ticks = inputs.read_numbers(coding.plain(column))
        is_unknown = np.isnan(ticks)
    else:
        times = read_times(column, name, unit=None, dayfirst=None)
        ticks, is_unknown = times.ticks, np.zeros(len(column), bool)
        is_unknown[times.missing] = is_unknown[times.unreadable] = True
    if len(unknown := rows[is_unknown[rows]]):
        raise ModelError(f"`{name}` is not a time in {name_rows(unknown, column)}.")
    return ticks[rows]


def _groups_of(table: pa.Table, keys: Sequence[str]) -> np.ndarray | None:
    groups = np.zeros(len(table), np.int64)
    for name in keys:
        codes, values = coding.encode(table[name], name)
        combined = pa.chunked_array([groups * len(values) + codes])
        groups = coding.without_unused(coding.encode(combined, name)).codes.astype(np.int64)
    return groups if keys else None
