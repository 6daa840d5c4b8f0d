"""What the conformance cases leave out: mistakes, types, bound values and chains of rules."""

import datetime
import decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import workbench as wb
from tests.engine.streams.random_rules import at

MISTAKES = Path(__file__).with_name("mistakes.txt").read_text().splitlines()


def events_of(**columns):
    count = len(next(iter(columns.values())))
    return pa.table(
        {"timestamp": [at(second) for second in range(count)], "type": ["A"] * count} | columns
    )


def column(rule, events, name="x", **options):
    return wb.epl(rule, {"events": events}, **options).to_arrow()[name].to_pylist()


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_at_its_place(line):
    rule, words, place = line.split(" | ")
    with pytest.raises(wb.QueryError) as caught:
        wb.epl(rule, {"events": events_of(v=[1], s=["a"])})
    assert words in str(caught.value)
    assert f"{caught.value.line}:{caught.value.column}" == place


@pytest.mark.parametrize(
    "expression",
    [
        "a > b",
        "NOT (a = b OR p)",
        "(a < 2) AND NOT p",
        "(a = b) IS NULL",
        "(a > 0) = p",
        "a IN (1, b)",
        "a NOT IN (1, NULL)",
        "a NOT BETWEEN b AND 2",
        "s NOT LIKE '_b%'",
        "s LIKE t",
        "s < t OR s <> 'ab'",
        "COALESCE(s, t, 'none')",
        "UPPER(s) = 'AB'",
        "a % NULLIF_B",
        "f % 2",
        "-a * f / 2",
        "CASE WHEN a > 0 THEN s WHEN p THEN 'p' END",
    ],
)
def test_expressions_follow_sql(expression):
    values = {
        "a": [None, -3, 1, 2],
        "b": [None, 0, 2],
        "p": [None, True, False],
        "f": [None, -3.5],
        "s": [None, "ab", "b"],
        "t": [None, "a%"],
    }
    grid = pd.MultiIndex.from_product(values.values())
    places = dict(
        zip(
            values, np.indices([len(v) for v in values.values()]).reshape(6, len(grid)), strict=True
        )
    )
    events = events_of(**{name: pa.array(values[name]).take(places[name]) for name in values})
    sql = expression.replace("NULLIF_B", "nullif(b, 0)")
    expected = [
        row[0] for row in duckdb.sql(f"SELECT {sql} FROM events ORDER BY timestamp").fetchall()
    ]
    assert column(f"SELECT {expression.replace('NULLIF_B', 'b')} AS x", events) == expected


def test_any_word_can_name_a_field():
    events = events_of(
        **{"from": [1], "name": ["n"], "count": [2], "unit price": [3], "window": [4]}
    )
    rule = "SELECT from + count + \"unit price\" + window AS x WHERE name = 'n' -- all of them"
    assert column(rule, events) == [10]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([3, 1, None, 3], pa.int8()),
        pa.array([2**63 + 3, 1, None, 2**63 + 3], pa.uint64()),
        pa.array([2.5, -1.5, float("nan"), 2.5], pa.float32()),
        pa.array([decimal.Decimal(x) if x else None for x in ("2.50", "1.10", "", "2.50")]),
        pa.array([datetime.date(2026, 1, day) if day else None for day in (3, 1, 0, 3)]),
        pa.array([3, 1, None, 3], pa.duration("ns")),
        pa.array([True, False, None, True]),
        pa.array(["b", "a", None, "b"]).dictionary_encode(),
        pa.array(["b", "a", None, "b"], pa.string_view()),
    ],
    ids=lambda values: str(values.type),
)
@pytest.mark.parametrize("live", [False, True])
def test_values_of_any_type_are_keys_and_are_aggregated(values, live):
    def rows(rule):
        if not live:
            return wb.epl(rule, {"events": events_of(v=values)}).to_list()
        stream = wb.Stream()
        defined = stream.rule(rule)
        stream.push(events_of(v=values))
        stream.flush()
        return defined.results().to_list()

    high, low = values[:2].to_pylist()
    (row,) = rows(
        "SELECT MIN(v), MAX(v), LAST(v), COUNT(DISTINCT v), TOPN(v), COLLECT(v) WINDOW COUNT(4)"
    )
    assert list(row.values())[2:] == [low, high, high, 2, [high, high, low], [high, low, high]]
    groups = rows("SELECT COUNT(*) WINDOW TUMBLING(1m) GROUP BY v")
    assert [(row["v"], row["count"]) for row in groups] == [(high, 2), (low, 1), (None, 1)]
    assert [row["count"] for row in rows("SELECT COUNT(*) PATTERN SEQ(a: A, A WHERE v < a.v)")] == [
        2
    ]


