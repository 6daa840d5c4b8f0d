"""What each column is worth to a model, over many rows and for a single one."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from workbench.engine.jobs import current_job
from workbench.engine.models.ensemble import Ensemble
from workbench.engine.models.inputs import Input, instants_among

BACKGROUND_ROWS = 32
MOST_CELLS = 1 << 22
SHUFFLED_ROWS = (60, 4000)
NANOSECONDS_TO_SHUFFLE = 4e9

# A fold's model, with values that it has not seen and their truth.
type Tested = tuple[Ensemble, np.ndarray, np.ndarray]
type Loss = Callable[[np.ndarray, np.ndarray], float]


def background_of(values: np.ndarray, seed: int) -> np.ndarray:
    """Rows that spread evenly over each column, shuffled apart so that none is a real row."""
    random = np.random.default_rng(seed)
    sample = np.sort(values[random.permutation(len(values))[:5000]], axis=0)
    middles = (np.arange(BACKGROUND_ROWS) + 0.5) * len(sample) / BACKGROUND_ROWS
    return np.ascontiguousarray(random.permuted(sample[middles.astype(int)], axis=0))


class Importances:
    """How much the loss rises when a column is shuffled, worked out at the first call."""

    def __init__(self, inputs: Sequence[Input], folds: Sequence[Tested], loss: Loss) -> None:
        self._state: pa.Table | tuple[Sequence[Input], Sequence[Tested], Loss]
        self._state = (inputs, folds, loss)

    def __call__(self) -> pa.Table:
        state = self._state
        if isinstance(state, tuple):
            state = self._state = _shuffle_columns(*state)
        return state


def _shuffle_columns(inputs: Sequence[Input], folds: Sequence[Tested], loss: Loss) -> pa.Table:
    random = np.random.default_rng(0)
    affordable = NANOSECONDS_TO_SHUFFLE / (len(inputs) * folds[0][0].cost)
    size = int(np.clip(affordable, *SHUFFLED_ROWS)) // len(folds) + 1
    rises, instants = np.zeros(len(inputs)), instants_among(inputs)
    for done, (ensemble, values, truth) in enumerate(folds):
        rows = np.resize(random.permutation(len(values)), size)
        sample, truth = values[rows], truth[rows]
        before = loss(truth, ensemble.answer_inputs(instants, sample))
        for at in range(len(inputs)):
            current_job().report("Weighing the columns", (done + at / len(inputs)) / len(folds))
            sample[:, at] = random.choice(values[:, at], size)
            rises[at] += loss(truth, ensemble.answer_inputs(instants, sample)) - before
            sample[:, at] = values[rows, at]
    rises /= len(folds)
    gains = np.maximum(rises, 0)
    names = [it.name for it in inputs]
    table = pa.table({"column": names, "importance": rises, "share": gains / (gains.sum() or 1)})
    return table.sort_by([("importance", "descending")])


def shapley_values(
    answer: Callable[[np.ndarray], np.ndarray], row: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """What each column adds to each answer, from the background's mean answer to the row's.

    Each background row turns into `row` a column at a time, in a random order and in its reverse,
    which is exact where no more than two columns act together.
    """
    count, width = background.shape
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(width), (count, 1)), axis=1)
    turns = np.concatenate([turns, width - 1 - turns])
    starts = np.concatenate([background, background])
    steps = np.arange(width + 1)[:, None]
    size = max(1, MOST_CELLS // (width * (width + 1)))
    totals = []
    for first in range(0, len(turns), size):
        turn, start = turns[first : first + size], starts[first : first + size]
        paths = np.where(turn[:, None] < steps, row, start[:, None])
        answers = answer(paths.reshape(-1, width)).reshape(len(turn), width + 1, -1)
        changes = np.take_along_axis(np.diff(answers, axis=1), turn[:, :, None], axis=1)
        totals.append(changes.sum(axis=0))
    return np.sum(totals, axis=0) / len(turns)
