import datetime
import decimal

import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb
from workbench.engine.process.conformance import result

TIMES = [datetime.datetime(2026, 1, day) for day in (1, 2, 3, 5)]
KEYS = {
    "float": pa.array([1.0, 2.0]),
    "unsigned": pa.array([1, 2], pa.uint32()),
    "bool": pa.array([False, True]),
    "date": pa.array([datetime.date(2026, 1, 1), datetime.date(2026, 1, 2)]),
    "decimal": pa.array([decimal.Decimal(1), decimal.Decimal(2)]),
}


def log_of(**columns):
    usual = {"case": list("aabb"), "activity": list("xyxz"), "timestamp": TIMES}
    return wb.EventLog(pa.table(usual | columns))


@pytest.mark.parametrize("kind", KEYS)
def test_case_ids_of_any_flat_type(kind):
    ids = KEYS[kind].to_pylist()
    log = log_of(case=KEYS[kind].take([1, 1, 0, 0]))
    assert [(row["case"], row["last"]) for row in log.cases.to_list()] == list(
        zip(ids, "zy", strict=True)
    )
    assert log.filter_cases(ids[:1]).traces.names(0) == ["x", "z"]


def test_integers_with_a_gap_among_them():
    rows = pd.DataFrame({"case": pd.array([7, None, 8], "Int64"), "activity": list("abc")})
    log = wb.EventLog(rows, timestamp=None, drop_invalid=True)
    assert [row["case"] for row in log.cases.to_list()] == [7, 8]
    assert log.traces.activities == ("a", "c")


@pytest.mark.parametrize(
    ("ids", "given", "kept"),
    [
        ([2.0, 1e15], [10**15], [1e15]),
        ([2.0, 2.5], [2, 3], [2.0]),
        ([2.0, 2.5], ["2", "2.5"], [2.0, 2.5]),
        ([2, 3], [2.0, 3.5, None, float("inf")], [2]),
        ([2**53, 2**53 + 1], [2.0**53], [2**53]),
        (["2", "02"], [2.0], ["2"]),
        ([2.5, 3.5], ["x", None], []),
    ],
)
def test_a_whole_float_names_the_case_of_its_integer(ids, given, kept):
    log = log_of(case=[ids[0], ids[0], ids[1], ids[1]]).filter_cases(given)
    assert [row["case"] for row in log.cases.to_list()] == kept


def test_the_resource_goes_by_the_name_that_the_log_shows():
    log = log_of(user=["Ann", "Ann", "Bo", "Bo"])
    assert log.filter_attribute("resource", "Bo").traces.names(0) == ["x", "z"]
    assert [row["resource"] for row in log.throughput(by="resource").to_list()] == ["Ann", "Bo"]


@pytest.mark.parametrize("by", ["variant", "first", "last"])
def test_throughput_by_a_column_of_the_cases(by):
    log = wb.EventLog(wb.datasets.order_events())
    expected = log.cases.to_pandas().groupby(by)["duration"].max().to_dict()
    assert {row[by]: row["max"] for row in log.throughput(by=by).to_list()} == expected


def test_a_conformance_result_is_no_choice_of_cases():
    log = log_of()
    with pytest.raises(wb.ProcessError, match=r"result\.deviating\(\)"):
        log.filter_cases(log.align(log.discover()))


def test_quality_finds_the_rarer_spellings_of_an_activity():
    names = ["CAF\u00c9 ", "Caf\u00e9", "Cafe\u0301", "Caf\u00e9", "Cafe"]
    log = wb.EventLog(pa.table({"case": [1] * 5, "activity": names}), timestamp=None)
    assert [row["source_row"] for row in log.quality("lookalike activities").to_list()] == [1, 3]


def test_moves_do_not_depend_on_how_the_cases_are_split(monkeypatch):
    log = wb.EventLog(wb.datasets.order_events())
    model = log.filter_variants(top=2).discover()
    whole = log.align(model).moves.to_arrow()
    monkeypatch.setattr(result, "MORSEL_ROWS", 1000)
    split = log.align(model).moves.to_arrow()
    assert split["case"].num_chunks > 1
    assert split.equals(whole)
    assert len(log.filter_length(1000).align(model).moves) == 0
