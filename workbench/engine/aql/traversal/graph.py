"""The graph that a traversal names: its edge tables, and the vertex tables that they lead to."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.catalog import Catalog, Reference
from workbench.engine.aql.traversal.arcs import BACKWARD, FORWARD
from workbench.engine.aql.traversal.network import Network, ids_of
from workbench.engine.aql.traversal.remembering import remembered
from workbench.engine.aql.traversal.tables import Documents, Mentions, Table
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.errors import QueryError, suggest
from workbench.engine.expressions.conversions import a_kind
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain
from workbench.engine.tables.result import Result

MOST_VERTEX_TABLES = 100
_PLAIN_HINT = 'For plain keys, name their columns: `OPTIONS { from: "_from", to: "_to" }`.'


class Graph:
    """A graph of plain keys. `key` is the attribute by which a row stands for a vertex."""

    def __init__(
        self, memo: ColumnMemo, edges: Sequence[Table], ways: Sequence[int], vertices: Table | None
    ) -> None:
        self._connect(memo, edges, ways, [] if vertices is None else [vertices], prefixed=False)
        if vertices is None:
            keys = Result(pa.table({"_key": self.network.ids}))
            self.vertices = Documents([Table("the keys", keys, ["_key"], None)], "vertices")

    def _connect(
        self,
        memo: ColumnMemo,
        edges: Sequence[Table],
        ways: Sequence[int],
        vertices: Sequence[Table],
        *,
        prefixed: bool,
    ) -> None:
        self.ways = tuple(ways)
        self.edges, self.vertices = Documents(edges, "edges"), Documents(vertices, "vertices")
        build = functools.partial(Network, self.edges, self.vertices, prefixed=prefixed)
        topic = f"network of {'ids' if prefixed else 'keys'}"
        self.network = remembered(memo, topic, [*edges, *vertices], build)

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
        edges: Sequence[Table],
        ways: Sequence[int],
        starts: Sequence[str] | None,
        mentions: Mentions,
    ) -> None:
        self._catalog = catalog
        self._links: set[tuple[str, str]] = set()
        named = set(starts or ())
        for table, way in zip(edges, ways, strict=True):
            pairs = remembered(memo, "links", [table], functools.partial(_links_in, table)).pairs
            named.update(*pairs)
            self._links.update(pairs if way & FORWARD else ())
            self._links.update((head, tail) for tail, head in pairs if way & BACKWARD)
        self._starts = named if starts is None else set(starts)
        self._missing = sorted(name for name in named if not catalog.has_table(name))
        for name in self._missing:  # the result would change if the table came to be
            catalog.versions[Reference("table", name)] = None
        tables = [
            _VertexTable(catalog, name, mentions) for name in sorted(named - {*self._missing})
        ]
        if not tables and self._links:
            raise self._no_table(min(self._links)[0])
        self._connect(memo, edges, ways, tables, prefixed=True)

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
        return QueryError(message, hint=f"{hint} {_PLAIN_HINT}")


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


class _Links(NamedTuple):
    pairs: frozenset[tuple[str, str]]
    nbytes: int = 0


def _links_in(edges: Table) -> _Links:
    """From which tables to which the edges lead."""
    tails, heads = (plain(edges.column(name)) for name in edges.keys)
    for name, ids in zip(edges.keys, (tails, heads), strict=True):
        if ids.type != types.STRING and ids.null_count < len(ids):
            message = f"`{name}` of `{edges.name}` holds {a_kind(ids.type)}, not an id."
            raise QueryError(message, hint=f"An id is `table/key`. {_PLAIN_HINT}")
    if tails.null_count or heads.null_count:
        whole = pc.and_(tails.is_valid(), heads.is_valid())
        tails, heads = tails.filter(whole), heads.filter(whole)
    pairs = set()
    for tail, in_tail in _tables_in(tails, edges):
        own = heads if in_tail.true_count == len(heads) else heads.filter(in_tail)
        pairs.update((tail, head) for head, _ in _tables_in(own, edges))
    return _Links(frozenset(pairs))


def _tables_in(ids: pa.ChunkedArray, edges: Table) -> Iterable[tuple[str, pa.Array]]:
    """Each table that the ids name, and which of them do."""
    left = pa.repeat(True, len(ids))
    for _ in range(MOST_VERTEX_TABLES + 1):
        if not left.true_count:
            return
        id = ids[pc.index(left, True).as_py()].as_py()
        name, slash, _ = id.partition("/")
        if not slash:
            message = f"`{edges.name}` has an edge at {id!r:.80}, which is not `table/key`."
            raise QueryError(message, hint=_PLAIN_HINT)
        own = pc.starts_with(ids, name + slash).combine_chunks()
        left = pc.and_not(left, own)
        yield name, own
    message = f"The ids in `{edges.name}` name more than {MOST_VERTEX_TABLES} tables."
    raise QueryError(message, hint=_PLAIN_HINT)
