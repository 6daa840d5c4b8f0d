"""The column to predict: whether it holds classes or numbers, and which rows have one."""

import contextlib
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import ModelError, count_of
from workbench.engine.models.choosing import has_fractions
from workbench.engine.models.inputs import read_numbers
from workbench.engine.models.metrics import CLASSIFICATION, REGRESSION
from workbench.engine.models.spellings import without_gap_words
from workbench.engine.tables import coding, types
from workbench.engine.tables.instants import name_rows

FEWEST_ROWS = 5
MOST_CLASSES = 1000
FEW_VALUES, MOST_NUMBERED_CLASSES, ROWS_A_CLASS = 10, 100, 5
LARGEST_TARGET = 1e100
ROWS_GLANCED_AT = 5000


class Target(NamedTuple):
    """`truth` has a number, or a place in `labels`, for each of the table's `rows` with one."""

    rows: np.ndarray
    truth: np.ndarray
    labels: pa.Array | None


def read_target(given: pa.ChunkedArray, name: str, task: str | None) -> Target:
    type = types.normalise(given.type)
    is_category = pa.types.is_dictionary(given.type)
    if pa.types.is_nested(type) or (types.is_instant(type) and task != CLASSIFICATION):
        message = f"The target `{name}` holds {types.kind_of(type)}s, not numbers or classes."
        raise ModelError(message)
    column = _without_blanks(coding.plain(given))
    if task is None and type == types.STRING and not is_category and _spells_amounts(column):
        task = REGRESSION
    present = column.drop_null()
    _require_rows(len(present), name)
    if task is None:
        is_amount = types.is_duration(type) or (types.is_number(type) and not _are_codes(present))
        task = REGRESSION if is_amount and not is_category else CLASSIFICATION

    labels = None
    if task == REGRESSION:
        rows, truth = truth_of(column, name, None)
        _require_rows(len(rows), name)
    else:
        rows = np.flatnonzero(column.is_valid().to_numpy())
        codes, labels = coding.without_unused(coding.encode(present, name))
        truth, labels = codes.astype(np.int64), labels.cast(type)
        if len(labels) > MOST_CLASSES or len(labels) == len(truth):
            message = f"`{name}` has {len(labels):,} classes in {len(truth):,} rows."
            hint = f"A model learns up to {MOST_CLASSES:,} classes, from several rows of each."
            raise ModelError(message, hint=hint)
    if truth.min() == truth.max():
        message = (
            f"`{name}` is always {column[rows[0]].as_py()!r:.40}, so there is nothing to learn."
        )
        raise ModelError(message)
    return Target(rows, truth, labels)


def _require_rows(count: int, name: str) -> None:
    if count < FEWEST_ROWS:
        message = f"`{name}` has a value in {count_of(count, 'row')}."
        raise ModelError(message, hint=f"Training needs at least {FEWEST_ROWS}.")


def _without_blanks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An empty cell is a row that nobody labelled, and no class."""
    if column.type != types.STRING:
        return column
    return pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), ""), None, column)


def _spells_amounts(column: pa.ChunkedArray) -> bool:
    """Whether text holds numbers with fractions, or with too few rows each to be classes."""
    texts = without_gap_words(pc.unique(column)).drop_null()
    are_many = len(texts) > max(FEW_VALUES, len(column) / ROWS_A_CLASS)
    if are_many or has_fractions(texts):
        with contextlib.suppress(pa.ArrowInvalid):
            texts.cast(types.FLOAT)
            return True
    return False


def _are_codes(column: pa.ChunkedArray) -> bool:
    """Whether numbers stand for classes: a few whole ones, or a run of them in like amounts."""
    if len(pc.unique(column[:ROWS_GLANCED_AT])) > MOST_NUMBERED_CLASSES:
        return False
    values, counts = np.unique(read_numbers(column), return_counts=True)
    if not np.isfinite(values).all() or (values % 1).any():
        return False
    if len(values) <= 2:
        return True
    if len(column) < ROWS_A_CLASS * len(values):
        return False
    is_run = values[0] in (0, 1) and values[-1] - values[0] + 1 == len(values)
    is_even = is_run and counts.max() <= 3 * counts.min() and types.is_integer(column.type)
    return len(values) <= (MOST_NUMBERED_CLASSES if is_even else FEW_VALUES)


def truth_of(
    column: pa.ChunkedArray, name: str, labels: pa.Array | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a target, and their truth. Unseen classes are numbered after `labels`."""
    column = _without_blanks(coding.plain(column))
    if labels is None and column.type == types.STRING:
        column = without_gap_words(column)
    rows = np.flatnonzero(column.is_valid().to_numpy())
    if not len(rows):
        raise ModelError(f"No row has a value of `{name}`.")
    try:
        if labels is not None:
            present = column.drop_null().cast(labels.type)
            known = pc.unique(pa.chunked_array([labels, *present.chunks]))
            return rows, pc.index_in(present, known).to_numpy().astype(np.int64)
        truth = read_numbers(column)[rows]
    except TypeError, pa.ArrowInvalid, pa.ArrowNotImplementedError:
        wanted = "numbers" if labels is None else "the model's classes"
        message = f"The target `{name}` holds {types.kind_of(column.type)}s, not {wanted}."
        raise ModelError(message) from None
    if len(wild := rows[~(np.abs(truth) < LARGEST_TARGET)]):
        message = f"The target `{name}` is infinite or too large in {name_rows(wild, column)}."
        raise ModelError(message, hint="Leave those rows out, or make their target null.")
    return rows, truth
