"""The values of areas and of single cells, whether their elements are base or consolidated."""

import math
from collections.abc import Sequence

import numpy as np

from workbench.engine.cubes.cells.graph import Graph
from workbench.engine.cubes.cells.keys import KeyLayout, group, search
from workbench.engine.cubes.cells.routes import Route, route
from workbench.engine.cubes.cells.scan import sum_into_bins
from workbench.engine.cubes.cells.spread import spread
from workbench.engine.cubes.cells.store import Cells, CellStore
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job

# What a cell of the answer takes while it is worked out and sorted.
BYTES_PER_CELL = 64
BYTES_PER_CODE = 12
# Cells share a scan if the area around them is no larger.
SHARED_AREA = 1 << 15


def area(store: CellStore, graphs: Sequence[Graph], places: Sequence[np.ndarray]) -> Cells:
    """The non-empty cells of the cross product of `places`, with the last dimension fastest.

    The paths hold positions in `places`.
    """
    if not all(map(len, places)):
        return Cells(np.empty((len(places), 0), np.int32), np.empty(0))
    routes = list(map(route, graphs, places, strict=True))
    cells = sum_into_bins(store, routes)
    fan_outs = {at: way.fan_out for at, way in enumerate(routes) if way.fan_out is not None}
    if not fan_outs or not len(cells.values):
        return cells
    _check_size(cells, routes)
    sizes = [max(way.bin_count, way.target_count) for way in routes]
    # Those that shrink the table go first, so that it is never larger than at one of its ends.
    for at in sorted(fan_outs, key=lambda at: routes[at].target_count / routes[at].bin_count):
        cells = spread(cells, sizes, at, fan_outs[at])
    order, _ = group(KeyLayout(sizes).pack(cells.paths))
    return Cells(cells.paths.take(order, axis=1), cells.values[order])


def _check_size(binned: Cells, routes: Sequence[Route]) -> None:
    most = current_job().memory_limit // (BYTES_PER_CELL + BYTES_PER_CODE * len(routes))
    most = min(most, np.iinfo(np.int32).max)  # as far as ranks count
    potential = math.prod(way.target_count for way in routes)
    if potential <= most:
        return
    reached = np.ones(len(binned.values))
    for bins, way in zip(binned.paths, routes, strict=True):
        if way.fan_out is not None:
            reached = np.minimum(reached * np.diff(way.fan_out.starts)[bins], most + 1)
    if reached.sum() > most:
        raise LimitError(
            f"The area has {potential:,} cells, and more of them may be filled than the"
            f" {most:,} that fit in memory.",
            hint="Ask for fewer elements, or for base and consolidated ones separately.",
        )


def look_up(store: CellStore, graphs: Sequence[Graph], paths: np.ndarray) -> np.ndarray:
    """The values of the cells at these paths of places, with NaN for an empty one."""
    codes = np.array([graph.codes[places] for graph, places in zip(graphs, paths, strict=True)])
    is_base = (codes >= 0).all(axis=0)
    values = np.full(len(is_base), math.nan)
    values[is_base] = store.look_up(codes[:, is_base])

    pending = [] if is_base.all() else [np.flatnonzero(~is_base)]
    while pending:
        batch = pending.pop()
        places, positions = zip(*map(np.unique_inverse, paths[:, batch]), strict=True)
        sizes = list(map(len, places))
        if math.prod(sizes) > max(SHARED_AREA, len(batch)):
            # Halving a short list first leaves the long ones to be answered together.
            _, shortest = min((size, at) for at, size in enumerate(sizes) if size > 1)
            lower = positions[shortest] < sizes[shortest] // 2
            pending += [batch[lower], batch[~lower]]
            continue
        cells, layout = area(store, graphs, places), KeyLayout(sizes)
        rows, found = search(layout.pack(cells.paths), layout.pack(np.array(positions)))
        values[batch[found]] = cells.values[rows[found]]
    return values
