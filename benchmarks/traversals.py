"""Traversals beside DuckDB's recursive CTEs and igraph: `python benchmarks/traversals.py`.

On a first query everyone starts from the same DataFrames. On a repeated one, DuckDB has them in
tables of its own, and igraph has its graph.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import duckdb
import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
from timing import best_of, print_table

import workbench as wb

SIZES = {"small": (2_000, 10_000), "large": (1_000_000, 5_000_000)}
# A run that takes more seconds than this is timed only once.
LONGEST_REPEATED = 1.0


class Race(NamedTuple):
    """Each gives one number. `on_igraph` takes the graph, the start and the goal."""

    aql: str
    sql: str | None
    on_igraph: Callable[[igraph.Graph, int, int], float]


def cheapest(graph: igraph.Graph, start: int, goal: int) -> float:
    route = graph.get_shortest_path(start, goal, weights="cost", output="epath")
    return sum(graph.es[route]["cost"])


def visits(depth: int) -> str:
    return f"""
        WITH RECURSIVE seen(vertex, depth) USING KEY (vertex) AS (
            SELECT $start, 0 UNION ALL
            SELECT DISTINCT target, depth + 1 FROM edges JOIN seen ON source = vertex
            WHERE depth < {depth} AND target NOT IN (SELECT vertex FROM recurring.seen))
        SELECT count(*) - 1 FROM seen"""


def simple_paths(depth: int) -> Race:
    return Race(
        f"""FOR v IN 1..{depth} OUTBOUND @start edges OPTIONS {{ uniqueVertices: "path" }}
            COLLECT WITH COUNT INTO n RETURN n""",
        f"""WITH RECURSIVE paths(vertex, path) AS (
                SELECT $start, [$start] UNION ALL
                SELECT target, list_append(path, target) FROM edges JOIN paths ON source = vertex
                WHERE len(path) <= {depth} AND NOT list_contains(path, target))
            SELECT count(*) - 1 FROM paths""",
        lambda graph, start, _: len(graph.get_all_simple_paths(start, maxlen=depth)),
    )


def reach(depth: int) -> Race:
    return Race(
        f"""FOR v IN 1..{depth} OUTBOUND @start edges
            OPTIONS {{ order: "bfs", uniqueVertices: "global" }}
            COLLECT WITH COUNT INTO n RETURN n""",
        visits(depth),
        lambda graph, start, _: graph.neighborhood_size(start, depth, mode="out", mindist=1),
    )


RACES = {
    "vertices within 3": reach(3),
    "all reachable": reach(100),
    "paths up to 8": simple_paths(8),
    "cheapest path": Race(
        """FOR v, e IN OUTBOUND SHORTEST_PATH @start TO @goal edges
           OPTIONS { weightAttribute: "cost" } COLLECT AGGREGATE cost = SUM(e.cost) RETURN cost""",
        None,
        cheapest,
    ),
}


def random_edges(vertices: int, count: int, *, as_text: bool) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(0, vertices, (count, 2)), columns=["source", "target"])
    edges = edges.drop_duplicates(ignore_index=True)  # igraph counts parallel edges once
    if as_text:
        names = ("account " + pd.Series(range(vertices)).astype("str")).array
        edges = pd.DataFrame({end: names.take(edges[end]) for end in edges})
    return edges.assign(cost=rng.integers(1, 100, len(edges)).astype(float))


class Field:
    """One table, and each tool's ways of answering on it."""

    def __init__(self, edges: pd.DataFrame) -> None:
        self._edges = edges
        start, goal = edges.source.iloc[:2].tolist()
        self._ends = {"start": start, "goal": goal}
        self._workspace = wb.Workspace()
        self._frames, self._loaded = duckdb.connect(), duckdb.connect()
        self._frames.register("edges", wb.aql("FOR e IN t RETURN e", {"t": edges}).to_arrow())
        self._loaded.execute("CREATE TABLE edges AS FROM edges ORDER BY source")
        for connection in (self._frames, self._loaded):
            # Left to itself, DuckDB hashes all edges rather than the few vertices of a step.
            connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self.building = best_of(self._build, 3 if len(edges) < 10**6 else 1)

    def _build(self) -> None:
        ends = pa.chunked_array([pa.array(self._edges.source), pa.array(self._edges.target)])
        if pa.types.is_integer(ends.type):  # they serve as igraph's numbers
            codes = ends.to_numpy()
        else:
            codes = ends.dictionary_encode().combine_chunks().indices.to_numpy()
        pairs = zip(*map(memoryview, np.split(codes, 2)), strict=True)  # faster than an array
        self._graph = igraph.Graph(int(codes.max()) + 1, pairs, directed=True)
        self._codes = codes[:2].tolist()

    def index(self) -> None:
        """A large table is indexed once several queries have asked, or one needs all of it."""
        self._workspace.aql(
            "FOR v IN 0 OUTBOUND @start edges RETURN 1", {"edges": self._edges}, self._ends
        )

    def ours(self, race: Race, *, first: bool) -> float:
        if first:
            self._workspace.clear_caches()
        tables = {"edges": self._edges}
        return self._workspace.aql(race.aql, tables, self._ends, cache=False).to_list()[0]

    def duckdb(self, race: Race, *, first: bool) -> float:
        connection = self._frames if first else self._loaded
        return connection.execute(race.sql, {"start": self._ends["start"]}).fetchall()[0][0]

    def igraph(self, race: Race) -> float:
        if "cost" in race.aql and not self._graph.es.attributes():
            self._graph.es["cost"] = self._edges.cost.tolist()
        return race.on_igraph(self._graph, *self._codes)


def timed(run: Callable[[], float], answers: set[float]) -> float:
    once = best_of(lambda: answers.add(run()), 1)
    return once if once > LONGEST_REPEATED else min(once, best_of(run))


def lines(name: str, field: Field) -> list[list[str]]:
    found = []
    for title, race in RACES.items():
        answers: set[float] = set()
        searching = timed(partial(field.igraph, race), answers)
        for first in (True, False):
            if not first:
                field.index()
            ours = timed(partial(field.ours, race, first=first), answers)
            sql = race.sql and timed(partial(field.duckdb, race, first=first), answers)
            peers = [sql, searching + first * field.building]
            ratios = [f"{peer / ours:.2f}x" if peer else "" for peer in peers]
            call = "first" if first else "repeated"
            found.append([name, title, call, f"{1000 * ours:.1f}", *ratios])
        assert len(answers) == 1, (title, answers)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", choices=list(SIZES))
    # Load the kernels, as any earlier query in a notebook would have.
    edges = random_edges(100_000, 100_000, as_text=False)
    wb.aql("FOR e IN edges COLLECT WITH COUNT INTO n RETURN n", {"edges": edges})
    wb.aql("FOR v IN ANY 0 edges RETURN v", {"edges": edges})
    for size in parser.parse_args().sizes or SIZES:
        for keys in ("integer", "text"):
            field = Field(random_edges(*SIZES[size], as_text=keys == "text"))
            headings = ["graph", "query", "call", "ms", "DuckDB / ours", "igraph / ours"]
            print_table(headings, lines(f"{size}, {keys} keys", field))


if __name__ == "__main__":
    main()
