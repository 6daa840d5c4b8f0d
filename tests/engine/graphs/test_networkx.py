"""Every measure against NetworkX, on real networks and on seeded random ones."""

import functools
import itertools
import os

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.support import TABLES

NETWORKS = TABLES.with_name("graph")
needs_networks = pytest.mark.skipif(
    not NETWORKS.exists() and not os.environ.get("CI"), reason="needs the public networks"
)
REAL = {
    "karate": ("karate", False, "weight"),
    "karate-unweighted": ("karate", False, None),
    "airports": ("us_airports", True, None),
    "airports-passengers": ("us_airports", True, "passengers"),
    "yeast": ("yeast", False, None),
}
CASES = [*(pytest.param(name, marks=needs_networks) for name in REAL), *range(24)]
# NetworkX takes many seconds to search from every vertex of these, so igraph stands in.
LARGE = [pytest.param(name, marks=needs_networks) for name in ("yeast", "airports-passengers")]


def random_case(seed):
    """With loops, parallel edges, ties, lone vertices and several components."""
    random = np.random.default_rng(seed)
    size = int(random.integers(3, 150))
    ends = random.integers(size, size=(2, int(size * random.uniform(0.5, 4))))
    weights = random.integers(1, 4, ends.shape[1]) if seed % 3 else random.random(ends.shape[1])
    edges = pd.DataFrame({"source": ends[0] * 3, "target": ends[1] * 3, "weight": weights})
    vertices = pd.DataFrame({"node": np.arange(size) * 3})
    return edges, vertices, seed % 2 == 0, "weight" if seed % 4 < 2 else None


@functools.cache
def graphs(case):
    """Ours, NetworkX's with every edge, and NetworkX's with the shortest of parallel edges."""
    if case in REAL:
        name, directed, weight = REAL[case]
        edges = pd.read_csv(NETWORKS / f"{name}_edges.csv")
        vertices = pd.read_csv(NETWORKS / f"{name}_nodes.csv")
    else:
        edges, vertices, directed, weight = random_case(case)
    multi, simple = (nx.MultiDiGraph(), nx.DiGraph()) if directed else (nx.MultiGraph(), nx.Graph())
    weights = edges[weight] if weight else [1] * len(edges)
    rows = sorted(zip(edges.source, edges.target, weights, strict=True), key=lambda row: -row[2])
    for theirs in (multi, simple):
        theirs.add_nodes_from(vertices.node)
        theirs.add_weighted_edges_from(rows)
    return wb.Graph(edges, weight=weight, directed=directed, vertices=vertices), multi, simple


def column(result, name):
    return {row["vertex"]: row[name] for row in result.to_list()}


def groups(result, name):
    return {frozenset(rows.vertex) for _, rows in result.to_pandas().groupby(name)}


@pytest.mark.parametrize("case", CASES)
def test_pagerank(case):
    graph, multi, _ = graphs(case)
    first, second = list(multi)[:2]
    for personal, damping in ((None, 0.85), ({first: 1, second: 3}, 0.6)):
        ranks = column(graph.pagerank(personal=personal, damping=damping), "pagerank")
        expected = nx.pagerank(multi, damping, personal, max_iter=1000, tol=1e-15)
        assert ranks.keys() == expected.keys()
        assert sum(abs(ranks[vertex] - expected[vertex]) for vertex in ranks) < 1e-7
        assert list(ranks) == sorted(ranks, key=lambda vertex: (-ranks[vertex], vertex))


@pytest.mark.parametrize("case", CASES)
def test_degree(case):
    graph, multi, _ = graphs(case)
    result = graph.degree()
    for prefix in ("", "in_", "out_") if graph.directed else ("",):
        degree = getattr(multi, f"{prefix}degree")
        assert column(result, f"{prefix}degree") == dict(degree())
        if graph.weight:
            assert column(result, f"{prefix}strength") == pytest.approx(
                dict(degree(weight="weight"))
            )


