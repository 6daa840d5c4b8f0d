"""Columns of floats as one float32 matrix, in one pass where NumPy takes three."""

from collections.abc import Sequence

import numpy as np

from workbench.engine.columns.kernels import address_of, kernel, pointer

# This many rows of the matrix stay in the first cache while each column is written into them.
BLOCK_ROWS = 128


@kernel("boolean(int64[::1], boolean[::1], float32[:, ::1])")
def _pack(addresses: np.ndarray, are_doubles: np.ndarray, out: np.ndarray) -> bool:
    rows, width = out.shape
    cells, odd = out.reshape(-1), 0
    for first in range(0, rows, BLOCK_ROWS):
        last = min(first + BLOCK_ROWS, rows)
        block = out[first:last]
        for column in range(width):
            if are_doubles[column]:
                doubles = pointer(addresses[column] + 8 * first, np.float64)
                for row in range(len(block)):
                    block[row, column] = doubles[row]
            else:
                singles = pointer(addresses[column] + 4 * first, np.float32)
                for row in range(len(block)):
                    block[row, column] = singles[row]
        written = cells[first * width : last * width]
        for at in range(len(written)):
            odd += not abs(written[at]) < np.inf
    return odd == 0


def pack(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, bool]:
    """The matrix, and whether all of it is finite.

    >>> matrix, is_finite = pack([np.array([1.0, 2.0]), np.array([3, np.nan], np.float32)])
    >>> matrix.tolist(), is_finite
    ([[1.0, 3.0], [2.0, nan]], False)
    """
    rows = len(columns[0])
    # Compiled code does not check bounds.
    for column in columns:
        if column.shape != (rows,) or column.dtype.char not in "fd" or not column.flags.contiguous:
            raise ValueError("The columns must be plain arrays of floats, of one length.")
    addresses = np.array(list(map(address_of, columns)), np.int64)
    are_doubles = np.array([column.dtype == np.float64 for column in columns])
    out = np.empty((rows, len(columns)), np.float32)
    return out, _pack(addresses, are_doubles, out)
