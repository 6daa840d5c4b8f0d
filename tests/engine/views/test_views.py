import datetime
import decimal
import random
import shutil

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.views import of_streams, of_tables

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "shop": pa.string(),
        "size": pa.int32(),
        "units": pa.int64(),
        "price": pa.float64(),
        "cost": pa.decimal128(10, 2),
        "day": pa.date32(),
        "note": pa.string(),
        "tags": pa.list_(pa.string()),
    }
)
ALL_TEN = """n = COUNT(), total = SUM(s.price), mean = AVG(s.price), low = MIN(s.price),
  high = MAX(s.units), spread = STDDEV(s.price), variance = VARIANCE(s.units),
  middle = MEDIAN(s.price), most = PERCENTILE(s.units, 90), kinds = COUNT_DISTINCT(s.note)"""
THEIR_NAMES = "n, total, mean, low, high, spread, variance, middle, most, kinds"
QUERIES = {
    "ten": f"COLLECT shop = s.shop AGGREGATE {ALL_TEN} RETURN {{ shop, {THEIR_NAMES} }}",
    "no keys": f"FILTER s.units > 7 COLLECT AGGREGATE {ALL_TEN} RETURN {{ {THEIR_NAMES} }}",
    "cube": f"""COLLECT CUBE(shop = s.shop, size = s.size) AGGREGATE {ALL_TEN}
        RETURN {{ shop, size, GROUPING_ID(), {THEIR_NAMES} }}""",
    "types": """COLLECT month = DATE_MONTH(s.day), big = s.units > 3 AGGREGATE
        first = MIN(s.day), a = MIN(s.note), z = MAX(s.note), cost = SUM(s.cost),
        mean = AVG(s.cost), dear = MAX(s.cost), units = SUM(s.units), known = COUNT(s.price),
        days = COUNT_DISTINCT(s.day),
        rank = PERCENTILE(s.units, 30, "rank"), r = CORR(s.units, s.price), tags = MAX(s.tags),
        population = STDDEV_POPULATION(s.price)
        RETURN { month, big, first, a, z, cost, mean, dear, units, known, days, rank, r, tags,
          population }""",
    "afterwards": """LET revenue = s.units * s.price FILTER s.shop != @left_out
        COLLECT size = s.size AGGREGATE revenue_ = SUM(revenue) / COUNT()
        FILTER size != 2 SORT size DESC LIMIT 3 RETURN [size, revenue_]""",
    "unnest": "FOR tag IN s.tags COLLECT t = tag WITH COUNT INTO n RETURN { t, n }",
    "list keys": "COLLECT tags = s.tags, cost = s.cost INTO g RETURN { tags, cost, n: LENGTH(g) }",
    "only keys": "COLLECT price = s.price RETURN price",
    "only a count": "COLLECT WITH COUNT INTO n RETURN n",
}
BIND = {"left_out": "b"}


@pytest.fixture
def store(tmp_path):
    return wb.Store(tmp_path / "store")


@pytest.fixture
def workspace():
    return wb.Workspace()


