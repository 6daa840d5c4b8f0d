"""A live stream: lateness, bad events, subscribers, threads, bounds and checkpoints."""

import signal
import threading
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.engine.streams.random_rules import at
from workbench.engine.streams.live import runner

SAVED = Path(__file__).with_name("version-1.checkpoint")
SAVED_RULES = """
    NAME hops SELECT SUM(v), STDDEV(v), MAX(k), MEDIAN(v), COLLECT(v)
        WINDOW HOPPING(6s, 2s) WATERMARK 2s;
    NAME slides SELECT AVG(v) WINDOW SLIDING(5s) GROUP BY k WATERMARK 2s;
    NAME rises SELECT COUNT(a), PERCENTILE(a.v)
        PATTERN SEQ(a: A{3,}, A WHERE v < a.v) GROUP BY k WATERMARK 2s;
    NAME chained SELECT COUNT(*) FROM hops WINDOW SESSION(3s)"""


def event(second, **fields):
    return {"timestamp": at(second), "type": "A", **fields}


def values(rule, name="v"):
    return [row[name] for row in rule.results().to_list()]


def test_a_late_event_fails_the_whole_push_and_names_the_clause():
    stream = wb.Stream()
    strict, patient = stream.rule("SELECT v"), stream.rule("SELECT v WATERMARK 0s")
    stream.push(event(100, v=1))
    with pytest.raises(wb.StreamError, match="`WATERMARK 91s` would have been enough"):
        stream.push([event(101, v=2), event(99, v=3), event(10, v=4)])
    with pytest.raises(wb.StreamError, match="`WATERMARK 1s`"):
        stream.push(event(99, v=5))
    stream.push(event(100, v=6))
    assert values(strict) == values(patient) == [1, 6]


def test_late_events_are_counted_and_kept_whole(caplog):
    stream = wb.Stream()
    rule = stream.rule("SELECT v WATERMARK 5s")
    stream.push([event(10, v=1), event(4, v=2, note="unread"), event(10**9, v=3), event(11, v=4)])
    assert [(row["v"], row["note"]) for row in rule.late().to_list()] == [(2, "unread"), (4, None)]
    assert rule.counts == {"events": 4, "rows": 1, "late": 2, "waiting": 1, "open": 0}
    assert "having seen one of 2001-09-09" in caplog.text


def test_the_watermark_can_be_moved_by_hand_and_never_goes_back():
    stream = wb.Stream()
    rule = stream.rule("SELECT * WINDOW TUMBLING(10s)")
    stream.push(event(3))
    stream.advance(at(10))
    stream.advance(at(2))
    assert (values(rule, "count"), rule.watermark) == ([1], at(10))
    with pytest.raises(wb.StreamError, match="WATERMARK"):
        stream.push(event(9))


def test_a_flush_ends_the_stream():
    stream = wb.Stream()
    stream.flush()
    stream.flush()
    for deed in (
        lambda: stream.push(event(1)),
        lambda: stream.push([event(1)]),
        lambda: stream.rule("SELECT *"),
    ):
        with pytest.raises(wb.StreamError, match="has ended"):
            deed()


@pytest.mark.parametrize("singly", [False, True])
def test_malformed_events_are_rejected_with_their_reasons(singly):
    stream = wb.Stream()
    rule = stream.rule("SELECT v * 4 AS v WHERE v + 1 > 0")
    events = [
        event(1, v=1, unread=1),
        event(2, v="two"),
        event(2, v=True),
        {"timestamp": "soon", "v": 2},
        event(2, v=object()),
        event(2, v=2**63 - 1),
        event(2, v=2**62),
        event(3, v=3, unread="anything"),
    ]
    for part in events if singly else [events]:
        stream.push(part)
    stream.push([17])
    assert values(rule) == [4, 12]
    reasons = " ".join(row["reason"] for row in stream.rejects().to_list())
    assert stream.counts["rejected"] == 7
    for words in (
        "a string where earlier",
        "a bool",
        "'soon'",
        "no column can hold",
        "too large",
        "must be a dict",
    ):
        assert words in reasons


