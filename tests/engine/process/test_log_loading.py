import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import workbench as wb
from tests.support import LOGS, needs_logs

EXPECTED = json.loads((LOGS / "expected.json").read_text()) if LOGS.exists() else {}


def frame(*rows, columns=("case", "activity", "timestamp")):
    return pd.DataFrame(rows, columns=list(columns))


def traces(log):
    return log.to_pandas().groupby("case")["activity"].agg(lambda steps: "".join(steps)).to_dict()


def findings(log):
    return {row["check"]: row["rows"] for row in log.quality().to_list() if row["rows"]}


@needs_logs
@pytest.mark.parametrize("name", EXPECTED or ["absent"])
def test_the_public_logs(name):
    expected = EXPECTED[name]
    log = wb.EventLog(LOGS / name, lifecycle=None)
    dfg = log.dfg().to_pandas()
    found = {
        "events": len(log),
        "cases": len(log.cases),
        "activities": len(log.activities()),
        "variants": len(log.variants()),
        "dfg_edges": len(dfg),
        "dfg_total": dfg["count"].sum(),
        **{role: log.columns[role] for role in ("case", "activity", "timestamp")},
    }
    assert found == {key: expected[key] for key in found}


@pytest.mark.parametrize("longest", [5, 3_000])
@pytest.mark.parametrize("activities", [4, 300])
def test_order_variants_and_follows_agree_with_pandas(longest, activities):
    random = np.random.default_rng(longest)
    rows = 150_000
    table = pd.DataFrame(
        {
            "case": random.integers(0, rows // longest, rows),
            "activity": random.integers(0, activities, rows),
            "timestamp": random.integers(0, 2 * longest, rows).astype("M8[s]"),
        }
    )
    log = wb.EventLog(table)

    ordered = table.sort_values(["case", "timestamp"], kind="stable")
    assert log.to_pandas()["activity"].tolist() == ordered["activity"].tolist()
    variants = ordered.groupby("case")["activity"].agg(tuple).value_counts()
    expected = sorted((-count, trace) for trace, count in variants.items())
    assert [(-row["cases"], tuple(row["variant"])) for row in log.variants().to_list()] == expected
    pairs = ordered.assign(source=ordered.groupby("case")["activity"].shift()).dropna()
    follows = pairs.groupby(["source", "activity"])["case"].agg(["size", "nunique"])
    dfg = log.dfg().to_pandas().sort_values(["source", "target"])
    assert dfg[["count", "cases"]].to_numpy().tolist() == follows.to_numpy().tolist()


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.sample(frac=1, random_state=1),
        lambda table: table.astype({"activity": "category", "resource": object}),
        lambda table: table.astype({"timestamp": "str", "start_timestamp": "M8[ns]"}),
        lambda table: table.set_index("case"),
        lambda table: wb.aql("FOR e IN t RETURN e", {"t": table}),
        lambda table: table.to_dict("records"),
        wb.EventLog,
        pl.from_pandas,
        pa.table,
    ],
    ids=["shuffled", "categories", "text", "index", "result", "dicts", "log", "polars", "arrow"],
)
def test_any_source_in_any_order_gives_the_same_log(convert):
    table = wb.datasets.order_events(200)
    assert wb.EventLog(convert(table)).to_arrow() == wb.EventLog(table).to_arrow()


def test_ties_keep_their_rows_order_unless_a_column_says_otherwise():
    table = frame(*[(1, name, "2026-01-01") for name in "bca"]).assign(step=[2, 3, 1])
    assert traces(wb.EventLog(table)) == {1: "bca"}
    assert traces(wb.EventLog(table, order="step")) == {1: "abc"}
    assert findings(wb.EventLog(table)) == {"ties": 2}


def test_mixed_offsets_are_converted():
    times = ["2026-03-29T03:10+02:00", "2026-03-29T01:20Z", "2026-03-29T01:50+01:00"]
    for values in (times, map(datetime.datetime.fromisoformat, times)):
        assert traces(wb.EventLog(frame(*zip([1] * 3, "bca", values, strict=True)))) == {1: "abc"}


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        (["1", "2", "NA"], ["1", "2", "NA"]),
        (["007", "7"], ["007", "7"]),
        (["1.10", "1.1", "1e3"], ["1.1", "1.10", "1e3"]),
        (["9007199254740993", "10"], [10, 9007199254740993]),
    ],
)
def test_case_ids_in_a_file_are_exact(tmp_path, spelt, expected):
    path = tmp_path / "log.csv"
    path.write_text("Case ID,Activity,Time\n" + "".join(f"{id},a,2026-01-01\n" for id in spelt))
    assert wb.EventLog(path).cases.to_arrow()["case"].to_pylist() == expected


def test_keys_of_several_columns_stay_apart():
    table = frame(("a+b", "c", "x", "2026-01-01"), ("a", "b+c", "x", "2026-01-01"), columns="pqrt")
    log = wb.EventLog(table, case=["p", "q"], activity="r", timestamp="t")
    assert [(row["p"], row["q"]) for row in log.cases.to_list()] == [("a", "b+c"), ("a+b", "c")]


def test_editing_the_frame_leaves_the_log_alone():
    table = wb.datasets.order_events(20)
    log = wb.EventLog(table)
    before = log.to_pandas()
    table.loc[:, "amount"] = 0.0
    table.loc[0, "resource"] = "someone"
    pd.testing.assert_frame_equal(log.to_pandas(), before)


