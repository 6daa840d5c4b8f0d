"""A traversal's vertex, edge and path, as columns that are gathered only if a query reads them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from workbench.engine.aql import clauses
from workbench.engine.aql.traversal import mentions
from workbench.engine.aql.traversal.graph import Graph
from workbench.engine.aql.traversal.growth import DEPTH, EDGE, VERTEX
from workbench.engine.aql.traversal.paths import Paths
from workbench.engine.aql.traversal.tables import Documents, Mentions, Table, check_size
from workbench.engine.aql.usage import VERTEX_KEYS
from workbench.engine.aql.values import ValueBinder
from workbench.engine.columns import threads
from workbench.engine.expressions import tree
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Column, Expr
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

type Getter = Callable[[Paths], pa.Array]

BYTES_A_STEP = 16


@dataclass(frozen=True)
class _Side:
    """Vertices or edges. `rows` has the row of each code, unless the two are the same."""

    field: int
    documents: Documents
    among: Collection[Table]
    rows: np.ndarray | None

    def attributes(self, mentioned: Mentions) -> dict[str, Type]:
        read = dict.fromkeys(name for table in self.documents.tables for name in table.types)
        names = [name for name in read if name in (mentioned or ())]
        if mentioned is None:
            names = self.documents.names(self.among)
        found = {name: self.documents.type_of(name, self.among) for name in names}
        if mentioned is None or mentioned <= {*read, "_id", *VERTEX_KEYS}:
            return found
        # A name may be misspelt. The others are here only so that the error can list them.
        return dict.fromkeys(self.documents.names(), types.NULL) | found

    def values(self, name: str, type: Type, paths: Paths) -> pa.Array:
        return self.documents.take(name, type, self.among, self._rows(paths.last(self.field)))

    def objects(self, type: Type, paths: Paths) -> pa.Array:
        return self._objects(type, paths.last(self.field))

    def arrays(self, type: Type, paths: Paths) -> pa.Array:
        offsets = paths.offsets(self.field)
        check_size(int(offsets[-1]), BYTES_A_STEP)
        objects = self._objects(type, paths.every(self.field, offsets))
        return pa.LargeListArray.from_arrays(offsets, objects)

    def _rows(self, codes: np.ndarray) -> np.ndarray:
        return codes if self.rows is None else self.rows.take(codes)

    def _objects(self, type: Type, codes: np.ndarray) -> pa.Array:
        if type == types.NULL:
            return pa.nulls(len(codes))
        rows = self._rows(codes)
        fields = [self.documents.take(it.name, it.type, self.among, rows) for it in type]
        return pa.StructArray.from_arrays(fields, fields=list(type), mask=pa.array(rows < 0))


class Variables:
    """The variables of a clause as `scope` needs them, for paths whose depth is in `depths`."""

    def __init__(
        self,
        binder: ValueBinder,
        graph: Graph,
        clause: clauses.Traversal,
        scope: Sequence[Node],
        depths: tuple[int, int],
    ) -> None:
        self.getters: dict[Column, Getter] = {}
        self.values: list[Expr] = []
        self.arrays: set[Column] = set()
        self._lengths = binder.environment.lengths
        self._attributes = binder.environment.attributes
        network, (least, most) = graph.network, depths

        def vertices(least: int) -> _Side:
            among = graph.tables_at(least, most) or graph.vertices.tables
            return _Side(VERTEX, graph.vertices, among, network.rows)

        edges = _Side(EDGE, graph.edges, graph.edges.tables, None)
        mentioned = mentions.of_row(clause.name, scope)
        asked = {"_id"} if mentions.asks_for_id(clause.name, scope) else set()
        self._add_row(vertices(least), mentioned, asked, may_be_null=network.has_dangling)
        if clause.edge is not None:
            self._add_row(edges, mentions.of_row(clause.edge, scope), set(), may_be_null=least == 0)
        if clause.path is not None:
            arrays = {
                name: self._array(name, side, mentions.of_path(clause.path, name, scope))
                for name, side in zip(mentions.SIDES, (vertices(0), edges), strict=True)
            }
            self.values.append(tree.make_object(arrays))

    def gather(self, columns: Sequence[Column], paths: Paths) -> list[pa.Array]:
        tasks = [partial(self.getters[column], paths) for column in columns]
        return threads.run_all("Reading the paths", tasks, len(paths)) if tasks else []

    def column(self, type: Type, label: str, getter: Getter) -> Column:
        column = Column(type, label=label)
        self.getters[column] = getter
        return column

    def _add_row(
        self, side: _Side, mentioned: Mentions, asked: set[str], *, may_be_null: bool
    ) -> None:
        """What is `asked` for can be read even if the whole row does not show it."""
        names = tuple(side.documents.names())
        shown = side.attributes(mentioned)
        fields: dict[str, Expr] = {
            name: self.column(type, name, partial(side.values, name, type))
            for name, type in (shown | side.attributes(asked)).items()
        }
        if names and not may_be_null and len(fields) == len(shown):
            self.values.append(tree.make_object(fields, names))
            return
        type = _object_type(side, mentioned)
        self.values.append(row := self.column(type, "", partial(side.objects, type)))
        self._attributes[row] = fields

    def _array(self, name: str, side: _Side, mentioned: Mentions) -> Column:
        type = _object_type(side, mentioned)
        array = self.column(types.array_of(type), name, partial(side.arrays, type))

        def lengths(paths: Paths) -> pa.Array:
            return pa.array(paths.last(DEPTH).astype(np.int64) + (side.field == VERTEX))

        self._lengths[array] = self.column(types.INTEGER, "depth", lengths)
        self.arrays.add(array)
        return array


def _object_type(side: _Side, mentioned: Mentions) -> Type:
    if not side.documents.names():  # an empty list of rows does not say which columns it lacks
        return types.NULL
    # DuckDB takes no object without attributes from Arrow.
    return types.object_of((side.attributes(mentioned) or {"": types.NULL}).items())