def test_an_event_without_a_time_is_an_error_and_nothing_is_taken():
    stream = wb.Stream()
    rule = stream.rule("SELECT *")
    for events in (
        {"v": 1},
        [event(1), {"timestamp": pd.NaT}],
        pd.DataFrame({"timestamp": [at(1), None]}),
    ):
        with pytest.raises(wb.StreamError, match="`timestamp`"):
            stream.push(events)
    assert len(rule.results()) == 0


def test_an_unknown_field_is_an_error_once_the_fields_are_known(caplog):
    with pytest.raises(wb.QueryError, match="`cost`"):
        wb.Stream(columns=["v"]).rule("SELECT cost")
    stream = wb.Stream()
    wrong, right = stream.rule("SELECT cost"), stream.rule("SELECT v")
    with pytest.raises(wb.QueryError, match="`cost`"):
        stream.push(pd.DataFrame([event(1, v=1)]))
    assert values(right) == [1]
    with pytest.raises(wb.QueryError, match="has stopped"):
        wrong.results()

    stream = wb.Stream()
    rule = stream.rule("WHERE cost > 1")
    stream.push([event(1, v=1)] * 1000)
    assert rule.unseen_fields == ["cost"]
    assert "none of 1,000 events" in caplog.text
    with pytest.raises(wb.QueryError, match="`cost`"):
        stream.flush()


def test_fields_may_appear_and_widen():
    stream = wb.Stream()
    rule = stream.rule("SELECT *")
    stream.push(event(1, v=1, where={"city": "Oslo"}))
    rule.results()
    stream.push(event(2, v=1.5, where={"zip": 5}, note="new"))
    rows = rule.results().to_list()
    assert [(row["v"], row["note"]) for row in rows] == [(1, None), (1.5, "new")]
    assert [row["where"] for row in rows] == [
        {"city": "Oslo", "zip": None},
        {"city": None, "zip": 5},
    ]


def test_what_was_pushed_may_be_changed_afterwards():
    stream = wb.Stream()
    rule = stream.rule("SELECT v, inner.n WATERMARK 1h")
    reused = event(0, v=0, inner={"n": 0})
    for number in range(50):
        reused["v"] = reused["inner"]["n"] = number
        stream.push(reused)
    frame = pd.DataFrame([event(1, v=50, inner={"n": 50})])
    stream.push(frame)
    frame["v"].array[0] = -1
    stream.flush()
    assert values(rule) == values(rule, "inner_n") == list(range(51))


def test_a_failing_subscriber_harms_no_other():
    stream, heard, batches = wb.Stream(), [], []
    rule = stream.rule("SELECT v")
    rule.subscribe(lambda row: 1 / row["v"])
    unsubscribe = rule.subscribe(heard.append)
    rule.subscribe(batches.append, batches=True)
    stream.push([event(1, v=0), event(2, v=1)])
    unsubscribe()
    stream.push([event(3, v=2)])
    assert [row["v"] for row in heard] == [0, 1]
    assert list(map(len, batches)) == [2, 1]
    assert [row["error"] for row in stream.failures().to_list()] == [
        "ZeroDivisionError: division by zero"
    ]


def test_the_last_events_of_a_burst_arrive_without_another_call():
    stream, arrived = wb.Stream(), threading.Event()
    stream.rule("SELECT v WHERE v = 99").subscribe(lambda row: arrived.set())
    for number in range(100):
        stream.push(event(1, v=number))
    assert arrived.wait(20)


def test_a_subscriber_may_push_to_its_own_stream():
    stream = wb.Stream()
    rule = stream.rule("SELECT v")
    rule.subscribe(lambda row: row["v"] and stream.push(event(1, v=row["v"] - 1)))
    stream.push(event(1, v=3))
    for _ in range(4):
        rule.results()
    assert values(rule) == [3, 2, 1, 0]


