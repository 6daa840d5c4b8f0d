"""A graph's vertices as codes, with the edges between them."""

import bisect
import contextlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.traversal.arcs import Arcs, arcs_of
from workbench.engine.aql.traversal.tables import Documents
from workbench.engine.errors import QueryError
from workbench.engine.expressions.conversions import a_kind, common_type
from workbench.engine.tables import types
from workbench.engine.tables.coding import encode_ids, of_one_type, plain

# Up to this many ids are found by bisection, and more by hashing all.
FEW_IDS = 32


class Network:
    """`ids` are sorted, and a vertex's code is its place among them.

    `rows` has each vertex's row among the vertex tables, or -1. With `prefixed`, an id is
    `table/key`. Without it, it is the key itself, and no vertex table means that all exist.
    """

    def __init__(self, edges: Documents, vertices: Documents, *, prefixed: bool) -> None:
        ends = [(table, table.keys[end]) for end in (0, 1) for table in edges.tables]
        keys = [(table, table.keys[0]) for table in vertices.tables]
        columns = [plain(table.column(name)) for table, name in ends]
        for table, name in keys:
            column = plain(table.column(name))
            columns.append(ids_of(table.name, column) if prefixed else column)
        places = [f"`{name}` of `{table.name}`" for table, name in (*ends, *keys)]
        codes, self.ids = encode_ids(_alike(places, columns, len(ends)), ends[0][1])
        if self.ids.null_count:
            codes, self.ids = codes - 1, self.ids[1:]
        self._edge_counts = np.diff(edges.firsts)
        count = edges.firsts[-1]
        self.tails, self.heads, own = np.split(codes, [count, 2 * count])
        self._arcs: dict[tuple[int, ...], Arcs] = {}
        self.rows = np.arange(len(self.ids), dtype=np.int32)
        if prefixed or keys:
            self._find_rows(own, vertices)
        self.has_dangling = bool(self.rows.min(initial=0) < 0)

    def _find_rows(self, codes: np.ndarray, vertices: Documents) -> None:
        keyed = np.flatnonzero(codes >= 0)
        self.rows.fill(-1)
        self.rows[codes[keyed]] = keyed
        if len(repeats := keyed[self.rows[codes[keyed]] != keyed]):
            table = vertices.tables[np.searchsorted(vertices.firsts, repeats[0], "right") - 1]
            id = self.ids[codes[repeats[0]]].as_py()
            message = f"`{table.name}` has several rows for the vertex {id!r:.80}."
            raise QueryError(message, hint=f"Each row needs a `{table.keys[0]}` of its own.")

    @property
    def nbytes(self) -> int:
        parts = (self.ids, self.tails, self.heads, self.rows, *list(self._arcs.values()))
        return sum(part.nbytes for part in parts)

    def arcs(self, ways: tuple[int, ...]) -> Arcs:
        """`ways` says how to follow the edges of each table. One with a null end leads nowhere."""
        if ways not in self._arcs:
            each = np.repeat(np.array(ways, np.uint8), self._edge_counts)
            if min(self.tails.min(initial=0), self.heads.min(initial=0)) < 0:
                each[(self.tails < 0) | (self.heads < 0)] = 0
            self._arcs[ways] = arcs_of(self.tails, self.heads, each, len(self.ids))
        return self._arcs[ways]

    def codes(self, ids: pa.ChunkedArray) -> np.ndarray:
        """-1 for an id that neither an edge nor a vertex has."""
        if types.NULL in (ids.type, self.ids.type):
            return np.full(len(ids), -1, np.int32)
        type = types.normalise(common_type(ids.type, self.ids.type))
        if len(ids) > FEW_IDS or type not in (types.STRING, types.INTEGER):
            found = pc.index_in(ids.cast(type), self.ids.cast(type))
            return found.fill_null(-1).to_numpy()
        return np.array([self._code(id) for id in ids.to_pylist()], np.int32)

    def _code(self, id: str | int | None) -> int:
        place = len(self.ids) if id is None else self._place(id)
        return place if place < len(self.ids) and self.ids[place].as_py() == id else -1

    def _place(self, id: str | int) -> int:
        return bisect.bisect_left(self.ids, id, key=lambda scalar: scalar.as_py())

    def codes_in(self, table: str) -> range:
        """The vertices whose ids name a table. "0" follows "/" in Unicode."""
        return range(self._place(f"{table}/"), self._place(f"{table}0"))


def ids_of(table: str, keys: pa.ChunkedArray) -> pa.ChunkedArray:
    name, slash = pa.scalar(table, types.STRING), pa.scalar("/", types.STRING)
    return pc.binary_join_element_wise(name, keys.cast(types.STRING), slash)


def _alike(
    places: Sequence[str], columns: Sequence[pa.ChunkedArray], ends: int
) -> list[pa.ChunkedArray]:
    """The first columns are the edges' ends, and the rest are the keys of vertices."""
    kinds = {
        place: a_kind(column.type)
        for place, column in zip(places, columns, strict=True)
        if column.null_count < len(column)
    }
    of_ends = {kinds.get(place) for place in places[:ends]} - {None}
    # Keys of a kind that no edge has are more likely the wrong column than a reader's wrong guess.
    if not of_ends or of_ends.issuperset(kinds.values()):
        with contextlib.suppress(pa.ArrowException):
            return of_one_type(columns)
    found = zip(places, columns, strict=True)
    listed = ", ".join(f"{place} is {column.type}" for place, column in found)
    raise QueryError(
        f"The keys differ in type: {listed}.", hint="Give the keys of a graph one type."
    )
