import datetime
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import workbench as wb
from workbench.engine.streams.feeds import runs, window

EACH_ROW = {"window_size": 1, "number_of_matches": 1}
MINUTES = {"window_type": "time", "match_type": "every", "window_size": 60}


def x_of(row):
    return [row["x"]]


def only(matches):
    return matches[0][0]


@pytest.fixture
def feed():
    return wb.Feed("numbers")


@pytest.mark.parametrize("form", ["pandas", "polars", "file"])
def test_any_source(feed, form, tmp_path):
    times = pd.date_range("2026-01-01", periods=5000, freq="s", tz="Europe/Berlin", unit="ns")
    frame = pd.DataFrame({"timestamp": times, "x": 1})
    frame.to_parquet(tmp_path / "rows.parquet")
    sources = {"pandas": frame, "polars": pl.from_pandas(frame), "file": tmp_path / "rows.parquet"}
    minutes = feed.window("w", x_of, len, **MINUTES | {"window_size": pd.Timedelta("1min")})
    feed.push(sources[form])
    feed.flush()
    assert minutes.results() == [60] * 83 + [20]
    with pytest.raises(wb.StreamError, match="flushed"):
        feed.push({"x": 1})


def test_forms_of_time_and_a_quiet_feed(feed):
    minutes = feed.window("w", x_of, len, **MINUTES)
    day = datetime.date(1970, 1, 2)
    forms = [day, datetime.datetime(1970, 1, 2), "1970-01-02T01:00:30+01:00", 86_459.999]
    feed.push([{"x": 1, "timestamp": it} for it in [*forms, np.datetime64(day), np.int32(86_401)]])
    assert minutes.results() == []
    feed.advance(86_460)
    assert minutes.results() == [6]


@pytest.mark.parametrize("time", [None, "soon", pd.NaT, float("nan"), True, 59], ids=repr)
def test_a_bad_or_late_time_fails_the_whole_push(feed, time):
    minutes = feed.window("w", x_of, len, **MINUTES)
    with pytest.raises(wb.StreamError, match=r"position 1 .*`timestamp`"):
        feed.push([{"x": 1, "timestamp": 60}, {"x": 1, "timestamp": time}])
    assert minutes.counts["rows"] == 0


@pytest.mark.parametrize(
    "options",
    [
        {"window_size": None},
        {"window_size": 0},
        {"window_size": 1.5},
        {"number_of_matches": None},
        {"number_of_matches": -1},
        {"window_type": "count"},
        {"match_type": "recognise"},
        {"consecutive": 0},
        {"reset_strategy": "never"},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(feed, options):
    with pytest.raises(wb.StreamError, match=next(iter(options))):
        feed.window("w", x_of, **EACH_ROW | options)


def test_a_row_function_gets_what_it_names(feed):
    functions = [
        lambda trade: [trade["x"]],
        lambda parameters, row: [row[parameters]],
        lambda trade, scale=1, *, parameters: [trade[parameters] * scale],
        lambda *given: [given[2]["x"]],
        functools.partial(lambda name, trade: [trade[name]], "x"),
        lambda row: np.int64(row["x"]) > 0,
    ]
    for at, function in enumerate(functions):
        feed.window(f"w{at}", function, only, parameters="x", **EACH_ROW)
    feed.push({"x": 7})
    assert [feed[name].results() for name in feed] == [[7]] * len(functions)
    with pytest.raises(wb.StreamError, match="Did you mean `parameters`"):
        feed.window("w", lambda row, paramters: [], **EACH_ROW)


def test_failures_harm_no_other(feed):
    feed.window("row", lambda row: [row.pop("x") / 0], **EACH_ROW)
    feed.window("answer", lambda row: "yes", **EACH_ROW)
    feed.window("reduce", x_of, lambda matches: feed.push({"x": 1}), **EACH_ROW)
    good, seen = feed.window("good", x_of, only, **EACH_ROW), []
    good.subscribe(lambda result: result.missing)
    unsubscribe = good.subscribe(seen.append)
    feed.push({"x": 7})
    failures = feed.failures().to_list()
    assert [(it["window"], it["stage"]) for it in failures] == [
        ("row", "row function"),
        ("answer", "row function"),
        ("reduce", "reduce function"),
        ("good", "subscriber"),
    ]
    assert failures[0]["error"].startswith("ZeroDivisionError: division by zero (in <lambda>, line")
    unsubscribe()
    feed.remove("row")
    feed.push({"x": 8})
    assert (seen, good.results(), len(feed.failures())) == ([7], [7, 8], 7)


def test_a_subscriber_may_push_to_its_own_feed(feed):
    countdown, seen = feed.window("w", x_of, only, **EACH_ROW), []
    countdown.subscribe(lambda x: x and feed.push({"x": x - 1}))
    countdown.subscribe(seen.append)
    feed.push({"x": 3000})
    assert seen == list(range(3000, -1, -1))


def test_threads_on_feeds_that_join_and_feed_each_other():
    feeds, seen = [wb.Feed("a"), wb.Feed("b")], [[], []]
    windows = [feed.window("w", x_of, only, **EACH_ROW) for feed in feeds]
    for own, other, results in zip(windows, windows[::-1], seen, strict=True):
        own.join(other, ["_"]).subscribe(results.append)
        own.subscribe(lambda x, other=other: x > 0 and other.feed.push({"x": -x}))
    rows = [{"x": x} for x in range(1, 2001)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda feed: feed.push(rows), feeds * 2))
    for own, results in zip(windows, seen, strict=True):
        assert results == own.results()
        assert sorted(results) == sorted([*range(-2000, 0), *range(1, 2001)] * 2)


def test_reaching_a_bound_is_visible(feed, monkeypatch):
    monkeypatch.setattr(window, "MOST_ROWS", 4)
    monkeypatch.setattr(runs, "MOST_RUNS", 3)
    options = {"match_type": "match_recognise", "consecutive": False, "number_of_matches": 2}
    feed.window("w", lambda first: first, window_size=9, **options)
    feed.push([{"x": 1}] * 5)
    errors = [it["error"] for it in feed.failures().to_list()]
    assert errors == ["It would open more than 3 runs.", "The window would hold more than 4 rows."]


def test_the_display_keeps_text_as_text(feed):
    shown = feed.window("<b>", x_of, only, **EACH_ROW)
    feed.push({"x": "<script>"})
    for page in (feed._repr_html_(), shown._repr_html_()):
        assert "&lt;b&gt;" in page
        assert "&lt;script&gt;" in page