def random_rows(rng, ids):
    def perhaps(value):
        return None if rng.random() < 0.15 else value

    rows = [
        {
            "id": id,
            "shop": perhaps(rng.choice(["a", "b", "", "a shop with a very long name"])),
            "size": perhaps(rng.randrange(5)),
            "units": perhaps(rng.randint(-2, 9)),
            "price": perhaps(rng.choice([0.0, -1.5, rng.uniform(-100, 100), float("nan")])),
            "cost": perhaps(decimal.Decimal(rng.randint(-500, 500)) / 100),
            "day": perhaps(datetime.date(2026, rng.randint(1, 3), rng.randint(1, 4))),
            "note": perhaps(rng.choice("xyzé") * rng.choice([1, 2, 20])),
            "tags": perhaps(rng.sample(["p", "q", "r"], rng.randrange(3))),
        }
        for id in ids
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def assert_same(found, expected):
    assert found.to_arrow().schema == expected.to_arrow().schema
    assert approximately(found.to_list()) == expected.to_list()


def approximately(value):
    if isinstance(value, dict):
        return {name: approximately(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(approximately, value))
    return pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value


def afresh(query, rows):
    return wb.Workspace(executor="duckdb").aql(query, {"sales": rows}, BIND)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_a_view_equals_its_query(store, workspace, seed):
    rng = random.Random(seed)
    store.write("sales", random_rows(rng, range(40)), key="id")
    queries = [f"FOR s IN sales {query}" for query in QUERIES.values()]
    tables = {"sales": store.table("sales")}
    views = [workspace.view(f"v{at}", query, tables, BIND) for at, query in enumerate(queries)]
    for _ in range(12):
        ids = rng.sample(range(80), rng.randint(1, 30))
        match rng.choice(["upsert", "upsert", "delete", "delete", "replace", "empty", "compact"]):
            case "upsert":
                store.write("sales", random_rows(rng, ids), mode="upsert")
            case "delete":
                store.delete("sales", pa.table({"id": ids}))
            case "replace":
                store.write("sales", random_rows(rng, ids), mode="replace", key="id")
            case "empty":
                store.delete("sales", pa.table({"id": range(80)}))
            case "compact":
                store.compact("sales")
        rows = store.read("sales")
        for query, view in zip(queries, views, strict=True):
            if rng.random() < 0.7:  # or it catches up with several versions later
                assert_same(view, afresh(query, rows))


def test_select_equals_duckdb(store, workspace):
    rng = random.Random(1)
    select = """SELECT shop, size, COUNT(*) AS n, SUM(units) AS total, AVG(units) AS mean,
        MIN(note) AS note_, MAX(day) AS day_, STDDEV(units) AS spread, VARIANCE(units) AS variance,
        MEDIAN(units) AS middle, COUNT(DISTINCT note) AS notes
        FROM sales WHERE NOT (shop = 'b') GROUP BY shop, size HAVING COUNT(*) < 5"""
    store.write("sales", random_rows(rng, range(40)), key="id")
    ours = select.replace("COUNT(DISTINCT note)", "DISTINCT_COUNT(note)")
    view = workspace.view("totals", f"-- by shop\n{ours}", {"sales": store.table("sales")})
    for _ in range(4):
        store.write("sales", random_rows(rng, rng.sample(range(50), 9)), mode="upsert")
        store.delete("sales", pa.table({"id": rng.sample(range(50), 9)}))
        oracle = duckdb.from_arrow(store.read("sales").to_arrow())
        expected = oracle.query("sales", f"{select} ORDER BY shop, size NULLS FIRST").fetchall()
        assert approximately([list(row.values()) for row in view.to_list()]) == [
            list(row) for row in expected
        ]


def test_a_million_deletes_leave_no_drift(store, workspace, monkeypatch):
    kept = [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.6]
    noise = np.random.default_rng(0).normal(0, 1e15, 1_000_000)
    store.write("points", pa.table({"id": np.arange(1_000_003), "x": np.r_[kept, noise]}), key="id")
    query = "FOR p IN points COLLECT AGGREGATE v = VARIANCE(p.x), s = SUM(p.x) RETURN [v, s]"
    view = workspace.view("spread", query, {"points": store.table("points")})
    monkeypatch.delattr(of_tables.TableFollower, "_start")  # it must not start again
    for ids in np.array_split(np.arange(3, 1_000_003), 4):
        store.delete("points", pa.table({"id": ids}))
        found = view.to_list()
    exact = np.var(np.array(kept) - 1e9, ddof=1)
    assert found == [[pytest.approx(exact, rel=1e-14), pytest.approx(sum(kept), rel=1e-15)]]


def test_infinities_come_and_go(store, workspace):
    store.write("t", [{"id": 0, "x": 1.0}, {"id": 3, "x": 2.0}], key="id")
    query = "FOR r IN t COLLECT AGGREGATE s = SUM(r.x), v = VARIANCE(r.x) RETURN [s, v]"
    view = workspace.view("v", query, {"t": store.table("t")})
    store.write("t", [{"id": 1, "x": np.inf}])
    assert view.to_list() == [[np.inf, None]]
    store.write("t", [{"id": 2, "x": -np.inf}])
    assert view.to_list() == [[None, None]]
    store.delete("t", [{"id": 1}, {"id": 2}])
    assert view.to_list() == [[3, 0.5]]


BY_SHOP = "FOR s IN sales COLLECT shop = s.shop AGGREGATE n = SUM(s.units) RETURN { shop, n }"


def test_a_view_is_a_table_by_name_and_no_cache_serves_it_stale(store, workspace):
    store.write("sales", [{"shop": "a", "units": 1}])
    first = workspace.view("totals", BY_SHOP, {"sales": store.table("sales")})
    query = "FOR t IN totals RETURN t.n"
    assert workspace.aql(query).to_list() == [1]
    wb.Store(store.folder).write("sales", [{"shop": "a", "units": 2, "new": "column"}])
    assert workspace.aql(query).to_list() == [3]
    workspace.view("totals", BY_SHOP.replace("SUM", "MAX"), {"sales": store.table("sales")})
    assert workspace.aql(query).to_list() == [2]
    with pytest.raises(wb.WorkbenchError, match="another has taken its name"):
        first.to_list()


def test_a_table_that_is_made_again_starts_the_view_again(store, workspace):
    store.write("sales", [{"shop": "a", "units": 1}])
    view = workspace.view("totals", BY_SHOP, {"sales": store.table("sales")})
    shutil.rmtree(store.folder / "sales")
    for units in (5, 6):
        store.write("sales", [{"shop": "b", "units": units}])
    assert view.to_list() == [{"shop": "b", "n": 11}]


def test_a_row_that_fails_is_named_and_can_be_deleted(store, workspace):
    store.write("sales", [{"id": 1, "shop": "a", "units": 1}], key="id")
    query = BY_SHOP.replace("s.units", "s.units * 4")
    view = workspace.view("totals", query, {"sales": store.table("sales")})
    store.write("sales", [{"id": 2, "shop": "a", "units": 2**62}])
    with pytest.raises(wb.QueryError, match="In the view `totals`"):
        workspace.aql("FOR t IN totals RETURN t")
    store.delete("sales", [{"id": 2}])
    assert view.to_list() == [{"shop": "a", "n": 4}]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FOR s IN sales RETURN s", "needs a COLLECT"),
        ("FOR s IN sales LIMIT 3 COLLECT a = s.shop RETURN a", "can only filter"),
        ("FOR s IN sales FOR t IN sales COLLECT a = s.shop RETURN a", "can only filter"),
        ("FOR s IN sales FOR o IN other COLLECT a = s.shop RETURN a", "miss changes to `other`"),
        ("FOR s IN sales COLLECT a = s.shop INTO g RETURN g", "cannot keep a list"),
        ("FOR s IN sales COLLECT a = s.shop RETURN RAND()", "another value each time"),
        ("FOR s IN sales COLLECT a = s.shp RETURN a", r"no column named `shp` \(line 1"),
        (
            "LET n = LENGTH(FOR t IN sales RETURN 1) FOR s IN sales COLLECT a = s.shop RETURN n",
            "only once",
        ),
        ("FOR s IN other COLLECT a = s.shop RETURN a", "does not say when it changes"),
        ("FOR s IN sails COLLECT a = s.shop RETURN a", "Did you mean `sales`"),
        ("RETURN 1", "does not name the table"),
        ("SELECT shop, units FROM sales GROUP BY shop", "`units` is neither in GROUP BY"),
        ("SELECT LAST(units) FROM sales", r"cannot keep `LAST\(units\)`"),
        ("SELECT COUNT(*) FROM sales WINDOW TUMBLING(1m)", "covers all rows"),
        ("SELECT SUM(unit) FROM sales", "Did you mean `units`"),
    ],
)
def test_what_a_view_cannot_keep_is_refused(store, workspace, query, message):
    store.write("sales", [{"shop": "a", "units": 1}])
    tables = {"sales": store.table("sales"), "other": [{"shop": "a"}]}
    with pytest.raises(wb.QueryError, match=message):
        workspace.view("totals", query, tables)
    assert "totals" not in workspace.tables


