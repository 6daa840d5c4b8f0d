"""The graph that a traversal names: its edge tables, and the vertex tables that they lead to."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.catalog import Catalog, Reference
from workbench.engine.aql.traversal import vicinity
from workbench.engine.aql.traversal.arcs import BACKWARD, FORWARD
from workbench.engine.aql.traversal.links import MOST_VERTEX_TABLES, PLAIN_HINT, links_in
from workbench.engine.aql.traversal.network import Network, ids_of
from workbench.engine.aql.traversal.remembering import is_in_demand, remembered
from workbench.engine.aql.traversal.tables import Documents, Mentions, Table
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError, suggest
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain
from workbench.engine.tables.result import Result


class Edges(NamedTuple):
    """`ways` says how to follow each table. With a `start`, no path is longer than `depth`."""

    tables: Sequence[Table]
    ways: tuple[int, ...]
    start: pa.Array | None
    depth: int


class Graph:
    """A graph of plain keys."""

    network: Network

    def __init__(self, memo: ColumnMemo, edges: Edges, vertices: Table | None) -> None:
        self._connect(memo, edges, [] if vertices is None else [vertices], prefixed=False)
        if vertices is None:
            keys = Result(pa.table({"_key": self.network.ids}))
            self.vertices = Documents([Table("the keys", keys, ["_key"], None)], "vertices")

    def _connect(
        self, memo: ColumnMemo, edges: Edges, vertices: Sequence[Table], *, prefixed: bool
    ) -> None:
        tables, self.ways, start, depth = edges
        topic = f"network of {'ids' if prefixed else 'keys'}"
        if (
            start is not None
            and vicinity.is_searchable(tables, start)
            and not is_in_demand(memo, topic, [*tables, *vertices])
            and (near := vicinity.edges_near(tables, self.ways, start, depth))
        ):
            tables, ids = near
            vertices = [_rows_for(ids, table, prefixed=prefixed) for table in vertices]
        self.edges, self.vertices = Documents(tables, "edges"), Documents(vertices, "vertices")
        build = functools.partial(Network, self.edges, self.vertices, prefixed=prefixed)
        self.network = remembered(memo, topic, [*tables, *vertices], build)

    def tables_at(self, least_depth: int, most_depth: int) -> Sequence[Table]:
        """The tables whose vertices may be this far from the start."""
        return self.vertices.tables

    def check_reached(self, vertices: np.ndarray) -> None:
        """Refuse vertices that might have rows, but whose table is not there to say."""


class GraphOfIds(Graph):
    """Edges hold `table/key`. `starts` are the tables that a path may start in, if known."""

    def __init__(
        self,
        memo: ColumnMemo,
        catalog: Catalog,
        edges: Edges,
        starts: Sequence[str] | None,
        mentions: Mentions,
    ) -> None:
        self._catalog = catalog
        self._links: set[tuple[str, str]] = set()
        named = set(starts or ())
        for table, way in zip(edges.tables, edges.ways, strict=True):
            pairs = remembered(memo, "links", [table], functools.partial(links_in, table)).pairs
            named.update(*pairs)
            self._links.update(pairs if way & FORWARD else ())
            self._links.update((head, tail) for tail, head in pairs if way & BACKWARD)
        self._starts = named if starts is None else set(starts)
        self._missing = sorted(name for name in named if not _is_there(catalog, name))
        for name in self._missing:  # the result would change if the table came to be
            catalog.versions[Reference("table", name)] = None
        tables = [
            _VertexTable(catalog, name, mentions) for name in sorted(named - {*self._missing})
        ]
        if not tables and self._links:
            raise self._no_table(min(self._links)[0])
        self._connect(memo, edges, tables, prefixed=True)

    def tables_at(self, least_depth: int, most_depth: int) -> Sequence[Table]:
        # Past this depth, take every table that can still be reached.
        settled = min(least_depth, MOST_VERTEX_TABLES)
        level = self._starts
        for _ in range(settled):
            level = self._after(level)
        reached = set(level)
        for _ in range(min(most_depth - settled, MOST_VERTEX_TABLES)):
            if not (level := self._after(level) - reached):
                break
            reached |= level
        return [table for table in self.vertices.tables if table.name in reached]

    def _after(self, names: set[str]) -> set[str]:
        return {head for tail, head in self._links if tail in names}

    def check_reached(self, vertices: np.ndarray) -> None:
        for name in self._missing:
            codes = self.network.codes_in(name)
            if ((vertices >= codes.start) & (vertices < codes.stop)).any():
                raise self._no_table(name)

    def _no_table(self, name: str) -> QueryError:
        hint = suggest(name, self._catalog.table_names()) or "Pass it with the other tables."
        message = f"The edges name vertices of `{name:.80}`, and there is no such table."
        return QueryError(message, hint=f"{hint} {PLAIN_HINT}")


def _is_there(catalog: Catalog, name: str) -> bool:
    """Text may be the path of a file."""
    return catalog.has_table(name) or isinstance(catalog.tables.get(name), str)


def _rows_for(ids: pa.Array, vertices: Table, *, prefixed: bool) -> Table:
    keys = plain(vertices.column(vertices.keys[0]))
    if prefixed:
        own = ids.filter(pc.starts_with(ids, f"{vertices.name}/"))
        keys, ids = keys.cast(types.STRING), pc.utf8_slice_codeunits(own, len(vertices.name) + 1)
    return vertices.only(vicinity.rows_among(keys, ids)) if keys.type == ids.type else vertices


class _VertexTable(Table):
    """It has an `_id` for a query that asks, as that follows from `_key`."""

    def __init__(self, catalog: Catalog, name: str, mentions: Mentions) -> None:
        super().__init__(name, catalog.source(Reference("table", name)), ["_key"], mentions)
        if self.names and "_key" not in self.names:
            hint = "The vertex `table/key` is the row of that table with that `_key`."
            raise QueryError(f"The vertex table `{name}` has no column `_key`.", hint=hint)
        self.types.setdefault("_id", types.STRING)

    def take(self, name: str, rows: pa.Array, type: types.Type) -> pa.Array:
        if name == "_id" and name not in self.names:
            keys = pa.chunked_array([super().take("_key", rows, types.STRING)])
            return ids_of(self.name, keys).combine_chunks()
        return super().take(name, rows, type)
