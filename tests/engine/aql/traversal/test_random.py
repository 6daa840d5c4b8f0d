"""Random graphs and queries, against a walk by brute force and against NetworkX."""

import itertools
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.engine.aql.traversal import paths, remembering, vicinity

DIRECTIONS = ("OUTBOUND", "INBOUND", "ANY")


def random_tables(rng):
    """Two vertex tables and two edge tables, with loops, parallel edges and dangling ends."""
    towns = [{"_key": f"t{at}", "size": rng.choice([1, 2, 3, None])} for at in range(5)]
    ports = [{"_key": f"p{at}", "size": rng.randrange(3), "quays": at} for at in range(3)]
    tables = {"towns": towns, "ports": ports}
    for name, rows in tables.items():
        for row in rows:
            row["_id"] = f"{name}/{row['_key']}"
    ids = [row["_id"] for row in towns + ports] + ["towns/gone"] * rng.randrange(2)
    numbers = itertools.count()
    for name, count in (("roads", rng.randrange(3, 12)), ("ferries", rng.randrange(1, 5))):
        ends = [rng.choices(ids, k=2) for _ in range(count)]
        tables[name] = [
            {"_from": tail, "_to": head, "n": next(numbers), "km": rng.choice([0, 1, 2.5, 7, None])}
            for tail, head in ends
        ]
    return tables


def random_edge_list(rng):
    direction = rng.choice(DIRECTIONS)
    if rng.random() < 0.4:
        return direction, "roads", {"roads": direction}
    own = rng.choice(["", *DIRECTIONS])
    return direction, f"roads, {own} ferries", {"roads": direction, "ferries": own or direction}


def arcs(tables, directions):
    for name, direction in directions.items():
        for edge in tables[name]:
            ends = edge["_from"], edge["_to"]
            both = {"OUTBOUND": [ends], "INBOUND": [ends[::-1]], "ANY": [ends, ends[::-1]]}
            for tail, head in dict.fromkeys(both[direction]):
                yield tail, head, edge


def get(row, name):
    return None if row is None else row.get(name)


def below(left, right):
    return None not in (left, right) and left < right


# Each takes the start's row, and the path's vertices and edges.
CONDITIONS = {
    "v.size == 2": lambda s, vs, es: get(vs[-1], "size") == 2,
    "v == null": lambda s, vs, es: vs[-1] is None,
    "e.km > 2": lambda s, vs, es: bool(es) and below(2, es[-1]["km"]),
    "v.size > s.size": lambda s, vs, es: below(s["size"], get(vs[-1], "size")),
    "SUM(p.edges[*].km) > 3": lambda s, vs, es: sum(e["km"] or 0 for e in es) > 3,
    "LENGTH(p.vertices) == 3": lambda s, vs, es: len(vs) == 3,
    "p.edges[*].km ALL < 7": lambda s, vs, es: all(below(e["km"], 7) for e in es),
    "p.vertices[*].size NONE == s.size + 1": lambda s, vs, es: all(
        get(v, "size") != (s["size"] and s["size"] + 1) for v in vs
    ),
    "LENGTH(FOR x IN ports FILTER x._key == v._key RETURN 1) > 0": lambda s, vs, es: (
        get(vs[-1], "quays") is not None
    ),
}


def walk(start, rows, steps, most, unique, breadth_first, prune):
    """Every path as its vertices and edges, with siblings in the order of the edges."""
    pending, seen = [([start["_id"]], [])], {start["_id"]}
    while pending:
        ids, edges = pending.pop(0)
        vertices = [rows.get(id) for id in ids]
        yield vertices, edges
        if len(edges) >= most or prune(start, vertices, edges):
            continue
        longer = []
        for tail, head, edge in steps:
            repeats = {"edges": edge in edges, "path": head in ids, "global": head in seen}
            if tail == ids[-1] and not repeats.get(unique):
                seen.add(head)
                longer.append(([*ids, head], [*edges, edge]))
        pending = pending + longer if breadth_first else longer + pending


