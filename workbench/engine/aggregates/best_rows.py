"""The few rows of each group that can rank first, found without sorting."""

from collections.abc import Sequence

import numpy as np

from workbench.engine.aggregates import states
from workbench.engine.aggregates.inputs import Inputs
from workbench.engine.aggregates.keys import FEW_SLOTS, make_key, make_slots
from workbench.engine.aggregates.passes import Pass, Update
from workbench.engine.columns import threads
from workbench.engine.expressions import program
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Expr

MOST_KEPT = 100


def best_rows(
    inputs: Inputs,
    condition: Expr,
    partition: Sequence[Expr],
    key: Expr,
    position: Expr,
    *,
    descending: bool,
    count: int,
) -> np.ndarray:
    """Row numbers in order, among which are the first `count` of each partition by `key`."""
    if count > MOST_KEPT:
        raise Unsupported
    condition = inputs.numeric(condition)
    keys = [make_key(inputs, part, condition) for part in partition]
    stretches = threads.split(inputs.rows)
    most_slots = max(inputs.rows // (count * len(stretches)), FEW_SLOTS)
    slots = make_slots(inputs, keys, condition, most_slots)
    if slots.size > most_slots:  # nearly every row would be kept
        raise Unsupported
    if program.fits_a_register(key.type):
        value = program.ordered(inputs.numeric(key))
    else:
        value = make_key(inputs, key, condition).code

    kind = states.HIGHEST_ROWS if descending else states.LOWEST_ROWS
    update = Update(kind, 1, (value, inputs.numeric(position)))
    scan = Pass(inputs.columns, inputs.rows, condition, slots.slot, [update])
    kept = np.zeros((len(stretches), slots.size, 1 + 2 * count), np.int64)
    threads.run_morsels(
        "Ranking", stretches, lambda part, start, stop: scan.run(part, start, stop, kept[part])
    )
    rows = kept[:, :, 2::2]
    return np.sort(rows[rows > 0]) - 1