def test_nested_values_are_carried_and_read():
    events = events_of(tags=[["a"], ["b", "c"]], where=[{"city": "Oslo"}, None])
    (row,) = wb.epl(
        "SELECT a.where.city, b.tags PATTERN SEQ(a: A, b: A)", {"events": events}
    ).to_list()
    assert (row["a_where_city"], row["b_tags"]) == ("Oslo", ["b", "c"])


def test_text_is_compared_across_steps():
    events = events_of(s=["é_%", "x", "éab", "éa"])
    rule = "SELECT b.s AS x PATTERN SEQ(a: A, b: A WHERE {})"
    assert column(rule.format("s LIKE a.s"), events) == ["éab"]
    assert column(rule.format("UPPER(COALESCE(a.s, s)) = 'X'"), events) == ["éab"]


def test_any_literal_may_be_bound():
    events = events_of(v=[1, 2, 3, 4, 5], s=list("abcde"))
    bind = {
        "names": ["a", "b", "d", "e"],
        "size": "3s",
        "kind": "A",
        "n": 2,
        "gap": pd.Timedelta("1h"),
    }
    assert column(
        "SELECT SUM(v) AS x WHERE s IN (@names) WINDOW TUMBLING(@size)", events, bind=bind
    ) == [3, 9]
    assert column("SELECT SUM(v) AS x PATTERN SEQ(@kind{@n}) WITHIN @gap", events, bind=bind) == [
        3,
        7,
    ]
    assert column("SELECT v AS x WHERE v NOT IN @ids", events, bind={"ids": range(2, 200)}) == [1]


def test_one_rule_feeds_another_and_short_windows_fall_into_long_ones():
    rules = """NAME short SELECT SUM(v) AS total WINDOW TUMBLING(2s);
        SELECT COLLECT(total) AS x FROM short WINDOW TUMBLING(4s)"""
    assert column(rules, events_of(v=[1, 2, 3, 4, 5])) == [[3, 7], [5]]


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime(["2026-03-02 10:00:01", "2026-03-02 10:00:00"]).as_unit("s"),
        pd.to_datetime(["2026-03-02 11:00:01", "2026-03-02 11:00:00"])
        .as_unit("ns")
        .tz_localize("CET"),
        ["2026-03-02T12:00:01+02:00", "2026-03-02T10:00:00Z"],
        [1772445601000, 1772445600000],
    ],
    ids=["seconds", "zoned", "text", "numbers"],
)
@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, lambda data: pl.from_pandas(pd.DataFrame(data))],
    ids=["pandas", "polars"],
)
def test_times_of_any_spelling_come_out_in_utc(times, frame):
    start = datetime.datetime(2026, 3, 2, 10, tzinfo=datetime.UTC)
    rows = wb.epl(
        "SELECT v", {"t": frame({"at": times, "v": [2, 1]})}, time="at", unit="ms"
    ).to_list()
    assert rows == [{"at": start, "v": 1}, {"at": start + datetime.timedelta(seconds=1), "v": 2}]