def lifecycle_log(text, **options):
    """Each word is an activity, `<` for start or `>` for complete, and any instance."""
    kinds = {"<": "START", ">": "complete", "?": "schedule", "!": "ate_abort"}
    rows = [
        (1, word[0], at, kinds[word[1]], word[2:] or None) for at, word in enumerate(text.split())
    ]
    columns = ("case", "activity", "timestamp", "lifecycle", "concept:instance")
    return wb.EventLog(frame(*rows, columns=columns), unit="s", **options)


@pytest.mark.parametrize(
    ("text", "expected", "found"),
    [
        ("a? a< b> a>", ["b22", "a13"], {"other lifecycle steps": 1}),
        ("a< a< a> a>", ["a02", "a13"], {}),
        ("a<1 a<2 a>2 a>1", ["a12", "a03"], {}),
        ("a<1 a>2", ["a01"], {}),
        ("a< a! b!", ["a01"], {"other lifecycle steps": 1}),
        ("a> a<", ["a00", "a11"], {"unpaired starts": 1, "unpaired ends": 1}),
    ],
)
def test_lifecycles_are_paired(text, expected, found):
    log = lifecycle_log(text)
    events = log.to_pandas()
    starts, ends = events.get("start_timestamp", events.timestamp), events.timestamp
    spelt = events.activity + starts.dt.second.astype("str") + ends.dt.second.astype("str")
    assert spelt.tolist() == expected
    assert findings(log) == found
    assert len(lifecycle_log(text, lifecycle=None)) == len(text.split())


def test_a_start_pairs_with_an_end_at_the_same_time_in_an_earlier_row():
    rows = [(1, "a", "2026-01-01", kind) for kind in ("complete", "start")]
    log = wb.EventLog(frame(*rows, columns=("case", "activity", "timestamp", "lifecycle")))
    assert len(log) == 1


def test_a_start_column_with_gaps():
    table = frame(
        (1, "a", "2026-01-01", "2026-01-03"),
        (1, "b", None, "2026-01-04"),
        (1, "c", "2026-01-05", None),
        (1, "d", "2026-01-09", "2026-01-06"),
        columns=("case", "activity", "Start Date", "End Date"),
    )
    log = wb.EventLog(table)
    assert log.cases.to_list()[0]["duration"] == datetime.timedelta(days=5)
    assert findings(log) == {"unpaired starts": 1, "starts after ends": 1}


GOOD = (1, "a", "2026-01-01 09:00")


@pytest.mark.parametrize(
    ("row", "message", "check"),
    [
        ((None, "b", GOOD[2]), "`case` is empty in row 2", "missing cases"),
        ((1, " ", GOOD[2]), "`activity` is empty in row 2", "missing activities"),
        ((1, "b", ""), "`timestamp` is empty in row 2", "missing times"),
        ((1, "b", "soon"), r"`timestamp` is not a time in row 2 \(`soon`\)", "unreadable times"),
        ((1, "b", "2026-02-30 09:00"), "not a time in row 2", "unreadable times"),
    ],
)
def test_a_bad_row_is_named_or_set_aside_on_request(row, message, check):
    table = frame(GOOD, row, (2, *GOOD[1:]))
    with pytest.raises(wb.ProcessError, match=message):
        wb.EventLog(table)
    log = wb.EventLog(table, drop_invalid=True)
    assert traces(log) == {1: "a", 2: "a"}
    assert [each["source_row"] for each in log.quality(check).to_list()] == [2]
    assert "1 rows set aside" in repr(log)


def test_a_blank_row_is_counted():
    assert findings(wb.EventLog(frame(GOOD, (None, None, None)))) == {"blank rows": 1}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (frame(GOOD, columns="xyz"), {}, "usual name for the case"),
        (frame(GOOD), {"activity": "activty"}, "Did you mean `activity`"),
        (frame((1, "a", 5)), {}, 'unit="s"'),
        (frame((1, "a", 10**18)), {"unit": "s"}, "too large"),
        (frame((1, "a", True)), {}, "holds bools"),
        (frame((1, "a", "01/02/2026")), {}, "dayfirst"),
        (frame(([1], "a", GOOD[2])), {}, "`case` holds arrays"),
        (frame(GOOD).assign(state="open"), {"lifecycle": "state"}, "neither `start`"),
    ],
)
def test_errors_name_the_cause(table, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.EventLog(table, **options)


def test_days_first():
    table = frame((1, "b", "01/02/2026"), (1, "a", "02/01/2026"))
    assert traces(wb.EventLog(table, dayfirst=True)) == {1: "ab"}


def test_a_log_without_times_has_an_order_and_no_durations():
    log = wb.EventLog(frame((1, "b"), (1, "a"), columns=("case", "activity")), timestamp=None)
    assert traces(log) == {1: "ba"}
    assert log.variants().to_list()[0]["median"] is None
    with pytest.raises(wb.ProcessError, match="needs timestamps"):
        log.bottlenecks()


def test_duplicates_disorder_and_unfinished_cases_are_found():
    table = wb.datasets.order_events(2_000)
    cut = table[table["timestamp"] < "2025-07-01"]
    log = wb.EventLog(pd.concat([cut, cut.iloc[[5]]]))
    assert findings(log)["duplicates"] == findings(log)["out of order"] == 1
    still_open = set(cut["case"]) & set(table["case"][table["timestamp"] >= "2025-07-01"])
    flagged = set(log.quality("unfinished cases").to_pandas()["case"])
    assert flagged <= still_open
    assert len(flagged) > 0.8 * len(still_open)
