"""`wb.Graph` beside igraph: `python benchmarks/graphs.py [pagerank] [others]`."""

import functools
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from timing import best_of, print_table

import workbench as wb


def edge_table(vertices: int, shape: str, *, text: bool = False) -> pd.DataFrame:
    """Five edges a vertex.

    In a clustered graph four in five stay in a group of 100, which slows power iteration.
    """
    draws = np.random.default_rng(0)
    ends = draws.integers(vertices, size=(2, 5 * vertices))
    if shape == "power law":
        ends = (vertices * draws.random(ends.shape) ** 3).astype(np.int64)
    elif shape == "clustered":
        near = ends[0] // 100 * 100 + ends[1] % 100
        ends[1] = np.where(draws.random(len(near)) < 0.8, near, ends[1])
    ids: Any = draws.permutation(vertices)
    if text:
        ids = pd.array([f"user{number}" for number in ids], "str")
    weights = draws.integers(1, 100, ends.shape[1]).astype(float)
    return pd.DataFrame({"source": ids[ends[0]], "target": ids[ends[1]], "weight": weights})


def their_graph(edges: pd.DataFrame, *, directed: bool = True) -> tuple[igraph.Graph, Any]:
    """The quickest way into igraph that we found. Integer ids serve as its vertex numbers."""
    if edges.source.dtype == np.int64:
        sources, targets = edges.source.to_numpy(), edges.target.to_numpy()
        ids = np.arange(max(sources.max(), targets.max()) + 1)
    else:
        both = pa.chunked_array([pa.array(edges.source), pa.array(edges.target)])
        coded = pc.dictionary_encode(both).combine_chunks()
        (sources, targets), ids = np.split(coded.indices.to_numpy(), 2), coded.dictionary
    # Pairs from an iterator go in faster than a NumPy array, a list or `Graph.DataFrame`.
    pairs = zip(memoryview(sources), memoryview(targets), strict=True)
    return igraph.Graph(len(ids), pairs, directed=directed), ids


def their_pagerank(edges: pd.DataFrame, weight: str | None) -> pa.Table:
    graph, ids = their_graph(edges)
    ranks = graph.pagerank(weights=edges[weight].tolist() if weight else None)
    return pa.table({"vertex": ids, "pagerank": ranks})


def our_pagerank(edges: pd.DataFrame, weight: str | None) -> wb.Result:
    return wb.Graph(edges, weight=weight).pagerank()


def row(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> list[str]:
    """The best of three, but that a call of igraph's that takes over 2 s is timed once."""
    first, their_first = best_of(ours, 1), best_of(theirs, 1)
    best = min(first, best_of(ours, 2))
    their_best = their_first if their_first > 2 else min(their_first, best_of(theirs, 2))
    times = (f"{seconds * 1000:,.1f}" for seconds in (first, best, their_best))
    return [name, *times, f"{their_best / best:.1f}x"]


def pagerank_rows() -> Iterator[list[str]]:
    cases = [(10_000, "uniform", False, None), (1_000_000, "clustered", False, None)]
    for shape in ("uniform", "power law"):
        cases += [(1_000_000, shape, False, None), (1_000_000, shape, False, "weight")]
        cases += [(1_000_000, shape, True, None)]
    for vertices, shape, text, weight in cases:
        edges = edge_table(vertices, shape, text=text)
        name = f"{vertices:,}, {shape}" + ", text ids" * text + ", weighted" * bool(weight)
        calls = (functools.partial(run, edges, weight) for run in (our_pagerank, their_pagerank))
        yield row(name, *calls)


def other_rows() -> Iterator[list[str]]:
    """Both graphs are already built."""
    edges = edge_table(3_000, "power law").query("source != target")
    edges = edges.drop_duplicates(["source", "target"])
    ours, (theirs, _) = wb.Graph(edges, weight="weight"), their_graph(edges)
    for name, weights in {"": None, ", weighted": edges.weight.tolist()}.items():
        for measure in ("betweenness", "closeness"):
            our_call = functools.partial(getattr(ours, measure), weighted=bool(weights))
            their_call = functools.partial(getattr(theirs, measure), weights=weights)
            if measure == "closeness":
                their_call = functools.partial(their_call, mode="in")
            yield row(f"{measure}{name}, 3,000", our_call, their_call)

    for shape in ("clustered", "power law"):
        edges = edge_table(50_000, shape)
        ours, (theirs, _) = wb.Graph(edges, directed=False), their_graph(edges, directed=False)
        leiden = functools.partial(theirs.community_leiden, "modularity")
        for method, their_call in {
            "leiden": leiden,
            "louvain": theirs.community_multilevel,
        }.items():
            our_call = functools.partial(ours.communities, method=method)
            scores = f"{our_call().modularity:.3f} and {their_call().modularity:.3f}"
            yield row(f"{method}, 50,000, {shape} ({scores})", our_call, their_call)

    edges = edge_table(1_000_000, "power law")
    ours, (theirs, _) = wb.Graph(edges, weight="weight"), their_graph(edges)
    start, weights = int(edges.source[0]), edges.weight.tolist()
    calls = {
        "degree": (ours.degree, lambda: _degrees(theirs, weights)),
        "weak components": (ours.components, lambda: theirs.components("weak")),
        "strong components": (lambda: ours.components(strong=True), theirs.components),
        "clustering": (ours.triangles, theirs.transitivity_local_undirected),
        "BFS": (lambda: ours.distances(start, weighted=False), lambda: theirs.distances(start)),
        "Dijkstra": (lambda: ours.distances(start), lambda: theirs.distances(start, None, weights)),
    }
    for name, pair in calls.items():
        yield row(f"{name}, 1,000,000", *pair)


def _degrees(graph: igraph.Graph, weights: list[float]) -> list[Any]:
    return [
        (graph.degree(mode=it), graph.strength(None, it, True, weights)) for it in ("in", "out")
    ]


def main() -> None:
    random.seed(0)  # igraph draws from it
    edges = edge_table(10_000, "uniform")
    started = time.perf_counter()
    our_pagerank(edges, None)
    print(f"First PageRank, with loading the kernels: {time.perf_counter() - started:.2f} s\n")
    parts = {"pagerank": pagerank_rows, "others": other_rows}
    for part in sys.argv[1:] or parts:
        print_table(
            [f"{part}, vertices", "First, ms", "Best, ms", "igraph, ms", "Ratio"], [*parts[part]()]
        )


if __name__ == "__main__":
    main()
