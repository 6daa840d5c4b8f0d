"""Written queries (queries.txt), wrong ones (mistakes.txt), sources, caches and limits."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.aql.written import cases
from tests.support import assert_same
from workbench.engine.aql.traversal import paths


def stops_linked(*pairs):
    return [{"_from": tail and f"stops/{tail}", "_to": f"stops/{head}"} for tail, head in pairs]


ZONES = {"a": 1, "b": 1, "c": 2, "d": 2, "f": 3}
MINUTES = {"ab": 2, "ac": 9, "bc": 3, "cd": 1}
TABLES = {
    "stops": [{"_key": key, "_id": f"stops/{key}", "zone": zone} for key, zone in ZONES.items()],
    "links": [stops_linked(pair)[0] | {"mins": mins} for pair, mins in MINUTES.items()],
    "broken": stops_linked(("b", "gone"), ("gone", "c"), (None, "d"), "dd"),
    "nothing": [],
    "people": [{"_key": "x", "name": "X", "code": 1}, {"_key": "y", "name": "Y", "code": 2}],
    "items": [{"_key": "1", "price": 2.5, "code": "u"}],
    "bought": [{"_from": "people/x", "_to": "items/1", "n": 2}],
    "following": [{"_from": "people/x", "_to": "people/y", "since": 2020}],
    "members": [{"node": 1, "name": "one"}, {"node": 2, "name": "two"}],
    "ties": [{"source": 1, "target": 2, "debt": 0}, {"source": 2, "target": 3, "debt": -1}],
    "paid": [{"payer": "one", "payee": "two"}],
}
BINDS = {"one": 1, "@edges": "links"}
COMPLETE = pd.DataFrame(np.argwhere(np.eye(30) == 0), columns=["source", "target"])


@pytest.mark.parametrize(("query", "expected"), cases(__file__, "queries.txt"))
def test_query(workspace, query, expected):
    assert_same(workspace.aql(query, TABLES, BINDS).to_list(), json.loads(expected))


@pytest.mark.parametrize(("query", "words"), cases(__file__, "mistakes.txt"))
def test_mistake(query, words):
    with pytest.raises(wb.QueryError) as caught:
        wb.aql(query, TABLES, BINDS)
    assert words in f"{caught.value.message} {caught.value.hint}"
    assert "^" in str(caught.value)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"stops": None}, "`stops`, and there is no such table"),
        ({"stops": [{"name": "a"}]}, "no column `_key`"),
        ({"stops": [{"_key": "a"}, {"_key": "a"}]}, "several rows for the vertex 'stops/a'"),
        ({"links": [{"_from": "stops/a", "_to": "ships/1"}]}, "`ships`, and there is no such"),
        ({"links": [{"_from": "a", "_to": "b"}]}, "not `table/key`"),
        ({"links": [{"_from": 1, "_to": 2}]}, "a number, not an id"),
    ],
)
def test_bad_tables(changed, words):
    with pytest.raises(wb.QueryError, match=words):
        wb.aql('FOR v IN OUTBOUND "stops/a" links RETURN v', TABLES | changed)


def as_file(rows, folder):
    path = folder / f"{len(rows)}.parquet"
    pd.DataFrame(rows).to_parquet(path)
    return path


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows, _: pd.DataFrame(rows),
        lambda rows, _: pd.DataFrame(rows).astype("category"),
        lambda rows, _: pl.DataFrame(rows),
        lambda rows, _: pa.concat_tables(pa.Table.from_pylist([row]) for row in rows),
        as_file,
        lambda rows, folder: str(as_file(rows, folder)),
    ],
    ids=["pandas", "categories", "polars", "chunks", "path", "text"],
)
def test_any_source(convert, tmp_path):
    tables = {name: convert(TABLES[name], tmp_path) for name in ("stops", "links")}
    query = """
        FOR v, e IN OUTBOUND SHORTEST_PATH "stops/a" TO "stops/c" links
        OPTIONS { weightAttribute: "mins" } RETURN { id: v._id, to: e._to, mins: e.mins }"""
    assert [row["mins"] for row in wb.aql(query, tables).to_list()] == [None, 2, 3]


def test_edits_show():
    workspace = wb.Workspace()
    numbers = np.array([2, 3])
    tables = {
        "ties": pd.DataFrame({"source": [1, 2], "target": numbers}, copy=False),
        **{name: pd.DataFrame(TABLES[name]) for name in ("stops", "links")},
    }
    query = """RETURN { keys: (FOR v IN OUTBOUND 1 ties RETURN v._key),
                        zones: (FOR v IN OUTBOUND "stops/b" links RETURN v.zone) }"""
    assert workspace.aql(query, tables).to_list() == [{"keys": [2], "zones": [2]}]
    numbers[0] = 7
    tables["links"].loc[2, "_to"] = "stops/f"
    assert workspace.aql(query, tables).to_list() == [{"keys": [7], "zones": [3]}]
    tables["stops"]["_key"] = list("fbcda")
    assert workspace.aql(query, tables).to_list() == [{"keys": [7], "zones": [1]}]
    tables.clear()
    assert workspace.memory()["column_codes"] == 0


def test_the_result_cache_knows_the_vertex_tables():
    workspace = wb.Workspace()
    tables = {name: wb.aql(f"FOR r IN {name} RETURN r", TABLES) for name in ("stops", "links")}
    query = 'FOR v IN OUTBOUND "stops/b" links RETURN v.zone'
    assert workspace.aql(query, tables).to_list() == [2]
    assert workspace.aql(query, tables).profile.cached
    tables["stops"] = wb.aql("FOR r IN stops RETURN MERGE(r, { zone: 8 })", TABLES)
    assert workspace.aql(query, tables).to_list() == [8]


def test_explain_follows_no_path():
    profile = wb.Workspace().explain("FOR v IN 1..20 ANY 0 edges RETURN v", {"edges": COMPLETE})
    assert "the paths along edges" in profile.steps[0].description


def test_a_view_refuses_a_traversal(tmp_path):
    store = wb.Store(tmp_path)
    store.write("ties", TABLES["ties"])
    query = "FOR t IN ties FOR v IN OUTBOUND t.source ties COLLECT WITH COUNT INTO n RETURN n"
    with pytest.raises(wb.QueryError, match="view"):
        wb.Workspace().view("counts", query, {"ties": store.table("ties")})


@pytest.mark.parametrize(
    ("rest", "depths"),
    [
        ("LIMIT 3", [1, 2, 3]),
        ('OPTIONS { order: "bfs" } FILTER v._key == 7 LIMIT 2', [1, 2]),
        ("PRUNE v._key == 9 LET key = v._key FILTER key == 2 LIMIT 1", [3]),
        ("FILTER p.vertices[*]._key ALL < 2", [1, 2]),
    ],
)
def test_an_explosion_is_cut_short(rest, depths):
    query = f"FOR v, e, p IN 1..20 OUTBOUND 0 edges {rest} RETURN LENGTH(p.edges)"
    assert wb.aql(query, {"edges": COMPLETE}).to_list() == depths


@pytest.mark.parametrize(
    ("limit", "rest", "words"),
    [
        ("MOST_PATHS", "", "10 paths"),
        ("MOST_STEPS_READ", "PRUNE SUM(p.vertices[*]._key) < 0", "10 steps"),
        ("MOST_ROUNDS", "FILTER v._key < 0 LIMIT 1", "10 rounds"),
    ],
)
def test_limits(monkeypatch, limit, rest, words):
    monkeypatch.setattr(paths, limit, 10)
    with pytest.raises(wb.LimitError, match=words):
        wb.aql(f"FOR v, e, p IN 1..20 OUTBOUND 0 edges {rest} RETURN 1", {"edges": COMPLETE})


def test_long_paths():
    chain = {"chain": pd.DataFrame({"source": range(100_000), "target": range(1, 100_001)})}
    loop = "FOR v, e, p IN 1..999999 ANY 50000 chain"
    assert wb.aql(f"RETURN MAX({loop} RETURN LENGTH(p.edges))", chain).to_list() == [50_000]
    with pytest.raises(wb.LimitError, match="memory"):
        wb.Workspace(memory_limit="1GB").aql(f"{loop} RETURN p", chain)


@pytest.mark.parametrize(
    ("loop", "stage"),
    [
        ("FOR v IN 1..999999 ANY s chain", "Following paths"),
        ("FOR v IN ANY SHORTEST_PATH s TO -1 chain", "Finding shortest paths"),
    ],
)
def test_it_can_be_interrupted(loop, stage):
    def interrupt(now, fraction):
        if now.startswith(stage):
            raise KeyboardInterrupt

    chain = pd.DataFrame({"source": range(-1, 99_999), "target": range(100_000)})
    with pytest.raises(KeyboardInterrupt):
        wb.aql(f"FOR s IN 0..99999 {loop} RETURN 1", {"chain": chain}, on_progress=interrupt)


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[4] / "docs" / "traversals.md").read_text(encoding="utf-8")
    tables = {
        "stops": [{"_key": "harbour", "zone": 1}, {"_key": "park", "zone": 2}],
        "links": [{"_from": "stops/harbour", "_to": "stops/park", "minutes": 4}],
        "airports": [{"code": "BGR", "city": "Bangor"}, {"code": "LAX", "city": "Los Angeles"}],
        "flights": [{"origin": "BGR", "dest": "LAX", "miles": 2700}],
    }
    queries = re.findall(r"```aql\n(.*?)```", page, flags=re.DOTALL)
    assert [wb.aql(query, tables).to_list()[-1] for query in queries] == [
        {"route": ["harbour", "park"], "minutes": 4},
        {"city": "Los Angeles", "miles": 2700},
    ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FOR s IN people FOR v IN OUTBOUND s following RETURN [s.name, v.name]", [["X", "Y"]]),
        ("FOR s IN people RETURN LENGTH(FOR v IN INBOUND s following RETURN 1)", [0, 1]),
        (
            "FOR a IN people FOR b IN people FILTER a.code < b.code"
            " FOR v IN ANY SHORTEST_PATH b TO a following RETURN v.name",
            ["Y", "X"],
        ),
        (
            'FOR v IN OUTBOUND "people/x" following RETURN { v, id: v._id }',
            [{"v": TABLES["people"][1], "id": "people/y"}],
        ),
        (
            'FOR v IN OUTBOUND "people/x" following FOR w IN INBOUND v following RETURN [v, w]',
            [TABLES["people"][::-1]],
        ),
    ],
)
def test_a_row_needs_no_column_of_ids(query, expected):
    assert wb.aql(query, TABLES).to_list() == expected


@pytest.mark.parametrize(
    ("columns", "start", "expected"),
    [
        ({"Source": [1, 2], "Target": [2, 3]}, 1, [2, 3]),
        ({"dest": ["b"], "origin": ["a"]}, "a", ["b"]),
        ({"source": [1, 2, 3], "target": [2, 3, None]}, 1, [2, 3]),
        ({"source": [1, 2], "target": ["2", "A1"]}, "1", ["2", "A1"]),
        ({"_from": [], "_to": []}, "stops/a", []),
    ],
)
def test_edges_as_readers_give_them(columns, start, expected):
    tables = {"edges": pd.DataFrame(columns), "stops": TABLES["stops"]}
    found = wb.aql("FOR v IN 1..3 OUTBOUND @start edges RETURN v._key", tables, {"start": start})
    assert repr(found.to_list()) == repr(expected)