def events_of(table):
    return table.append_column("timestamp", table["id"].cast(pa.timestamp("us")))


def test_a_view_of_a_stream_equals_its_query(workspace, monkeypatch):
    monkeypatch.setattr(of_streams, "GATHERED_EVENTS", 25)
    rng = random.Random(0)
    stream = wb.Stream(columns=SCHEMA)
    queries = [f"FOR s IN sales {query}" for query in QUERIES.values()]
    views = [workspace.view(f"v{at}", it, {"sales": stream}, BIND) for at, it in enumerate(queries)]
    batches = [random_rows(rng, rng.sample(range(99), size)) for size in (0, 1, 30, 4, 60)]
    for count, batch in enumerate(batches, 1):
        stream.push(events_of(batch))
        for query, view in zip(queries, views, strict=True):
            assert (
                approximately(view.to_list())
                == afresh(query, pa.concat_tables(batches[:count])).to_list()
            )


@pytest.mark.parametrize(
    "query", [BY_SHOP, "SELECT shop, SUM(units) AS n FROM sales GROUP BY shop"], ids=["aql", "sql"]
)
def test_the_fields_of_a_stream_may_come_late_and_widen(workspace, query):
    stream = wb.Stream()
    view = workspace.view("totals", query, {"sales": stream})
    assert view.to_list() == []
    stream.push({"timestamp": "2026-01-02", "units": 1})
    with pytest.raises(wb.QueryError, match="`shop`"):
        view.to_list()
    stream.push({"timestamp": "2026-01-01", "shop": "a", "units": 2})
    assert view.to_list() == [{"shop": None, "n": 1}, {"shop": "a", "n": 2}]
    stream.push({"timestamp": "2026-01-03", "shop": "a", "units": 0.5})
    assert view.to_list() == [{"shop": None, "n": 1}, {"shop": "a", "n": 2.5}]


