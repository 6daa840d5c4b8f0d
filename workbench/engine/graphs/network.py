"""A graph as arrays, in which a vertex is a number from 0."""

import functools
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from workbench.engine.columns import threads
from workbench.engine.graphs.adjacency import NO_AMOUNTS, Adjacency, group, simplify, tally

DIRECTIONS = ("out", "in", "any")


@dataclass(eq=False)
class Network:
    """`ids` are sorted. The other arrays have an entry for each edge, in the table's order."""

    ids: pa.Array
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    lengths: np.ndarray | None
    directed: bool
    skipped_rows: int = 0
    _routes: dict[tuple[str, bool], Adjacency] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def arcs(self, direction: str, amounts: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """The start, end and amount of each way to follow an edge. A loop is one way."""
        amounts = NO_AMOUNTS if amounts is None else amounts
        if self.directed and direction == "out":
            return self.sources, self.targets, amounts
        if self.directed and direction == "in":
            return self.targets, self.sources, amounts
        back = self.sources != self.targets
        starts = np.concatenate([self.sources, self.targets[back]])
        ends = np.concatenate([self.targets, self.sources[back]])
        return starts, ends, np.concatenate([amounts, amounts[back]]) if len(amounts) else amounts

    def adjacency(self, direction: str, amounts: np.ndarray | None) -> Adjacency:
        return group(len(self), *self.arcs(direction, amounts))

    def routes(self, direction: str, *, weighted: bool) -> Adjacency:
        """The shortest edge to each neighbour, kept for the next search."""
        lengths = self.lengths if weighted else None
        key = (direction if self.directed else "any", lengths is not None)
        if key not in self._routes:
            self._routes[key] = simplify(self.adjacency(direction, lengths), adding=False)
        return self._routes[key]

    def totals(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """For each vertex, the edges that leave it and that enter it, counted or weighed."""
        amounts = NO_AMOUNTS if weights is None else weights
        both = self.sources, self.targets
        tasks = [functools.partial(tally, ends, amounts, len(self)) for ends in both]
        leaving, entering = threads.run_all("Counting edges", tasks, len(self.sources))
        if weights is None:
            return leaving.astype(np.int64), entering.astype(np.int64)
        return leaving, entering
