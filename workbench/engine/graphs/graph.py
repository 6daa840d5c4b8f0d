"""`wb.Graph`. Each method imports its own kernels, so that only those in use are compiled."""

from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import GraphError
from workbench.engine.graphs import options
from workbench.engine.graphs.adjacency import Adjacency
from workbench.engine.graphs.ids import find
from workbench.engine.graphs.network import DIRECTIONS
from workbench.engine.graphs.reading import read_network
from workbench.engine.graphs.results import (
    Communities,
    Groups,
    Measures,
    Picture,
    counted,
    highest_first,
)
from workbench.engine.graphs.traversable import as_collections
from workbench.engine.jobs import as_job
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result


class Graph:
    """A graph with an edge for each row of a table, which is read once, now.

    `weight` is an edge's strength, for PageRank, degree and communities. `length` is what it adds
    to a path, for distances, betweenness and closeness, and is the weight unless it is given.
    `vertices` is a table of attributes, with the ids in its column `key`.

    >>> graph = Graph([{"source": "a", "target": "b"}, {"source": "c", "target": "b"}])
    >>> graph
    <Graph: 3 vertices, 2 directed edges>
    >>> graph.pagerank().to_pandas().round(3)
      vertex  pagerank
    0      b     0.574
    1      a     0.213
    2      c     0.213
    """

    @as_job
    def __init__(
        self,
        edges: Any,
        *,
        source: str | None = None,
        target: str | None = None,
        weight: str | None = None,
        length: str | None = None,
        directed: bool = True,
        vertices: Any = None,
        key: str | None = None,
    ) -> None:
        self.directed = options.flag(directed, "directed")
        self.weight, self.length = weight, weight if length is None else length
        names = {"source": source, "target": target, "weight": weight, "length": length, "key": key}
        self.network, self.attributes = read_network(edges, vertices, directed=directed, **names)
        self.vertex_count, self.edge_count = len(self.network), len(self.network.sources)
        self.skipped_rows = self.network.skipped_rows

    def __repr__(self) -> str:
        return f"<Graph: {self.summary()}>"

    def summary(self) -> str:
        kind = "directed edge" if self.directed else "undirected edge"
        parts = [counted(self.vertex_count, "vertex"), counted(self.edge_count, kind)]
        if self.weight is not None:
            parts.append(f"weighted by {self.weight}")
        if self.skipped_rows:
            parts.append(f"{counted(self.skipped_rows, 'row')} with a null end")
        return ", ".join(parts)

    def vertices(self) -> Result:
        """`vertex`, in order, and the attributes."""
        names = free_names(self.attributes.column_names, ["vertex"])
        return Result(pa.table([self.network.ids, *self.attributes.columns], ["vertex", *names]))

    def edges(self) -> Result:
        """`source` and `target`, with `weight` and `length` where the graph has them."""
        network = self.network
        columns = {
            "source": network.ids.take(network.sources),
            "target": network.ids.take(network.targets),
            "weight": network.weights,
            "length": network.lengths,
        }
        return Result(pa.table({name: it for name, it in columns.items() if it is not None}))

    def tables(self) -> dict[str, Result]:
        """`vertices` and `edges` as AQL traverses them: `wb.aql(query, graph.tables())`."""
        return as_collections(self.network, self.vertices().to_arrow(), self.edges().to_arrow())

    def picture(
        self,
        *,
        size: str | None = "pagerank",
        color: str | None = "community",
        label: str | None = None,
        around: Any = None,
        limit: int = 200,
    ) -> Picture:
        """Up to `limit` vertices, drawn by measures or attributes, when a notebook shows it."""
        if around is not None:
            self._find(around)
        chosen = {"size": size, "color": color, "label": label, "around": around}
        return Picture(self, {**chosen, "limit": options.whole_number(limit, "limit", 1)})

    @as_job
    def pagerank(
        self,
        *,
        damping: float = 0.85,
        personal: Any = None,
        weighted: bool = True,
        tolerance: float = 1e-7,
    ) -> Measures:
        """`vertex` and `pagerank`, highest first. All errors together are below `tolerance`.

        `personal` is where the walk jumps to: a vertex, a list, or a dict of vertices' weights.
        """
        from workbench.engine.graphs.pagerank import pagerank

        damping = options.number(damping, "damping", 0, 1)
        tolerance = options.number(tolerance, "tolerance", 1e-14, 1)
        ranks = jumps = options.jumps_of(personal, self.network.ids)
        if self.vertex_count:
            ranks = pagerank(self.network, self._weights(weighted), jumps, damping, tolerance)
        return highest_first(self.network.ids, {"pagerank": ranks})

    @as_job
    def degree(self) -> Measures:
        """`degree` and with weights `strength`; if directed, each also as `in_` and `out_`."""
        columns = {}
        for name, weights in {"degree": None, "strength": self.network.weights}.items():
            if name == "degree" or weights is not None:
                leaving, entering = self.network.totals(weights)
                columns[name] = leaving + entering
                if self.directed:
                    columns |= {f"in_{name}": entering, f"out_{name}": leaving}
        return highest_first(self.network.ids, columns)

    @as_job
    def betweenness(
        self,
        *,
        weighted: bool = True,
        normalized: bool = True,
        samples: int | None = None,
        seed: int = 0,
    ) -> Measures:
        """The share of shortest paths between other vertices that pass through each vertex.

        With `samples`, an estimate from the paths that start at so many random vertices.
        """
        from workbench.engine.graphs.centrality import betweenness

        size, routes = self.vertex_count, self._routes("out", weighted)
        options.flag(normalized, "normalized")
        if not routes.amounts.all():
            raise GraphError(
                f"Betweenness needs lengths above 0, but `{self.length}` is 0 for some edges.",
                hint="Filter those edges out, or count edges with `weighted=False`.",
            )
        starts, note = np.arange(size), self._measured_in(routes)
        if samples is not None and options.whole_number(samples, "samples", 1) < size:
            random = np.random.default_rng(options.whole_number(seed, "seed", 0))
            starts = random.choice(size, samples, replace=False)
            note += f", estimated from {counted(samples, 'vertex')}"
        scores = betweenness(routes, starts) * (size / max(len(starts), 1))
        if normalized:
            scores /= max((size - 1) * (size - 2), 1)
        elif not self.directed:
            scores /= 2
        return highest_first(self.network.ids, {"betweenness": scores}, note)

    @as_job
    def closeness(self, *, direction: str = "in", weighted: bool = True) -> Measures:
        """`closeness` and `harmonic`, from the paths that lead `"in"` to a vertex or `"out"`."""
        from workbench.engine.graphs.centrality import closeness

        options.one_of(direction, "direction", DIRECTIONS)
        routes = self._routes({"in": "out", "out": "in", "any": "any"}[direction], weighted)
        columns = dict(zip(("closeness", "harmonic"), closeness(routes), strict=True))
        return highest_first(self.network.ids, columns, self._measured_in(routes))

    @as_job
    def communities(
        self,
        *,
        method: str = "leiden",
        resolution: float = 1.0,
        weighted: bool = True,
        seed: int = 0,
    ) -> Communities:
        """`vertex`, `community` and `size`, with `.modularity`. The other method is "louvain"."""
        from workbench.engine.graphs.communities import communities
        from workbench.engine.graphs.components import largest_first

        labels, modularity = communities(
            self.network,
            self._weights(weighted),
            options.one_of(method, "method", ("leiden", "louvain")),
            options.number(resolution, "resolution", 0),
            options.whole_number(seed, "seed", 0),
        )
        return Communities(self.network.ids, *largest_first(labels), modularity)

    @as_job
    def components(self, *, strong: bool = False) -> Groups:
        """`vertex`, `component` and `size`. In a `strong` one, each vertex reaches every other."""
        from workbench.engine.graphs import components

        network = self.network
        if options.flag(strong, "strong") and self.directed and self.edge_count:
            labels = components.strong_components(self._routes("out", weighted=False))
        else:
            labels = components.weak_components(len(network), network.sources, network.targets)
        return Groups(network.ids, "component", *components.largest_first(labels))

    @as_job
    def triangles(self) -> Measures:
        """`triangles` at each vertex and its `clustering`, whatever the edges' direction."""
        from workbench.engine.graphs.triangles import triangles

        counts, clustering = triangles(self.network)
        columns = {"triangles": counts, "clustering": clustering}
        return highest_first(self.network.ids, columns, counted(counts.sum() // 3, "triangle"))

    @as_job
    def distances(self, start: Any, *, direction: str = "out", weighted: bool = True) -> Measures:
        """Each `vertex` in reach, nearest first, its `distance`, and the `previous` on the way."""
        from workbench.engine.graphs.searches import nearest_first

        origin, routes, ids = self._find(start), self._routes(direction, weighted), self.network.ids
        order, search = nearest_first(routes, origin)
        columns = {
            "vertex": ids.take(order),
            "distance": search.distances[order].astype(self._distance_type(weighted)),
            "previous": ids.take(pa.array(search.previous[order], mask=order == origin)),
        }
        return Measures(columns, self._measured_in(routes))

    @as_job
    def shortest_path(
        self, start: Any, goal: Any, *, direction: str = "out", weighted: bool = True
    ) -> Measures:
        """`step`, `vertex` and `distance` along one shortest path. No rows if there is none."""
        from workbench.engine.graphs.searches import shortest_path

        routes = self._routes(direction, weighted)
        path, search = shortest_path(routes, self._find(start), self._find(goal))
        columns = {
            "step": np.arange(len(path)),
            "vertex": self.network.ids.take(path),
            "distance": search.distances[path].astype(self._distance_type(weighted)),
        }
        return Measures(columns, self._measured_in(routes) if len(path) else "There is no path")

    def _find(self, vertex: Any) -> int:
        return int(find(self.network.ids, [vertex])[0])

    def _weights(self, weighted: bool) -> np.ndarray | None:
        return self.network.weights if options.flag(weighted, "weighted") else None

    def _routes(self, direction: str, weighted: bool) -> Adjacency:
        options.one_of(direction, "direction", DIRECTIONS)
        return self.network.routes(direction, weighted=options.flag(weighted, "weighted"))

    def _distance_type(self, weighted: bool) -> type:
        return float if weighted and self.length is not None else int

    def _measured_in(self, routes: Adjacency) -> str:
        unit = f"the sum of {self.length}" if len(routes.amounts) else "its number of edges"
        return f"A path's length is {unit}"
