"""What goes into a graph, what it refuses, and graphs large enough for threads."""

import datetime
import decimal
import math

import igraph
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.jobs import Job

MEASURES = (
    "pagerank",
    "degree",
    "betweenness",
    "closeness",
    "communities",
    "components",
    "triangles",
)


def graph_of(*rows, **options):
    frame = pd.DataFrame(rows, columns=["source", "target", "w"][: len(rows[0])])
    return wb.Graph(frame, weight="w" if "w" in frame else None, **options)


def column(result, name):
    return {row["vertex"]: row[name] for row in result.to_list()}


def ids_of(graph):
    return graph.vertices().to_arrow()["vertex"].to_pylist()


IDS = [
    pa.array([-100, 0, 100], pa.int8()),
    pa.array([-2, -1, 1], pa.int16()),
    pa.array([5, 6, 8], pa.uint64()),
    pa.array([2**62, 2**62 + 1, 2**62 + 2]),
    pa.array([-(2**63), 0, 2**63 - 1]),
    pa.array([1, 2**63, 2**64 - 1], pa.uint64()),
    pa.array([0.5, 1.0, 2.5]),
    pa.array(["", "a", "é"], pa.large_string()),
    pa.array([b"a", b"b", b"c"], pa.large_binary()),
    pa.array([datetime.date(2025, 1, day) for day in (1, 2, 3)]),
    pa.array([1, 2, 3], pa.timestamp("ns", "Europe/Rome")),
    pa.array([decimal.Decimal(text) for text in ("0.1", "0.2", "7.0")]),
]


@pytest.mark.parametrize("ids", IDS)
def test_ids_keep_their_type(ids):
    graph = wb.Graph(pa.table({"from": ids[:2], "to": ids[1:]}))
    first, *_, last = ids.to_pylist()
    assert graph.shortest_path(first, last).to_arrow()["vertex"].combine_chunks().equals(ids)
    assert graph.pagerank(personal=[first, last]).to_arrow()["vertex"].type == ids.type


def test_every_kind_of_table_gives_the_same_graph(tmp_path):
    frame = pd.DataFrame({"Src": ["a", "b", "c"], "Dst": ["b", "d", "b"], "other": 1})
    frame.to_csv(tmp_path / "edges.csv", index=False)
    ordered = pd.CategoricalDtype(["unused", "d", "c", "b", "a"], ordered=True)
    sources = [
        pl.DataFrame(frame),
        pl.DataFrame(frame).cast({"Src": pl.Categorical, "Dst": pl.Categorical}),
        frame.to_dict("records"),
        tmp_path / "edges.csv",
        frame.astype("category"),
        frame.astype({"Src": "category"}),
        frame.astype({"Src": ordered, "Dst": ordered}),
        wb.Graph(frame).edges(),
    ]
    for source in sources:
        assert wb.Graph(source).pagerank().to_list() == wb.Graph(frame).pagerank().to_list()


def test_one_named_end_implies_the_other():
    frame = pd.DataFrame({"source": [1], "target": [2], "x": [0]})
    assert wb.Graph(frame, source="target").edges().to_list() == [{"source": 2, "target": 1}]


@pytest.mark.parametrize("ids", [[1, 2, 3], ["a", "b", "c"]])
def test_a_null_end_makes_no_edge_and_keeps_the_other(ids):
    frame = pd.DataFrame({"person": ids, "boss": [None, ids[0], None], "w": [None, 2, None]})
    graph = wb.Graph(frame, source="person", target="boss", weight="w")
    assert repr(ids_of(graph)) == repr(ids)
    assert graph.edges().to_list() == [
        {"source": ids[1], "target": ids[0], "weight": 2, "length": 2}
    ]
    assert "2 rows with a null end" in repr(graph)


def test_the_table_of_vertices_adds_vertices_and_attributes():
    people = [{"id": "z", "age": 3, "vertex": 0}, {"id": "a", "age": 5, "vertex": 0}]
    assert graph_of(("a", "b"), vertices=people, key="id").vertices().to_list() == [
        {"vertex": "a", "age": 5, "input_vertex": 0},
        {"vertex": "b", "age": None, "input_vertex": None},
        {"vertex": "z", "age": 3, "input_vertex": 0},
    ]


def test_later_edits_to_the_table_change_nothing():
    columns = {"source": np.array([0, 0]), "target": np.array([1, 2]), "w": np.array([1.0, 3.0])}
    graph = wb.Graph(pa.table(columns), weight="w")
    before = graph.edges().to_list()
    for values in columns.values():
        values[:] = 9
    assert graph.edges().to_list() == before


def test_weight_is_a_strength_and_length_a_cost():
    rows = [("a", "b", 9, 1), ("b", "c", 9, 1), ("a", "c", 1, 5)]
    frame = pd.DataFrame(rows, columns=["source", "target", "weight", "hours"])
    frame["hours"] = pd.to_timedelta(frame["hours"], "h")
    graph = wb.Graph(frame, weight="weight", length="hours")
    assert column(graph.shortest_path("a", "c"), "distance") == {"a": 0, "b": 3600, "c": 7200}
    assert graph.pagerank().to_list() == wb.Graph(frame, weight="weight").pagerank().to_list()
    assert graph.pagerank(weighted=False).to_list() == wb.Graph(frame).pagerank().to_list()


