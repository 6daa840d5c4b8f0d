"""What a picture asks about a graph, each worked out once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import GraphError, suggest
from workbench.engine.graphs.graph import Graph
from workbench.engine.graphs.results import counted
from workbench.engine.graphs.searches import nearest_first
from workbench.engine.tables import coding, types
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result
from workbench.extension.graphs.layout import lay_out

MEASURES: dict[str, Callable[[Graph], Result]] = {
    "pagerank": Graph.pagerank,
    "degree": Graph.degree,
    "betweenness": Graph.betweenness,
    "closeness": Graph.closeness,
    "triangles": Graph.triangles,
    "clustering": Graph.triangles,
    "community": Graph.communities,
    "component": Graph.components,
}
GROUPS = ("community", "component")
# These take a search from each vertex, so a menu has them only where that is a few seconds.
SLOW, MOST_STEPS_ON_OFFER = ("betweenness", "closeness"), 500_000_000
MOST_LINKS, MOST_HOPS = 2_500, 2


class Part(NamedTuple):
    """The vertices on show. A link is two places in `vertices`, and stands for parallel edges."""

    vertices: np.ndarray
    links: np.ndarray
    strengths: np.ndarray
    places: np.ndarray
    note: str


class Study:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.network = graph, graph.network
        names = free_names(graph.attributes.column_names, ["vertex", *MEASURES])
        columns = zip(names, map(coding.plain, graph.attributes.columns), strict=True)
        self.columns = {name: it for name, it in columns if not pa.types.is_nested(it.type)}
        self._attributes = list(self.columns)

    def names(self, *, numbers_only: bool = False) -> list[str]:
        """The measures and attributes that a menu offers."""
        is_large = self.graph.vertex_count * self.graph.edge_count > MOST_STEPS_ON_OFFER
        names = [it for it in MEASURES if it in self.columns or not (is_large and it in SLOW)]
        return [it for it in names + self._attributes if not numbers_only or self.is_number(it)]

    def is_number(self, name: str) -> bool:
        return name not in GROUPS and (name in MEASURES or types.is_number(self.column(name).type))

    def column(self, name: str) -> pa.ChunkedArray:
        """A value for each vertex, in the order of their numbers."""
        if name not in self.columns:
            if name not in MEASURES:
                hint = suggest(name, [*MEASURES, *self._attributes], "choices")
                raise GraphError(f"There is no measure or attribute `{name}`.", hint=hint)
            table = MEASURES[name](self.graph).to_arrow()
            self.columns[name] = table[name].take(pc.index_in(self.network.ids, table["vertex"]))
        return self.columns[name]

    def numbers(self, name: str) -> np.ndarray:
        """NaN where there is no finite number."""
        if not self.is_number(name):
            hint = f"These do: {', '.join(self.names(numbers_only=True))}."
            raise GraphError(f"`{name}` does not hold numbers to size vertices by.", hint=hint)
        numbers = self.column(name).cast(pa.float64(), safe=False).to_numpy()
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def ranked(self, vertices: np.ndarray, by: str) -> np.ndarray:
        return vertices[np.argsort(-self.numbers(by)[vertices], kind="stable")]

    def neighbours(self, vertex: int) -> tuple[np.ndarray, np.ndarray]:
        """The other vertices that its edges lead to, and come from."""
        sources, targets = self.network.sources, self.network.targets
        ends = targets[sources == vertex], sources[targets == vertex]
        return np.setdiff1d(ends[0], [vertex]), np.setdiff1d(ends[1], [vertex])

    def matches(self, text: str, label: str | None) -> np.ndarray:
        """The vertices with the text in their id or label. The closest matches come first."""
        lengths = np.full(len(self.network), np.inf)
        for column in [self.network.ids, *([self.column(label)] if label else [])]:
            if column.type != types.BINARY:
                texts = column.cast(types.STRING).fill_null("")
                has_text = np.asarray(pc.match_substring(texts, text, ignore_case=True))
                lengths = np.where(has_text, np.minimum(lengths, pc.utf8_length(texts)), lengths)
        found = np.flatnonzero(lengths < np.inf)
        return found[np.argsort(lengths[found], kind="stable")]

    def part(self, by: str, around: int | None, limit: int) -> Part:
        """The highest vertices by a measure, or those nearest to one vertex."""
        vertices, notes = self.ranked(np.arange(len(self.network)), by), []
        if around is not None:
            _, search = nearest_first(self.network.routes("any", weighted=False), around)
            vertices = vertices[search.distances[vertices] <= MOST_HOPS]
            vertices = vertices[np.argsort(search.distances[vertices], kind="stable")]
            some = f"{limit:,} of the " if len(vertices) > limit else "The "
            notes.append(f"{some}{counted(len(vertices), 'vertex')} within {MOST_HOPS} edges")
        elif len(vertices) > limit:
            notes.append(f"The {counted(limit, 'vertex')} with the highest {by}")
        vertices = np.sort(vertices[:limit])
        links, strengths = self._links(vertices)
        if len(links) > MOST_LINKS:
            notes.append(
                f"{MOST_LINKS:,} of the {len(links):,} links, the strongest of each vertex"
            )
            kept = _strongest_of_each(links, strengths)[:MOST_LINKS]
            links, strengths = links[kept], strengths[kept]
        return Part(vertices, links, strengths, lay_out(len(vertices), links), "; ".join(notes))

    def _links(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        network, size = self.network, max(len(vertices), 1)
        places = np.full(len(network), -1, np.int32)
        places[vertices] = np.arange(len(vertices))
        ends = np.stack([places[network.sources], places[network.targets]])
        shown = np.flatnonzero(ends.min(axis=0) >= 0)
        ends = ends[:, shown] if network.directed else np.sort(ends[:, shown], axis=0)
        keys, links = np.unique(ends[0] * size + ends[1], return_inverse=True)
        strengths = np.bincount(links, None if network.weights is None else network.weights[shown])
        return np.stack(np.divmod(keys, size), axis=1), strengths


def _strongest_of_each(links: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Every vertex's strongest link, then every vertex's second, so that none is left bare."""
    ends = links.ravel()
    order = np.lexsort((-np.repeat(strengths, 2), ends))
    ranks = np.empty(len(ends), np.int64)
    ranks[order] = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
    return np.lexsort((-strengths, ranks.reshape(-1, 2).min(axis=1)))