def test_a_late_change_of_type_stops_the_view_and_not_the_stream(workspace, monkeypatch):
    monkeypatch.setattr(of_streams, "KEPT_EVENTS", 2)
    stream = wb.Stream()
    view, rule = workspace.view("totals", BY_SHOP, {"sales": stream}), stream.rule("SELECT units")
    stream.push([{"timestamp": "2026-01-01", "shop": "a", "units": 1}] * 3)
    assert view.to_list() == [{"shop": "a", "n": 3}]
    stream.push({"timestamp": "2026-01-01", "shop": "a", "units": 0.5})
    for _ in range(2):
        with pytest.raises(wb.StreamError, match="changed its type"):
            view.to_list()
    assert len(rule.results()) == 4


def test_a_stream_that_restarts_cannot_have_a_view(workspace, tmp_path):
    stream = wb.Stream(checkpoint=tmp_path / "state")
    with stream, pytest.raises(wb.StreamError, match="checkpoint does not hold views"):
        workspace.view("totals", BY_SHOP, {"sales": stream})


@pytest.mark.parametrize(
    "collect",
    [
        "k = s.x WITH COUNT INTO a",
        "ROLLUP(k = s.x) AGGREGATE a = COUNT()",
        *(f"k = s.id AGGREGATE a = {name}(s.x)" for name in ("MAX", "COUNT_DISTINCT", "MEDIAN")),
    ],
)
def test_a_column_that_has_only_had_nulls(store, workspace, collect):
    store.write("t", [{"id": 1, "x": None}], key="id")
    query, tables = f"FOR s IN t COLLECT {collect} RETURN {{ k, a }}", {"t": store.table("t")}
    view = workspace.view("v", query, tables)
    for x in (None, 5):
        store.write("t", [{"id": 2, "x": x}], mode="upsert")
        assert view.to_list() == wb.aql(query, tables).to_list()


def test_rows_read_from_a_store_cannot_be_followed(store, workspace):
    store.write("sales", [{"shop": "a"}])
    query = "FOR s IN sales COLLECT a = s.shop RETURN a"
    with pytest.raises(wb.QueryError, match="does not say when it changes"):
        workspace.view("totals", query, {"sales": store.read("sales")})
