"""A Palo cube: cells and areas by element id or name, writes, and a table for pivots."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.columns.threads import MORSEL_ROWS
from workbench.engine.cubes.cells import aggregation
from workbench.engine.cubes.cells.store import CellStore
from workbench.engine.cubes.cube import Cube
from workbench.engine.cubes.palo.cube_file import read_cells
from workbench.engine.cubes.palo.database import CubeEntry
from workbench.engine.cubes.palo.dimension import Dimension, Element
from workbench.engine.errors import CubeError
from workbench.engine.tables.result import Result
from workbench.engine.tables.source import MemoryScan, Scan, Source

VALUE = "value"


class PaloCube(Cube):
    """A path has one element for each of `axes`: an integer is its id, and text its name.

    Writes change the cube in memory, never its files.
    """

    reads_lazily = True

    def __init__(self, entry: CubeEntry) -> None:
        self.id, self.name, self.axes = entry.id, entry.name, entry.dimensions
        self._graphs = [axis.hierarchy.graph for axis in self.axes]
        self._columns = _column_names(self.axes)
        counts, cells = read_cells(entry)
        self.potential_cells = math.prod(counts)
        self.store = CellStore([len(graph.leaves) for graph in self._graphs], cells)
        axes = dict(zip(self._columns, self.axes, strict=True))
        super().__init__(
            _BaseCells(self.store, axes),
            dimensions={column: axis.hierarchy for column, axis in axes.items()},
            measures={VALUE: f"SUM({VALUE})"},
        )

    def __len__(self) -> int:
        return len(self.store)

    def __repr__(self) -> str:
        return f"<Cube {self.name}: {' by '.join(self._columns)}; {len(self):,} filled cells>"

    def cells(self, paths: Iterable[Sequence[Element]]) -> list[float | None]:
        """The value at each path, or None where no filled cell lies under it."""
        places = np.array([self._places(path) for path in paths], np.int64)
        values = aggregation.look_up(self.store, self._graphs, places.reshape(-1, len(self.axes)).T)
        return [None if math.isnan(value) else value for value in values.tolist()]

    def area(self, elements: Sequence[Iterable[Element] | Element]) -> Result:
        """The non-empty cells of the cross product of one list of elements a dimension.

        There is a column of ids for each dimension, then `value`. Rows follow the lists' order.
        """
        places = [
            axis.places(listed if _is_list(listed) else [listed])
            for axis, listed in self._by_axis(elements, "area")
        ]
        places = [listed[np.sort(np.unique(listed, return_index=True)[1])] for listed in places]
        paths, values = aggregation.area(self.store, self._graphs, places)
        ids = [axis.ids[places[at]][paths[at]] for at, axis in enumerate(self.axes)]
        return Result(pa.table([*ids, values], names=[*self._columns, VALUE]))

    def set(self, path: Sequence[Element], value: float) -> None:
        """Fill or change a base cell."""
        if not hasattr(value, "__float__") or not math.isfinite(value):
            hint = "To empty a cell, use `delete`."
            raise CubeError(f"A cell holds a finite number, not {value!r:.40}.", hint=hint)
        self._write(path, float(value))

    def delete(self, path: Sequence[Element]) -> None:
        """Empty a base cell. It may be empty already."""
        self._write(path, math.nan)

    def items(self) -> Iterator[tuple[tuple[int, ...], float]]:
        """The ids and the value of each filled base cell, as they were at the first step."""
        keys, values = self.store.packed()
        leaf_ids = [axis.ids[axis.hierarchy.graph.leaves] for axis in self.axes]
        for start in range(0, len(values), MORSEL_ROWS):
            span = slice(start, start + MORSEL_ROWS)
            paths = self.store.layout.unpack(keys[:, span])
            columns = (ids[codes].tolist() for ids, codes in zip(leaf_ids, paths, strict=True))
            yield from zip(zip(*columns, strict=True), values[span].tolist(), strict=True)

    def _write(self, path: Sequence[Element], value: float) -> None:
        codes = []
        for axis, place in zip(self.axes, self._places(path), strict=True):
            if not axis.is_base[place]:
                raise CubeError(
                    f"`{axis.names[place]}` of `{axis.name}` is consolidated.",
                    hint="Only cells of base elements can be written.",
                )
            codes.append(int(axis.hierarchy.graph.codes[place]))
        self.store.write(tuple(codes), value)
        self.refresh()

    def _places(self, path: Sequence[Element]) -> list[int]:
        return [axis.place(element) for axis, element in self._by_axis(path, "path")]

    def _by_axis(self, items: Any, what: str) -> Iterator[tuple[Dimension, Any]]:
        listed = list(items) if _is_list(items) else [items]
        if len(listed) != len(self.axes):
            raise CubeError(
                f"The {what} {items!r:.80} needs {len(self.axes)} parts, not {len(listed)}.",
                hint=f"The dimensions are: {', '.join(axis.name for axis in self.axes)}."
                + ("" if _is_list(items) else " For one cell, write `cells([[a, b, ...]])`."),
            )
        return zip(self.axes, listed, strict=True)


class _BaseCells(Source):
    """The filled cells as a table of element names."""

    def __init__(self, store: CellStore, axes: dict[str, Dimension]) -> None:
        self._store = store
        self._axes = axes

    @property
    def names(self) -> Sequence[str]:
        return [*self._axes, VALUE]

    def scan(self, columns: Sequence[str]) -> Scan:
        keys, values = self._store.packed()
        arrays = [
            pa.DictionaryArray.from_arrays(
                codes, pa.array(axis.names, pa.string()).take(axis.hierarchy.graph.leaves)
            )
            for axis, codes in zip(
                self._axes.values(), self._store.layout.unpack(keys), strict=True
            )
        ]
        table = pa.table([*arrays, values], names=self.names)
        return MemoryScan(table.select(columns), table, len(values))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes))


def _column_names(axes: Sequence[Dimension]) -> list[str]:
    """A dimension may be named `value`, or be in a cube twice."""
    names: list[str] = []
    for axis in axes:
        name = axis.name
        while name == VALUE or name in names:
            name += "_"
        names.append(name)
    return names