def test_zero_weights():
    graph = graph_of(("a", "b", 0), ("b", "c", 2), ("c", "d", 0))
    without = graph_of(("b", "c", 2), vertices=[{"id": "a"}, {"id": "d"}])
    assert graph.pagerank().to_list() == without.pagerank().to_list()
    assert graph.communities().to_list() == without.communities().to_list()
    assert column(graph.distances("a"), "distance") == {"a": 0, "b": 0, "c": 2, "d": 2}
    assert graph.components().count == 1
    with pytest.raises(wb.GraphError, match="lengths above 0"):
        graph.betweenness()


@pytest.mark.parametrize("scale", [1e-320, 1e300])
def test_the_scale_of_weights_does_not_matter(scale):
    rows = [("a", "b", 1), ("a", "c", 3), ("c", "a", 2)]
    plain, scaled = graph_of(*rows), graph_of(*[(a, b, w * scale) for a, b, w in rows])
    assert column(scaled.pagerank(), "pagerank") == pytest.approx(
        column(plain.pagerank(), "pagerank")
    )
    assert scaled.communities().modularity == pytest.approx(plain.communities().modularity)


def test_directions():
    graph = graph_of(("a", "b"), ("c", "b"), ("c", "d"))
    assert len(graph.shortest_path("a", "d")) == 0
    assert len(graph.shortest_path("a", "d", direction="any")) == 4
    expected = {"b": None, "a": "b", "c": "b"}
    assert column(graph.distances("b", direction="in"), "previous") == expected


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("weight", [None, "w"])
def test_graphs_with_next_to_nothing(measure, weight):
    loop = pa.table({"source": ["a"], "target": ["a"], "w": [1.0]})
    cases = [(loop[:0], None, 0), (loop[:0], [{"id": 1}, {"id": 2}], 2), (loop, None, 1)]
    for edges, vertices, rows in cases:
        frame = getattr(wb.Graph(edges, weight=weight, vertices=vertices), measure)().to_pandas()
        assert len(frame) == rows
        assert frame.notna().all(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: graph_of((1, 2, 1), (2, 3, -1)), "`w` is negative in 1 row, first in row 2"),
        (lambda: graph_of((1, None, 1), (2, 3, None)), "`w` is null in 1 row, first in row 2"),
        (lambda: graph_of((1, 2, math.inf)), "`w` is infinite"),
        (lambda: graph_of((1, 2, 1e308), (2, 3, 1e308)), "too large"),
        (lambda: graph_of((1, 2, "x")), "holds strings, not numbers"),
        (lambda: graph_of((True, "2")), "ids differ in type"),
        (lambda: graph_of((1, 2), vertices=[{"name": "a"}]), "no edge ends at a `name`"),
        (lambda: graph_of((1, 2.5)), "`target` is double"),
        (lambda: graph_of(([1], [2])), "holds arrays"),
        (lambda: graph_of((1, 2), source="sorce"), "Did you mean `source`"),
        (lambda: graph_of((1, 2), directed="no"), "True or False"),
        (lambda: graph_of((1, 2), key="id"), "not given"),
        (lambda: graph_of((1, 2), vertices=[{"id": 1}, {"id": 1}]), "vertex 1 has 2 rows"),
        (lambda: graph_of((1, 2), vertices=[{"id": 1}, {"id": None}]), "null in row 2"),
        (lambda: graph_of((1, 2), vertices=[{"x": 1, "y": 1}]), "`key=`"),
        (lambda: wb.Graph([{"x": 1, "y": 2, "z": 3}]), "columns are: x, y, z"),
        (lambda: graph_of(("Oslo", "Rome")).distances("oslo"), "Did you mean `Oslo`"),
        (lambda: graph_of((1, 2)).distances("1"), "no vertex '1'"),
        (lambda: graph_of((1, 2)).distances(1.5), "no vertex 1.5"),
        (lambda: graph_of((1, 2)).distances(None), "no vertex None"),
        (lambda: graph_of((1, 2)).distances(object()), "no vertex"),
        (lambda: graph_of((1, 2)).shortest_path(1, 2**70), "no vertex 1180"),
        (lambda: graph_of((1, 2)).distances(1, direction="up"), "choices are: out, in, any"),
        (lambda: graph_of((1, 2)).pagerank(damping=1), "to below 1"),
        (lambda: graph_of((1, 2)).pagerank(personal=[1, 7, 2]), "no vertex 7"),
        (lambda: graph_of((1, 2)).pagerank(personal={1: -1}), "from 0 up"),
        (lambda: graph_of((1, 2)).pagerank(personal=[]), "above 0"),
        (lambda: graph_of((1, 2)).communities(method="leidn"), "Did you mean `leiden`"),
        (lambda: graph_of((1, 2)).betweenness(samples=0), "whole number"),
    ],
)
def test_errors(call, message):
    with pytest.raises(wb.GraphError, match=message):
        call()