def test_threads_lose_nothing_and_keep_their_order():
    stream = wb.Stream(buffer=50)
    rule = stream.rule("SELECT k, v")

    def push(key):
        for number in range(0, 3000, 2):
            pair = [event(1, k=key, v=number), event(1, k=key, v=number + 1)]
            for part in [pair] if number % 100 == 0 else pair:
                stream.push(part)

    threads = [threading.Thread(target=push, args=(key,)) for key in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    by_key = rule.results().to_pandas().groupby("k")["v"].agg(list)
    assert by_key.tolist() == [list(range(3000))] * 4


def test_dropping_is_counted():
    stream, entered, go_on = (
        wb.Stream(buffer=10, overflow="drop"),
        threading.Event(),
        threading.Event(),
    )
    rule = stream.rule("SELECT v")
    rule.subscribe(lambda row: (entered.set(), go_on.wait(20)))
    stream.push(event(1, v=0))
    assert entered.wait(20)
    stream.push([event(1, v=number) for number in range(1, 15)])
    stream.push(event(1, v=15))
    go_on.set()
    assert (values(rule), stream.counts["dropped"]) == (list(range(10)), 6)


def test_an_interrupt_leaves_no_rule_with_half_a_batch():
    stream = wb.Stream()
    first, second = stream.rule("SELECT v"), stream.rule("SELECT v")
    first.subscribe(lambda row: row["v"] or signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        stream.push([event(1, v=0), event(2, v=1)])
    assert values(first) == values(second) == [0, 1]


def test_a_name_replaces_a_rule_and_a_rule_can_feed_another():
    stream = wb.Stream("sales")
    old = stream.rule("NAME short SELECT * WINDOW TUMBLING(1s)")
    stream.rule("CREATE RULE short AS SELECT SUM(v) AS total FROM sales WINDOW TUMBLING(2s)")
    long = stream.rule("NAME long SELECT COLLECT(total) AS v FROM short WINDOW TUMBLING(4s)")
    stream.push([event(second, v=second) for second in range(5)])
    assert (values(long), len(old.results()), list(stream.rules)) == (
        [[1, 5]],
        0,
        ["short", "long"],
    )
    with pytest.raises(wb.QueryError, match="feed itself"):
        stream.rule("NAME short SELECT * FROM long")
    with pytest.raises(wb.QueryError, match="Did you mean `short`"):
        stream.rule("SELECT * FROM shrot")
    with pytest.raises(wb.QueryError, match="`sum`"):
        stream.rule("SELECT sum FROM short")


def test_results_are_bounded_and_say_so(caplog):
    stream = wb.Stream(keep=3)
    rule = stream.rule("SELECT v")
    stream.push([event(1, v=number) for number in range(10)])
    assert (values(rule), rule.counts["rows"]) == ([7, 8, 9], 10)
    assert "has given 10 rows, and keeps the last 3" in caplog.text


def test_a_match_shows_the_events_behind_it():
    stream = wb.Stream()
    rule = stream.rule("SELECT b.v PATTERN SEQ(A{2}, b: B)")
    stream.push([event(1, v=1), event(2, type="C", v=2), event(3, v=3), event(4, type="B", v=4)])
    ((row, events),) = rule.latest()
    assert (row["b_v"], [seen["v"] for seen in events]) == (4, [1, 3, 4])


@pytest.mark.parametrize(
    "text",
    [
        "WINDOW TUMBLING(5s)",
        "WINDOW HOPPING(5s, 2s)",
        "WINDOW SLIDING(5s)",
        "WINDOW SESSION(5s)",
        "PATTERN SEQ(A, B) WITHIN 5s",
    ],
)
def test_keys_that_are_done_leave_nothing_behind(text, monkeypatch):
    monkeypatch.setattr(runner, "SPARE_EVENTS", 100)
    stream = wb.Stream()
    rule = stream.rule(f"SELECT DISTINCT_COUNT(k), MEDIAN(v) {text} GROUP BY k")
    for start in range(0, 5000, 50):
        stream.push([event(second, k=f"key {second}", v=1) for second in range(start, start + 50)])
    operator = rule.runner.operator
    assert rule.counts["open"] <= 6
    assert max(len(operator.texts), operator.shelf.count) < 200
    assert sum(pool.nbytes for pool in operator.pools.values()) < 200_000


def saved_events(seconds):
    return [
        event(second - second % 3 // 2 * 2, k="ab"[second % 2], v=second % 7) for second in seconds
    ]


def test_a_checkpoint_of_version_1_opens(tmp_path):
    whole = wb.Stream()
    whole.rule(SAVED_RULES)
    whole.push(saved_events(range(40)))
    whole.flush()
    resumed = wb.Stream(checkpoint=SAVED.copy(tmp_path / "copy"))
    resumed.push(saved_events(range(20, 40)))
    resumed.flush()
    for name, rule in whole.rules.items():
        assert len(rule.results())
        assert resumed[name].results().to_list() == rule.results().to_list()


def test_a_checkpoint_holds_no_bound_value_and_waits_for_it(tmp_path):
    path, bind = tmp_path / "stream", {"url": "http://127.0.0.1:9/secret", "n": 2}
    text = "NAME pairs SELECT SUM(v) AS v WINDOW COUNT(@n) ACTION webhook(@url)"
    with wb.Stream(checkpoint=path) as stream:
        stream.rule(text, bind=bind)
        stream.push([event(1, v=1), event(1, v=2), event(1, v=4)])
    assert b"secret" not in path.read_bytes()
    stream = wb.Stream(checkpoint=path)
    with pytest.raises(wb.StreamError, match="needs `@n`, `@url`"):
        stream.push(event(2, v=8))
    with pytest.raises(wb.StreamError, match="other bound values"):
        stream.rule(text, bind=bind | {"n": 3})
    rule = stream.rule(text, bind=bind)
    stream.push(event(2, v=8))
    assert values(rule) == [3, 12]


def test_an_older_stream_does_not_overwrite_a_newer_checkpoint(tmp_path):
    path = tmp_path / "stream"
    older = wb.Stream(unit="s", checkpoint=path)
    with wb.Stream(unit="s", checkpoint=path) as newer:
        newer.rule("SELECT n WATERMARK 0s")
        newer.push([{"timestamp": n, "n": n} for n in range(3)])
    saved = path.read_bytes()

    with pytest.raises(wb.StreamError, match="newer stream"):
        older.checkpoint()
    older.close()

    assert path.read_bytes() == saved


def test_a_damaged_or_newer_checkpoint_is_refused_and_kept(tmp_path):
    path = tmp_path / "stream"
    path.write_bytes(SAVED.read_bytes()[:-200])
    with pytest.raises(wb.FileError, match="damaged"):
        wb.Stream(checkpoint=path)
    assert path.stat().st_size == SAVED.stat().st_size - 200
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", '{"format": "workbench stream", "version": 2}')
    with pytest.raises(wb.FileError, match="newer Workbench"):
        wb.Stream(checkpoint=path)


@pytest.mark.parametrize(
    "options",
    [
        {"name": 5},
        {"unit": "h"},
        {"overflow": "wait"},
        {"buffer": 0},
        {"columns": 5},
        {"checkpoint_every": 5},
    ],
    ids=str,
)
def test_bad_options_are_refused(options):
    with pytest.raises(wb.StreamError):
        wb.Stream(**options)


def test_a_field_with_the_letters_of_another_may_come_later(caplog):
    stream = wb.Stream(time="time")
    rule = stream.rule("SELECT item")
    stream.push({"time": at(1)})
    assert values(rule, "item") == [None]
    assert "Did you mean `time`" in caplog.text
    stream.push({"time": at(2), "item": "pen"})
    stream.flush()
    assert values(rule, "item") == [None, "pen"]


@pytest.mark.parametrize("stray", ["n/a", [1], object()], ids=["text", "list", "object"])
def test_a_stray_first_value_is_rejected_and_stops_no_rule(stray):
    stream = wb.Stream()
    rule = stream.rule("SELECT SUM(v) AS v")
    stream.push([event(1, v=stray), event(2, v=2), event(3, v=0.5)])
    assert values(rule) == [2, 2.5]
    assert stream.counts["rejected"] == 1


def test_a_table_may_mix_times_with_and_without_a_zone():
    texts = ["2020-01-01 00:00:00", "2020-01-01T02:00:01+02:00", "soon", "2020-01-01 00:00:02"]
    stream = wb.Stream()
    rule = stream.rule("SELECT *")
    stream.push(pd.DataFrame({"timestamp": texts}))
    assert [f"{time:%H:%M:%S}" for time in values(rule, "timestamp")] == [
        f"00:00:0{second}" for second in range(3)
    ]
    assert stream.counts["rejected"] == 1


@pytest.mark.parametrize("sum", ["n + @text", "@text + n"])
def test_a_field_without_a_type_is_not_blamed(sum):
    with pytest.raises(wb.QueryError, match=r"`\+` cannot take a string \(line"):
        wb.Stream().rule(f"SELECT {sum}", bind={"text": "a"})


@pytest.mark.parametrize("last", [0, 1, 3, 7, 100])
def test_last_gives_the_end_of_each_record(last):
    stream = wb.Stream()
    rule = stream.rule(
        "SELECT v WATERMARK 0s ACTION alert('a'), log(), kafka('one'), kafka('other')"
    )
    rule.subscribe(lambda row: 1 / 0)
    for start in (1, 4, 7):
        stream.push([event(v, v=v) for v in range(start, start + 3)])
        stream.push([event(0, v=start), event(start + 2, v=f"bad {start}")])
    stream.flush()
    records = stream.alerts, stream.logs, stream.unsent, stream.failures, stream.rejects
    for read in (*records, rule.results, rule.late):
        everything = read().to_list()
        assert len(everything) >= 3
        assert read(last=last).to_list() == (everything[-last:] if last else [])
        with pytest.raises(wb.StreamError, match="`last`"):
            read(last=-1)


@pytest.mark.parametrize(
    "text",
    [
        "NAME a SELECT v; SELECT v + 1 AS v; SELECT v FROM rule_1",
        "NAME rule_2 SELECT v; SELECT v + 1 AS v; SELECT v FROM rule_2",
        "NAME events SELECT v + 1 AS v; SELECT v",
    ],
)
def test_a_name_means_the_same_rule_live_and_in_a_replay(text):
    events = [{"timestamp": 1, "v": 1}]
    with wb.Stream(unit="s") as stream:
        rule = stream.rule(text)
        stream.push(events[0])
        stream.flush()
    assert wb.epl(text, {"events": events}, unit="s").to_list() == rule.results().to_list()


def test_actions_finish_when_the_last_checkpoint_fails(tmp_path):
    stream = wb.Stream(unit="s", checkpoint=tmp_path / "checkpoint")
    stream.rule("SELECT v").error = wb.StreamError("It broke.")
    with pytest.raises(wb.StreamError, match="has failed"):
        stream.close()
    assert stream.dispatcher._is_closed


def test_closing_an_older_stream_does_not_hide_the_one_that_saves_regularly(tmp_path):
    path = tmp_path / "checkpoint"
    oldest = wb.Stream(unit="s", checkpoint=path)
    replaced = wb.Stream(unit="s", checkpoint=path, checkpoint_every="1h")
    oldest.close()
    with wb.Stream(unit="s", checkpoint=path) as newest:
        newest.rule("NAME kept SELECT v")
    replaced.close()
    assert list(wb.Stream(unit="s", checkpoint=path).rules) == ["kept"]
