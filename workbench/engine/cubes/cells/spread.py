"""Sending the sums of one dimension's bins on to their targets: a sparse matrix product."""

from collections.abc import Sequence

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel
from workbench.engine.cubes.cells.keys import KeyLayout, group
from workbench.engine.cubes.cells.routes import FanOut
from workbench.engine.cubes.cells.store import Cells

STAGE = "Consolidating"


@kernel("void(int32[::1], int64[::1], int64[::1])")
def _chain(lines: np.ndarray, heads: np.ndarray, following: np.ndarray) -> None:
    for cell in range(len(lines)):
        following[cell], heads[lines[cell]] = heads[lines[cell]], cell


@kernel(
    "int64(int64[::1], int64[::1], int32[::1], float64[::1], int64[::1], int64[::1], float64[::1],"
    " int64[::1], int64[::1], int32[::1], float64[::1])"
)
def _multiply(
    heads: np.ndarray,
    following: np.ndarray,
    bins: np.ndarray,
    values: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    places: np.ndarray,
    counts: np.ndarray,
    out_targets: np.ndarray,
    out_values: np.ndarray,
) -> int:
    """Gustavson's method: `places` has where each target was last written."""
    size = 0
    for line in range(len(heads)):
        first, cell = size, heads[line]
        while cell >= 0:
            for link in range(starts[bins[cell]], starts[bins[cell] + 1]):
                target = targets[link]
                if places[target] < first:
                    places[target], out_targets[size], out_values[size] = size, target, 0.0
                    size += 1
                out_values[places[target]] += values[cell] * weights[link]
            cell = following[cell]
        counts[line] = size - first
    return size


def spread(cells: Cells, sizes: Sequence[int], dimension: int, fan_out: FanOut) -> Cells:
    """Replace the bins of one dimension by targets. All codes, old and new, are below `sizes`."""
    bins, others = cells.paths[dimension], cells.paths.copy()
    others[dimension] = 0
    # A line is the cells that differ only in this dimension.
    examples, lines = group(KeyLayout(sizes).pack(others))
    heads, following = np.full(len(examples), -1), np.empty(len(lines), np.int64)
    _chain(lines, heads, following)
    links = np.bincount(lines, np.diff(fan_out.starts)[bins]).astype(np.int64)
    room = np.minimum(links, sizes[dimension])
    work_before = np.cumulative_sum(links, include_initial=True)
    counts = np.empty(len(heads), np.int64)
    pieces: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def multiply(part: int, start: int, stop: int) -> None:
        span = slice(*np.searchsorted(work_before, [start, stop]))
        out = np.empty(room[span].sum(), np.int32), np.empty(room[span].sum())
        places = np.full(sizes[dimension], -1)
        size = _multiply(
            heads[span], following, bins, cells.values, *fan_out, places, counts[span], *out
        )
        pieces[start] = out[0][:size].copy(), out[1][:size].copy()

    threads.run_morsels(STAGE, threads.split(int(work_before[-1])), multiply)
    targets, values = zip(*(pieces[start] for start in sorted(pieces)), strict=True)
    paths = others.take(np.repeat(examples, counts), axis=1)
    paths[dimension] = np.concatenate(targets)
    return Cells(paths, np.concatenate(values))
