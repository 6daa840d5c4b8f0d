"""One pass of a program over a table's rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates import states
from workbench.engine.columns.kernels import address_of
from workbench.engine.expressions import tree
from workbench.engine.expressions.interpreter import BLOCK_ROWS, OUT_OF_RANGE
from workbench.engine.expressions.program import Program, Unsupported
from workbench.engine.expressions.tree import Expr, Variable

type Columns = Mapping[Variable, pa.ChunkedArray | None]

NEAR_CACHE_BYTES = 256 << 10
ONE_LANE = np.zeros(BLOCK_ROWS, np.int64)


class WrongGuess(Exception):
    """A key lay outside the range that a sample suggested."""


class Update(NamedTuple):
    kind: int
    word: int
    values: tuple[Expr, ...] = ()


class Pass:
    """Counts the rows that pass `condition` in the first word of their `slot`, and updates others.

    Without `updates`, it only works out the slots.
    """

    def __init__(
        self,
        columns: Columns,
        rows: int,
        condition: Expr,
        slot: Expr,
        updates: Sequence[Update] | None,
    ) -> None:
        program = Program(columns)
        if condition != tree.TRUE:
            program.select(condition)
        self._slot = program.compile(slot)
        self._sums, self._updates = _compile_updates(program, updates)
        self._program = program
        self._keep_alive = condition, slot, updates  # they hold the lookup tables
        self._code = np.array(program.instructions, np.int64).reshape(-1, 6)
        self._bounds, self._columns = _locate(program.inputs, rows)
        self._memory: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def run(
        self, part: int, start: int, stop: int, target: np.ndarray, lanes: np.ndarray = ONE_LANE
    ) -> None:
        """Each thread passes its own `part`. `target` has the states, a row a slot."""
        if part not in self._memory:
            self._memory[part] = self._program.new_registers(spare=2)
        registers, scratch = self._memory[part]
        program = self._code, registers, address_of(scratch), self._bounds, self._columns
        groups = self._slot, address_of(target), target.strides[0], address_of(lanes)
        simple = len(self._updates) == 0 and target.nbytes <= NEAR_CACHE_BYTES
        failure = states.add_rows(*program, self._sums, self._updates, *groups, simple, start, stop)
        if failure:
            raise WrongGuess if failure == OUT_OF_RANGE else Unsupported


class Evaluation(Pass):
    """Gives an integer expression's value for each row."""

    def __init__(self, columns: Columns, rows: int, value: Expr) -> None:
        super().__init__(columns, rows, tree.TRUE, value, None)

    def __call__(self, part: int, start: int, stop: int) -> np.ndarray:
        values = np.empty(stop - start, np.int64)
        self.run(part, start, stop, values)
        return values


def _compile_updates(
    program: Program, updates: Sequence[Update] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The sums in batches, and the other updates, as `states.add_rows` takes them."""
    pairs: dict[int, list[int]] = {states.SUM: [], states.FLOAT_SUM: []}
    others = []
    for kind, word, values in updates or ():
        if kind in pairs:
            compile = program.compile_summand if kind == states.SUM else program.compile
            pairs[kind] += compile(*values), word
        else:
            others.append((kind, word, program.compile(values[0]), program.compile(values[-1])))
    batches = 0 if updates is None else max(1, *(-(-len(listed) // 4) for listed in pairs.values()))
    padded = [listed + [-1] * (4 * batches - len(listed)) for listed in pairs.values()]
    sums = np.hstack([np.array(listed, np.int64).reshape(batches, 4) for listed in padded])
    return sums, np.array(others, np.int64).reshape(-1, 4)


def _locate(inputs: Sequence[pa.ChunkedArray | None], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which any column starts a new chunk, and between them where each column is.

    A place is the address of the data, that of the validity bits, and what to add to a row number.
    """
    starts, places = [], []
    for column in inputs:
        chunks = [] if column is None else [chunk for chunk in column.chunks if len(chunk)]
        first_rows, found, row = [], [], 0
        for chunk in chunks:
            validity, data = chunk.buffers()
            first_rows.append(row)
            found.append(
                (data.address, validity.address if chunk.null_count else 0, chunk.offset - row)
            )
            row += len(chunk)
        starts.append(first_rows or [0])
        places.append(np.array(found or [(0, 0, 0)], np.int64))
    bounds = np.array([*sorted({0}.union(*starts)), rows], np.int64)
    table = np.empty((len(bounds) - 1, len(inputs), 3), np.int64)
    for at, (first_rows, by_chunk) in enumerate(zip(starts, places, strict=True)):
        table[:, at] = by_chunk[np.searchsorted(first_rows, bounds[:-1], side="right") - 1]
    return bounds, table
