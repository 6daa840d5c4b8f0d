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

ONE_LANE = np.zeros(BLOCK_ROWS, np.int64)


class WrongGuess(Exception):
    """A key lay outside the range that a sample suggested."""


class Update(NamedTuple):
    kind: int
    word: int
    values: tuple[Expr, ...] = ()


class Pass:
    """Adds the rows that pass `condition` to the states in `slot`."""

    def __init__(
        self, columns: Columns, rows: int, condition: Expr, slot: Expr, updates: Sequence[Update]
    ) -> None:
        program = Program(columns)
        if condition != tree.TRUE:
            program.select(condition)
        self._slot = program.compile(slot)
        self._updates = np.full((len(updates), 4), self._slot, np.int64)
        for row, update in zip(self._updates, updates, strict=True):
            row[:2] = update.kind, update.word
            if update.values:
                row[2:] = [program.compile(value) for value in update.values]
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
            self._memory[part] = self._registers()
        registers, scratch = self._memory[part]
        program = self._code, registers, address_of(scratch), self._bounds, self._columns
        groups = self._updates, self._slot, address_of(target), target.shape[-1], lanes
        failure = states.add_rows(*program, *groups, start, stop)
        if failure:
            raise WrongGuess if failure == OUT_OF_RANGE else Unsupported

    def _registers(self) -> tuple[np.ndarray, np.ndarray]:
        scratch = np.empty((self._program.registers + 1, BLOCK_ROWS), np.int64)
        for bits, register in self._program.constants.items():
            scratch[register] = bits
        return address_of(scratch) + scratch.strides[0] * np.arange(len(scratch) - 1), scratch


class Evaluation(Pass):
    """Gives an integer expression's value for each row."""

    def __init__(self, columns: Columns, rows: int, value: Expr) -> None:
        super().__init__(columns, rows, tree.TRUE, value, [Update(states.STORE, 0)])

    def __call__(self, part: int, start: int, stop: int) -> np.ndarray:
        values = np.empty(stop - start, np.int64)
        self.run(part, start, stop, values)
        return values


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
    for at, (first_rows, found) in enumerate(zip(starts, places, strict=True)):
        table[:, at] = found[np.searchsorted(first_rows, bounds[:-1], side="right") - 1]
    return bounds, table
