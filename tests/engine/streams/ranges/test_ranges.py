import datetime
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from operator import itemgetter

import numpy as np
import pandas as pd
import polars as pl
import pytest

import workbench as wb
from workbench.engine.streams.ranges import chain

by_time = itemgetter("t")
KEY_TYPES = {
    "int": int,
    "float": lambda number: (number - 50) / 4,
    "text": lambda number: f"é{number}",
    "decimal": lambda number: Decimal(number) / 4,
    "time": lambda number: datetime.datetime(2027, 1, 1) + datetime.timedelta(hours=number),
    "date": lambda number: datetime.date(1969, 12, 1) + datetime.timedelta(days=number),
    "duration": lambda number: datetime.timedelta(seconds=number - 9),
}


def expected(rows, deduplicate):
    return sorted({row["t"]: row for row in rows}.values() if deduplicate else rows, key=by_time)


@pytest.mark.parametrize("key_type", KEY_TYPES)
@pytest.mark.parametrize("key", ["t", by_time], ids=["table", "values"])
@pytest.mark.parametrize("deduplicate", [True, False])
def test_any_mix_of_operations_equals_sorted(monkeypatch, key_type, key, deduplicate):
    monkeypatch.setattr(chain, "SMALL_PIECE", 4)
    dice, make_key = random.Random(1), KEY_TYPES[key_type]
    writer, rows, ranges = wb.UnsortedRange(key=key, deduplicate=deduplicate), [], []
    for step in range(30):
        numbers = [
            max(0, 8 * step - int(dice.paretovariate(0.6))) for _ in range(dice.randrange(9))
        ]
        batch = [{"t": make_key(number), "id": dice.random()} for number in numbers]
        rows += batch
        if dice.random() < 0.3:
            for row in batch:
                writer.append(row)
        else:
            writer.add(batch)
        ranges.append((writer.snapshot(), expected(rows, deduplicate)))
        if dice.random() < 0.5:
            assert len(ranges[-1][0]) == len(ranges[-1][1])

    for _ in range(25):
        (a, in_a), (b, in_b) = dice.choices(ranges, k=2)
        ranges.append((a.merge(b), expected(in_a + in_b, deduplicate)))
        bound, inclusive = make_key(dice.randrange(250)), dice.random() < 0.5
        count = sum(row["t"] < bound or (inclusive and row["t"] == bound) for row in in_a)
        parts = a.partition(bound, inclusive=inclusive)
        ranges += zip(parts, (in_a[:count], in_a[count:]), strict=True)

    for actual, wanted in ranges:
        assert actual.limit >= len(wanted)
        assert bool(actual.limit) == bool(wanted)
        assert actual.to_list() == list(actual) == wanted
        assert [actual.first, actual.last] == (wanted[:1] + wanted[-1:] or [None, None])


def test_elements_need_only_less_than():
    class Version:
        def __init__(self, number):
            self.number = number

        def __lt__(self, other):
            return self.number < other.number

    two, one, newer_two = Version(2), Version(1), Version(2)
    older = wb.SortedRange([two, one])
    assert len(older) == 2
    merged = older.merge(wb.SortedRange([newer_two]))
    assert [part.to_list() for part in merged.partition(two)] == [[one], [newer_two]]


def test_freezing():
    writer = wb.UnsortedRange()
    writer.append(1)
    assert writer.freeze() is writer.freeze()
    for add in (lambda: writer.append(2), lambda: writer.add([2])):
        with pytest.raises(wb.StreamError, match="already frozen"):
            add()
    assert writer.snapshot().to_list() == [1]


def test_writers_and_readers_at_once():
    writer = wb.UnsortedRange()

    def write(thread):
        for number in range(thread, 8000, 4):
            writer.append(number) if thread % 2 else writer.add([number])
            if number % 401 == 0:
                seen = writer.snapshot().to_list()
                assert seen == sorted(seen)
                assert set(seen) >= set(range(thread, number + 1, 4))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
        everything = writer.freeze()
        own = pool.map(list, [everything.cursor() for _ in range(4)])
        assert list(own) == [list(range(8000))] * 4
        shares = pool.map(list, [everything.cursor()] * 4)
        assert sorted(number for share in shares for number in share) == list(range(8000))


