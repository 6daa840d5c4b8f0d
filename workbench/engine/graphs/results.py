"""What a graph's methods give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import count_of
from workbench.engine.tables.result import Result

if TYPE_CHECKING:
    from workbench.engine.graphs.graph import Graph


class Measures(Result):
    """Rows about vertices. A notebook shows the `note` above them."""

    def __init__(self, columns: Mapping[str, Any], note: str = "") -> None:
        super().__init__(pa.table(dict(columns)))
        self.note = note


def highest_first(ids: pa.Array, columns: Mapping[str, np.ndarray], note: str = "") -> Measures:
    """Sorted by the first column, and then by vertex."""
    order = _descending(next(iter(columns.values())))
    ordered = {name: column.take(order) for name, column in columns.items()}
    return Measures({"vertex": ids.take(order), **ordered}, note)


def _descending(values: np.ndarray) -> np.ndarray:
    """A stable order of values from 0 up, by two sorts of words, which beat one stable argsort."""
    keys = ~(values + 0).view(np.uint64)
    order = np.arange(len(keys), dtype=np.uint64)
    for half in (keys << np.uint64(32), keys & np.uint64(0xFFFFFFFF << 32)):
        if len(half) and half.min() < half.max():
            words = half[order] | np.arange(len(keys), dtype=np.uint64)
            words.sort()
            order = order[words.astype(np.uint32)]
    return order.view(np.int64)


class Groups(Measures):
    """Each vertex's group and its size. There are `count` groups, from 0 for the largest."""

    def __init__(self, ids: pa.Array, name: str, labels: np.ndarray, sizes: np.ndarray) -> None:
        self.count = len(sizes)
        columns = {"vertex": ids, name: labels, "size": sizes[labels]}
        super().__init__(columns, counted(self.count, name))


class Communities(Groups):
    def __init__(
        self, ids: pa.Array, labels: np.ndarray, sizes: np.ndarray, modularity: float
    ) -> None:
        super().__init__(ids, "community", labels, sizes)
        self.modularity = modularity
        self.note += f", modularity {modularity:.3f}"


@dataclass(frozen=True)
class Picture:
    """How a notebook is to draw a graph."""

    graph: Graph
    options: Mapping[str, Any]


def counted(number: int, noun: str) -> str:
    """
    >>> counted(2, "vertex"), counted(1, "community"), counted(3, "edge")
    ('2 vertices', '1 community', '3 edges')
    """
    plural = {"vertex": "vertices", "community": "communities"}.get(noun)
    return f"{number:,} {plural}" if plural and number != 1 else count_of(number, noun)
