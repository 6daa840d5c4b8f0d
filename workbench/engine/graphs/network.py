"""A graph as arrays, in which a vertex is a number from 0."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from workbench.engine.graphs.adjacency import NO_AMOUNTS, Adjacency, group, simplify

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

    def adjacency(self, direction: str, amounts: np.ndarray | None) -> Adjacency:
        """Every edge that can be followed in a direction. A loop is there once."""
        amounts = NO_AMOUNTS if amounts is None else amounts
        if self.directed and direction == "out":
            return group(len(self), self.sources, self.targets, amounts)
        if self.directed and direction == "in":
            return group(len(self), self.targets, self.sources, amounts)
        back = self.sources != self.targets
        owners = np.concatenate([self.sources, self.targets[back]])
        others = np.concatenate([self.targets, self.sources[back]])
        if len(amounts):
            amounts = np.concatenate([amounts, amounts[back]])
        return group(len(self), owners, others, amounts)

    def routes(self, direction: str, *, weighted: bool) -> Adjacency:
        """The shortest edge to each neighbour, kept for the next search."""
        lengths = self.lengths if weighted else None
        key = (direction if self.directed else "any", lengths is not None)
        if key not in self._routes:
            self._routes[key] = simplify(self.adjacency(direction, lengths), adding=False)
        return self._routes[key]

    def totals(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """For each vertex, the edges that leave it and that enter it, counted or weighed."""
        leaving, entering = (
            np.bincount(ends, weights, len(self)) for ends in (self.sources, self.targets)
        )
        type = np.int64 if weights is None else np.float64
        return leaving.astype(type, copy=False), entering.astype(type, copy=False)