def test_too_many_shortest_paths_are_refused():
    diamonds = [
        (3 * at + a, 3 * at + b) for at in range(1100) for a, b in ((0, 1), (0, 2), (1, 3), (2, 3))
    ]
    with pytest.raises(wb.LimitError):
        graph_of(*diamonds).betweenness()


def skewed(size):
    ends = (size * np.random.default_rng(0).random((2, 4 * size)) ** 2).astype(int)
    theirs = igraph.Graph(size, ends.T.tolist(), directed=True).simplify()
    edges = pd.DataFrame(theirs.get_edgelist(), columns=["source", "target"])
    edges["w"] = theirs.es["w"] = np.arange(len(edges)) % 7 + 1.0
    return wb.Graph(edges, weight="w", vertices=pa.table({"id": range(size)})), theirs


def by_vertex(result, name):
    return result.to_pandas().sort_values("vertex")[name].to_numpy()


@pytest.mark.parametrize("weights", [None, "w"])
def test_threads_and_tiles_give_igraphs_results(weights):
    (large, their_large), (small, their_small) = skewed(70_000), skewed(700)
    weighted = weights is not None
    with Job(threads=3).running():
        ranks = by_vertex(large.pagerank(weighted=weighted), "pagerank")
        clustering = by_vertex(large.triangles(), "clustering")
        between = by_vertex(small.betweenness(weighted=weighted, normalized=False), "betweenness")
        harmonic = by_vertex(small.closeness(weighted=weighted), "harmonic")
    assert np.abs(ranks - their_large.pagerank(weights=weights)).sum() < 1e-7
    assert np.allclose(
        clustering, their_large.as_undirected().transitivity_local_undirected(mode="zero")
    )
    assert np.allclose(between, their_small.betweenness(weights=weights))
    assert np.allclose(harmonic, their_small.harmonic_centrality(None, "in", None, weights, False))


def test_sampled_betweenness_is_near_the_exact():
    graph, _ = skewed(700)
    exact, rough = (by_vertex(graph.betweenness(samples=it), "betweenness") for it in (None, 200))
    assert np.corrcoef(exact, rough)[0, 1] > 0.97
    assert rough.sum() == pytest.approx(exact.sum(), rel=0.1)


@pytest.mark.parametrize("measure", ["betweenness", "closeness", "communities", "pagerank"])
@pytest.mark.parametrize("threads", [1, 2])
def test_long_work_can_be_stopped(measure, threads):
    ends = np.random.default_rng(0).integers(50_000, size=(2, 200_000))
    graph = wb.Graph(pa.table({"source": ends[0], "target": ends[1]}))
    job = Job(threads=threads, on_progress=lambda *_: job.cancel())
    with job.running(), pytest.raises(wb.Cancelled):
        getattr(graph, measure)()


def test_aql_traverses_a_graph():
    graph = graph_of((1, 2, 1), (2, 3, 1), (1, 3, 5))
    query = """
        FOR v IN OUTBOUND SHORTEST_PATH "vertices/1" TO "vertices/3" edges
            OPTIONS {weightAttribute: "length"}
            RETURN v.vertex
    """
    assert wb.aql(query, graph.tables()).to_list() == [1, 2, 3]


def test_a_file_whose_ids_look_like_numbers_in_only_one_column(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\n1,2\n2,A1\n")
    graph = wb.Graph(tmp_path / "edges.csv", vertices=[{"id": 2, "age": 5}])
    assert column(graph.distances("1"), "distance") == {"1": 0, "2": 1, "A1": 2}
    assert column(graph.vertices(), "age") == {"1": None, "2": 5, "A1": None}
    assert ids_of(graph_of((1, 2), vertices=[{"id": "2"}, {"id": "A1"}])) == ["1", "2", "A1"]


@pytest.mark.parametrize("other", [{"name": ["Oslo", "Rome"]}, {"id": [1, 2]}, {"x": ["OSL"] * 2}])
def test_the_key_is_the_column_that_holds_the_ids(other):
    airports = pd.DataFrame({**other, "code": ["OSL", "FCO"]})
    graph = graph_of(("OSL", "FCO"), vertices=airports)
    assert graph.attributes.column_names == list(other)
    assert ids_of(graph) == ["FCO", "OSL"]


@pytest.mark.parametrize("pairs", [[(1, 2), (2, 3)], np.array([[1, 2], [2, 3]])])
def test_edges_as_pairs(pairs):
    assert wb.Graph(pairs).edges().to_list() == graph_of((1, 2), (2, 3)).edges().to_list()
    with pytest.raises(wb.TableError, match=r"Row 2 .* not `\(source, target\)`"):
        wb.Graph([*pairs, (3, 4, 5)])