def test_nanoseconds_count():
    events = pa.table({"timestamp": pa.array([0, 999_999, 1_000_000], pa.timestamp("ns"))})
    assert column("SELECT COUNT(*) AS x WINDOW SLIDING(1ms)", events) == [1, 2, 2]


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([{"when": at(0)}], "no field `timestamp`"),
        ([{"timestamp": at(0)}, {"timestamp": None}], "is empty in row 2"),
        ([{"timestamp": "2026-03-02"}, {"timestamp": "soon"}], r"no time in row 2 \(`soon`\)"),
        ([{"timestamp": 5}], "unit="),
    ],
    ids=["column", "empty", "text", "number"],
)
def test_a_replay_names_the_rows_without_a_time(events, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.epl("SELECT *", {"events": events})


def test_an_empty_table_gives_the_columns():
    result = wb.epl(
        "SELECT AVG(v) WINDOW SESSION(1m) GROUP BY type", {"events": events_of(v=[1])[:0]}
    )
    assert (len(result), result.names) == (0, ["window_start", "window_end", "type", "avg_v"])


def test_a_result_does_not_change_with_its_frame():
    frame = pd.DataFrame({"timestamp": pd.date_range("2026", periods=3), "v": [1, 2, 3]})
    result = wb.epl("SELECT *", {"events": frame})
    frame["v"].array[0] = 9
    assert result.to_list()[0]["v"] == 1


def test_a_sum_that_overflows_is_an_error():
    with pytest.raises(wb.WorkbenchError, match="too large"):
        column("SELECT SUM(v) AS x", events_of(v=[2**62, 2**62]))


def test_a_sliding_sum_forgets_huge_values():
    values = [1e300, float("inf"), 0.1, 0.2, 0.3]
    assert column("SELECT SUM(v) AS x WINDOW SLIDING(2s)", events_of(v=values))[-2:] == [
        0.1 + 0.2,
        0.5,
    ]


def test_state_and_results_have_limits():
    workspace, count = wb.Workspace(memory_limit="64MiB"), 400_000
    events = pa.table(
        {"timestamp": np.arange(count).astype("datetime64[s]"), "type": pa.repeat("A", count)}
    )
    with pytest.raises(wb.LimitError, match="attempts need over"):
        workspace.epl("PATTERN SEQ(A, B)", {"events": events})
    with pytest.raises(wb.LimitError, match="result needs more memory"):
        workspace.epl("SELECT * WINDOW HOPPING(1000s, 1ms)", {"events": events})


def test_a_long_replay_can_be_stopped():
    events = pa.table(
        {"timestamp": np.arange(100_000).astype("datetime64[s]"), "type": pa.repeat("A", 100_000)}
    )
    with pytest.raises(wb.TimedOut):
        wb.epl("PATTERN SEQ(A+, B)", {"events": events}, timeout=0.05)


def test_history_only_records_what_would_leave_the_machine():
    rule = "SELECT v ACTION alert('ops', 'v is ${v}'), webhook(@url)"
    result = wb.epl(
        rule, {"events": events_of(v=[1, 2])}, bind={"url": "http://127.0.0.1:9/secret"}
    )
    assert [row["message"] for row in result.alerts().to_list()] == ["v is 1", "v is 2"]
    assert len(result.unsent()) == 2
    assert "only recorded" in repr(result)
    assert "secret" not in str(result.unsent().to_list())


def test_real_windows_equal_duckdbs():
    random, count = np.random.default_rng(5), 300_000
    times = np.datetime64("2026-03-02", "us") + random.integers(0, 3 * 10**9, count)
    events = pd.DataFrame(
        {
            "timestamp": times,
            "k": random.integers(0, 300, count).astype(str),
            "v": random.random(count),
        }
    )
    ours = wb.epl(
        "SELECT STDDEV(v) AS sd, PERCENTILE(v, 90) AS p WINDOW TUMBLING(5m) GROUP BY k",
        {"events": events},
    )
    theirs = duckdb.sql(
        """SELECT time_bucket(INTERVAL 5 MINUTES, timestamp) AS start, k,
        stddev(v), quantile_cont(v, 0.9)
        FROM events GROUP BY ALL ORDER BY start, min(timestamp)"""
    ).df()
    assert ours.to_pandas()["k"].tolist() == theirs["k"].tolist()
    np.testing.assert_allclose(ours.to_pandas()[["sd", "p"]], theirs.iloc[:, 2:], rtol=1e-9)


@pytest.mark.parametrize("step", ["A[v > 0]", "a: A[a.v > 0]", "A WHERE s1.v > 0"])
def test_silence_is_broken_only_by_an_event_that_fits_the_step(step):
    rule = f"SELECT v AS x PATTERN NOT({step}) WITHIN 5s"
    assert column(rule, events_of(v=[1, 2, -7])) == [2]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: pa.chunked_array(pl.Series(text, dtype=pl.Categorical)),
        lambda text: pa.chunked_array(pl.Series(text, dtype=pl.Enum(["b", "a", "A"]))),
        lambda text: pc.run_end_encode(pa.array(text)),
    ],
    ids=["categorical", "enum", "runs"],
)
def test_encoded_text_is_read_as_text(encode):
    events = events_of(s=encode(["a", None, "b", "a"]), type=encode(["A"] * 4))
    assert column("SELECT COUNT(*) AS x GROUP BY s", events) == [1, 1, 1, 2]
    assert column("SELECT MAX(s) AS x WINDOW COUNT(4)", events) == ["b"]
    assert column("SELECT s AS x PATTERN SEQ(a: A, A WHERE s = a.s)", events) == ["a"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b"\xff", b"\\xFF"),
        (datetime.time(1), datetime.time(1, microsecond=1)),
        (["a,b"], ["a", "b"]),
        ({"id": 1}, {"id": None}),
    ],
)
def test_steps_compare_values_of_any_type_for_equality(one, other):
    events = events_of(v=[one, None, other, None, one], n=range(5))
    rule = "SELECT a.n * 10 + n AS x PATTERN SEQ(a: A, A WHERE v {} a.v) AFTER MATCH SKIP TO NEXT"
    assert column(rule.format("="), events) == [4]
    assert column(rule.format("!="), events) == [2, 24]


def test_an_ambiguous_time_asks_for_no_option_that_rules_lack():
    with pytest.raises(wb.WorkbenchError, match="year first"):
        wb.epl("SELECT *", {"events": [{"timestamp": "02/03/2026 10:00"}]})