@pytest.mark.parametrize("seed", range(120))
def test_traversal(seed, monkeypatch):
    rng = random.Random(seed)
    if seed % 2:  # so that the tree grows, and is judged, in many pieces
        monkeypatch.setattr(paths, "FIRST_CAPACITY", 2)
        monkeypatch.setattr(paths, "LARGEST_BATCH", 64)
        monkeypatch.setattr(paths, "SHALLOW", 1)
        monkeypatch.setattr(paths, "MOST_VISITED_BITS", 20)
    if seed % 4 < 2:  # as for a large table
        monkeypatch.setattr(vicinity, "FEWEST_EDGES", 0)
        monkeypatch.setattr(vicinity, "LARGEST_SHARE", 2)
        monkeypatch.setattr(vicinity, "LARGEST_LAST_SHARE_OF_TEXT", 2)
    tables = random_tables(rng)
    direction, edge_list, directions = random_edge_list(rng)
    least = rng.randrange(3)
    most = least + rng.randrange(3)
    unique = rng.choice(["edges", "edges", "path", "global", "none"])
    order = "bfs" if unique == "global" else rng.choice(["dfs", "bfs"])
    option = {"edges": "", "none": 'uniqueEdges: "none"'}.get(unique, f'uniqueVertices: "{unique}"')
    prune, keep = (rng.choice([*CONDITIONS, *[None] * 6]) for _ in range(2))
    skip, count = rng.choice([(0, None), (0, None), (0, 1), (1, 3), (0, 12)])
    loop = f"""
        FOR v, e, p IN {least}..{most} {direction} s {edge_list}
        {f"PRUNE {prune}" if prune else ""} OPTIONS {{ order: "{order}", {option} }}
        {f"FILTER {keep}" if keep else ""} {f"LIMIT {skip}, {count}" if count else ""}
        RETURN {{ v: v._key, e: e.n, vs: p.vertices[*]._key, es: p.edges[*].n }}"""

    rows = {row["_id"]: row for row in tables["towns"] + tables["ports"]}
    steps = list(arcs(tables, directions))
    window = slice(skip, count and skip + count)

    def expected(start):
        stops = CONDITIONS.get(prune, lambda *_: False)
        for vertices, edges in walk(start, rows, steps, most, unique, order == "bfs", stops):
            if len(edges) >= least and (not keep or CONDITIONS[keep](start, vertices, edges)):
                keys, numbers = [get(v, "_key") for v in vertices], [e["n"] for e in edges]
                yield {"v": keys[-1], "e": [None, *numbers][-1], "vs": keys, "es": numbers}

    each = [list(expected(start)) for start in tables["towns"]]
    forms = {
        f"LET s = @first {loop}": each[0][window],
        f"FOR s IN towns {loop}": list(itertools.chain(*each))[window],
        f"FOR s IN towns RETURN ({loop})": [found[window] for found in each],
    }
    query, answer = list(forms.items())[seed % 3]
    assert wb.aql(query, tables, {"first": tables["towns"][0]}).to_list() == answer, query


@pytest.mark.parametrize("seed", range(30))
def test_shortest_paths(seed):
    rng = random.Random(seed)
    tables = random_tables(rng)
    direction, edge_list, directions = random_edge_list(rng)
    is_weighted, default = rng.random() < 0.7, rng.choice([0, 1, 4.5])
    options = f'OPTIONS {{ weightAttribute: "km", defaultWeight: {default} }}' * is_weighted
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(row["_id"] for row in tables["towns"])
    for tail, head, edge in arcs(tables, directions):
        weight = default if edge["km"] is None else edge["km"]
        graph.add_edge(tail, head, edge["n"], weight=weight if is_weighted else 1)
    query = f"""
        FOR a IN towns FOR b IN towns RETURN {{ a: a._id, b: b._id, steps: (
            FOR v, e IN {direction} SHORTEST_PATH a TO b {edge_list} {options}
            RETURN {{ id: NOT_NULL(v._id, "towns/gone"), n: e.n }}) }}"""
    for row in wb.aql(query, tables).to_list():
        start, goal, steps = row.values()
        if not nx.has_path(graph, start, goal):
            assert steps == []
            continue
        assert (steps[0], steps[-1]["id"]) == ({"id": start, "n": None}, goal)
        assert len({step["id"] for step in steps}) == len(steps)
        edges = [graph[one["id"]][to["id"]][to["n"]] for one, to in itertools.pairwise(steps)]
        assert sum(edge["weight"] for edge in edges) == nx.dijkstra_path_length(graph, start, goal)


@pytest.mark.parametrize("direction", DIRECTIONS)
def test_all_pairs_of_a_larger_graph(direction):
    rng = random.Random(direction)
    edges = [
        {"source": rng.randrange(80), "target": rng.randrange(80), "km": rng.random()}
        for _ in range(200)
    ]
    graph = nx.MultiGraph() if direction == "ANY" else nx.MultiDiGraph()
    graph.add_weighted_edges_from(edge.values() for edge in edges)
    graph = graph.reverse() if direction == "INBOUND" else graph
    query = f"""
        FOR a IN 0..79 FOR b IN 0..79
        FOR v, e IN {direction} SHORTEST_PATH a TO b edges OPTIONS {{ weightAttribute: "km" }}
        COLLECT start = a, goal = b AGGREGATE km = SUM(e.km) RETURN {{ start, goal, km }}"""
    found = {
        (it["start"], it["goal"]): it["km"] for it in wb.aql(query, {"edges": edges}).to_list()
    }
    lengths = nx.all_pairs_dijkstra_path_length(graph)
    assert found == pytest.approx({(a, b): km for a, row in lengths for b, km in row.items()})


@pytest.mark.parametrize("prefix", [None, "", "a long name "])
def test_a_large_table_gives_the_same_with_and_without_its_index(prefix):
    numbers = np.random.default_rng(0).integers(0, 60_000, (150_000, 2))
    edges = pd.DataFrame(numbers, columns=["source", "target"])
    nodes = pd.DataFrame({"node": range(50_000)})
    if prefix is not None:
        edges, nodes = prefix + edges.astype("str"), prefix + nodes.astype("str")
    tables, bind = {"edges": edges, "nodes": nodes}, {"start": nodes.node[8]}
    query = "FOR v, e IN 1..3 ANY @start edges OPTIONS { vertices: nodes } RETURN { v, e }"
    workspace = wb.Workspace()
    first = workspace.aql(query, tables, bind).to_list()
    assert len(first) > 10
    assert workspace.memory()["column_codes"] < 100_000
    for _ in range(remembering.QUERIES_WITHOUT):
        assert workspace.aql(query, tables, bind).to_list() == first
    assert workspace.memory()["column_codes"] > 1_000_000
