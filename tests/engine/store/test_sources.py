"""Stored tables in queries, cubes, logs, forecasts and streams."""

import datetime as dt
import random

import pyarrow as pa
import pytest

import workbench as wb


def test_filters_give_what_they_give_in_memory(store):
    draw = random.Random(0)
    values = {
        "part": ["a", "b", "é", None],
        "day": [dt.date(2026, 1, 1), dt.date(2026, 1, 2), None],
        "n": [0, 1, 2**64 - 1, None],
        "f": [-0.0, 0.0, 1.5, float("nan"), None],
        "text": ["", "a", "z" * 100, "é", None],
        "at": [dt.datetime(2026, 1, 1, microsecond=n) for n in (1, 999, 1001)] + [None],
        "flag": [True, False, None],
    }
    types = pa.table({name: each[:1] for name, each in values.items()}).schema
    types = types.set(2, pa.field("n", pa.uint64())).append(pa.field("id", pa.int64()))
    for batch in range(3):
        rows = [
            {name: draw.choice(each) for name, each in values.items()} | {"id": batch * 100 + n}
            for n in range(15)
        ]
        store.write("t", pa.Table.from_pylist(rows, types), partition_by=["part", "day"])
    whole = store.read("t").to_arrow()
    for name, each in values.items():
        for test in (
            "== @v",
            "!= @v",
            "< @v",
            ">= @v",
            "IN [@v]",
            "NOT IN [@v]",
            "== null",
            "!= null",
        ):
            query, bind = f"FOR r IN t FILTER r.{name} {test} RETURN r.id", {"v": each[1]}
            expected = wb.aql(query, {"t": whole}, bind).to_list()
            assert wb.aql(query, {"t": store.table("t")}, bind).to_list() == expected, query


def test_other_partitions_are_not_read(store):
    store.write("t", [{"p": p, "n": n} for n, p in enumerate("abca")], partition_by="p")
    assert [(row["p"], row["rows"]) for row in store.partitions("t").to_list()] == [
        ("a", 2),
        ("b", 1),
        ("c", 1),
    ]
    next((store.folder / "t" / "p=b").iterdir()).write_bytes(b"")
    tables = {"t": store.table("t")}
    for test in ('== "a"', 'IN ["a", "c"]', '!= "b"'):
        assert 3 in wb.aql(f"FOR r IN t FILTER r.p {test} RETURN r.n", tables).to_list()
    assert wb.aql("FOR r IN t COLLECT WITH COUNT INTO n RETURN n", tables).to_list() == [4]
    with pytest.raises(wb.StoreError):
        wb.aql("FOR r IN t RETURN r.n", tables)


def test_a_query_sees_each_write(store):
    store.write("t", [{"n": 1}])
    tables = {"t": store.table("t"), "first": store.table("t", version=0)}
    query = "RETURN [SUM(FOR r IN t RETURN r.n), SUM(FOR r IN first RETURN r.n)]"
    assert wb.aql(query, tables).to_list() == [[1, 1]]
    wb.Store(store.folder).write("t", [{"n": 2}])
    assert wb.aql(query, tables).to_list() == [[3, 1]]
    assert wb.aql("FOR r IN t LIMIT 1, 1 RETURN r", {"t": store.table("t")}).to_list() == [{"n": 2}]


def test_cubes_logs_and_forecasts(store):
    events = wb.datasets.order_events(50)
    store.write("events", events)
    variants = wb.EventLog(store.table("events")).variants()
    assert variants.to_list() == wb.EventLog(events).variants().to_list()

    days = [{"day": dt.date(2026, 1, 1 + n), "shop": "ab"[n % 2], "n": n} for n in range(28)]
    store.write("days", days)
    stored, plain = (
        wb.forecast(source, 2, time="day", value="n", model="naive").to_pandas()
        for source in (store.table("days"), days)
    )
    assert stored.equals(plain)
    stored, plain = (
        wb.Cube(source, dimensions=["shop"], measures={"n": "SUM(n)"})
        .pivot(rows="shop")
        .to_pandas()
        for source in (store.table("days"), days)
    )
    assert stored.equals(plain)


def test_a_stream_follows_the_changes(store):
    store.write("t", [{"id": 1, "price": 10}, {"id": 2, "price": 20}], key="id")
    stream = wb.Stream("prices", send=False)
    rule = stream.rule("SELECT id, change, price, price_before WATERMARK 60s")
    attachment = stream.attach(store.follow("t", since=0))
    try:
        store.write("t", [{"id": 1, "price": 5}, {"id": 3, "price": 1}], mode="upsert")
        attachment.catch_up(20)
        attachment.stop()
        store.delete("t", [{"id": 2}])
        stream.attach(store.follow("t", since=0)).catch_up(20)
    finally:
        stream.flush()
    names = ["id", "change", "price", "price_before"]
    assert [tuple(row[name] for name in names) for row in rule.results().to_list()] == [
        (1, "MODIFIED", 5, 10),
        (3, "ADDED", 1, None),
        (2, "DELETED", 20, 20),
    ]
    replayed = wb.epl("SELECT id WHERE price < price_before", {"t": store.changes("t")})
    assert [row["id"] for row in replayed.to_list()] == [1]
    assert store.changes("t", 2).names == store.changes("t").names


def test_following_goes_on_from_a_checkpoint_file(store, tmp_path):
    def heard():
        ids = []
        with wb.Stream("prices", checkpoint=tmp_path / "prices.checkpoint") as stream:
            rule = stream.rule("SELECT id, change WATERMARK 0s")
            rule.subscribe(lambda row: ids.append((row["id"], row["change"])))
            assert stream.attach(wb.Store(store.folder).follow("t")).catch_up(20)
        return ids

    store.write("t", [{"id": 1, "price": 10}, {"id": 2, "price": 20}], key="id")
    assert heard() == [(1, "ADDED"), (2, "ADDED")]
    assert heard() == []
    store.write("t", [{"id": 1, "price": 5}], mode="upsert")
    store.compact("t")
    store.delete("t", [{"id": 2}])
    assert heard() == [(1, "MODIFIED"), (2, "DELETED")]
    store.drop("t")
    store.write("t", [{"id": 9, "price": 1}], key="id")
    assert heard() == [(9, "ADDED")]