def test_cursor_fills_an_array():
    cursor, buffer = wb.SortedRange(range(5, 0, -1)).cursor(), np.zeros(3, int)
    assert (next(cursor), cursor.fill(buffer), buffer.tolist()) == (1, 3, [2, 3, 4])
    assert (cursor.fill(buffer), buffer[0], cursor.fill(buffer)) == (1, 5, 0)


def test_merges_nest_to_any_depth():
    merged = wb.SortedRange()
    for number in range(5000):
        merged = wb.SortedRange([number]).merge(merged)
    assert merged.to_list() == list(range(5000))


def test_later_edits_do_not_reach_a_range():
    times = np.array([1, 2, 3])
    rows = wb.SortedRange(pd.DataFrame({"t": times}, copy=False), key="t")
    times[0] = 9
    assert rows.to_pandas()["t"].tolist() == [1, 2, 3]


def test_any_source_goes_in_and_a_range_is_one(tmp_path):
    (tmp_path / "late.csv").write_text("t,v,note\n1,0.5,late\n")
    writer = wb.UnsortedRange(key="t")
    writer.add(pl.DataFrame({"t": [3, 2], "v": [30, 20]}))
    writer.add(tmp_path / "late.csv")
    result = wb.aql("FOR r IN rows RETURN [r.t, r.v]", tables={"rows": writer.snapshot()})
    assert result.to_list() == [[1, 0.5], [2, 20], [3, 30]]
    assert writer.snapshot().to_pandas()["note"].isna().tolist() == [False, True, True]


def test_times_are_cut_in_their_own_zone():
    times = pd.date_range("2027-01-01 22:00", periods=4, freq="h", tz="Europe/Berlin")
    rows = wb.SortedRange(pd.DataFrame({"t": times}), key="t")
    for bound in ("2027-01-02", datetime.date(2027, 1, 2), "2027-01-01T23:00Z"):
        assert list(map(len, rows.partition(bound))) == [2, 2]
    assert list(rows.partition("2000-01-01")[0].to_pandas().columns) == ["t"]


@pytest.mark.parametrize(
    ("key", "good", "bad", "message"),
    [
        (None, [1], [2, "a"], "cannot be put in order"),
        (None, [1], ["a"], "cannot be put in order"),
        (None, [1], [float("nan")], "is missing"),
        (None, [1], "abc", "not one str"),
        (None, [1], pd.DataFrame({"t": [1]}), "sorted by a column"),
        (by_time, [{"t": 1}], [{"u": 1}], "key function failed"),
        ("t", [{"t": 1}], [{"u": 1}], "no column `t`"),
        ("t", [{"t": 1}], [{"t": 2}, {"t": None}], "Row 1 has no `t`"),
        ("t", [{"t": 1}], [{"t": "a"}], "do not fit"),
        ("t", [{"t": 2**60 + 1}], [{"t": 0.5}], "do not fit together"),
        ("t", [{"t": 1}], [{"t": [1]}], "have no order"),
    ],
)
def test_a_refused_add_loses_nothing(key, good, bad, message):
    writer = wb.UnsortedRange(key=key)
    writer.add(good)
    with pytest.raises(wb.StreamError, match=message):
        writer.add(bad)
    assert writer.freeze().to_list() == good


def test_a_refused_append_loses_nothing():
    writer = wb.UnsortedRange()
    writer.add([1])
    with pytest.raises(wb.StreamError, match="cannot be put in order"):
        writer.append("a")
    assert writer.freeze().to_list() == [1]


def test_unlike_ranges_and_bounds_are_refused():
    values, rows = wb.SortedRange([1]), wb.SortedRange([{"t": 1, "u": 1}], key="t")
    for attempt in (
        lambda: values.merge(rows),
        lambda: rows.merge(values),
        lambda: rows.merge(wb.SortedRange(rows, key="u")),
        lambda: values.merge(wb.SortedRange([1], deduplicate=False)),
        lambda: values.merge([2]),
        lambda: values.partition("a"),
        lambda: rows.partition(float("nan")),
    ):
        with pytest.raises(wb.StreamError):
            attempt()