@pytest.mark.parametrize("case", LARGE)
def test_betweenness_of_large_networks(case):
    graph, _, simple = graphs(case)
    scores = igraph.Graph.from_networkx(simple).betweenness(weights="weight")
    expected = dict(zip(simple, scores, strict=True))
    assert column(graph.betweenness(normalized=False), "betweenness") == pytest.approx(expected)


@pytest.mark.parametrize("case", [case for case in CASES if case not in LARGE])
def test_betweenness(case):
    graph, _, simple = graphs(case)
    normalized = case in REAL or case % 5 > 0
    weight = "weight" if graph.weight else None
    expected = nx.betweenness_centrality(simple, weight=weight, normalized=normalized)
    result = graph.betweenness(normalized=normalized)
    assert column(result, "betweenness") == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_closeness(case):
    graph, _, simple = graphs(case)
    weight = "weight" if graph.weight else None
    some = list(simple)[:: 1 + len(simple) // 25]
    turned = {"in": simple, "out": simple.reverse() if graph.directed else simple}
    for direction, theirs in turned.items():
        result = graph.closeness(direction=direction)
        closeness, harmonic = column(result, "closeness"), column(result, "harmonic")
        expected = {it: nx.closeness_centrality(theirs, it, weight) for it in some}
        assert {it: closeness[it] for it in some} == pytest.approx(expected, rel=1e-9)
        expected = nx.harmonic_centrality(theirs, some, weight)
        assert {it: harmonic[it] for it in some} == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_components(case):
    graph, _, simple = graphs(case)
    weak = set(map(frozenset, nx.connected_components(simple.to_undirected())))
    strong = set(map(frozenset, nx.strongly_connected_components(simple.to_directed())))
    assert groups(graph.components(), "component") == weak
    assert groups(graph.components(strong=True), "component") == strong
    assert graph.components().count == len(weak)


@pytest.mark.parametrize("case", CASES)
def test_triangles(case):
    graph, _, simple = graphs(case)
    assert column(graph.triangles(), "triangles") == nx.triangles(nx.Graph(simple))
    assert column(graph.triangles(), "clustering") == pytest.approx(nx.clustering(nx.Graph(simple)))


@pytest.mark.parametrize("case", CASES)
def test_paths(case):
    graph, _, simple = graphs(case)
    some = list(simple)[:: 1 + len(simple) // 4]
    for start, weight in itertools.product(some, ("weight", None)):
        expected = nx.shortest_path_length(simple, start, weight=weight)
        assert column(graph.distances(start, weighted=bool(weight)), "distance") == expected
        for goal in some:
            path = column(graph.shortest_path(start, goal, weighted=bool(weight)), "distance")
            assert path == {vertex: expected[vertex] for vertex in path}
            assert bool(path) == (goal in expected)
            if path:
                vertices = list(path)
                assert (vertices[0], vertices[-1]) == (start, goal)
                length = nx.path_weight(simple, vertices, "weight") if weight else len(path) - 1
                assert length == pytest.approx(expected[goal])
                assert nx.is_path(simple, vertices)


@pytest.mark.parametrize("method", ["leiden", "louvain"])
@pytest.mark.parametrize("case", CASES)
def test_communities(case, method):
    graph, multi, simple = graphs(case)
    resolution = 1 if case in REAL else (0.5, 1, 2)[case % 3]
    result = graph.communities(method=method, resolution=resolution)
    found = groups(result, "community")
    modularity = functools.partial(nx.community.modularity, multi, resolution=resolution)
    assert result.modularity == pytest.approx(modularity(found))
    assert all(nx.is_connected(nx.Graph(simple.subgraph(members))) for members in found)
    theirs = modularity(nx.community.louvain_communities(multi, resolution=resolution, seed=0))
    assert result.modularity > theirs - (0.01 if method == "leiden" else 0.03)
    assert graph.communities(method=method, resolution=resolution).to_list() == result.to_list()
