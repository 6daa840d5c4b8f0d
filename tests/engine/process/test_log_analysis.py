"""Filters, performance and rules, against plain Python and pandas."""

import datetime
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import workbench as wb

DAY = datetime.timedelta(days=1)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(5)
    rows = 1_500
    ends = np.datetime64("2026-01-01", "us") + random.integers(0, 400, rows).astype("m8[h]")
    table = pd.DataFrame(
        {
            "case": random.integers(0, 300, rows),
            "activity": random.choice(list("abcd"), rows),
            "start_timestamp": ends - random.integers(0, 30, rows).astype("m8[h]"),
            "timestamp": ends,
            "resource": random.choice(["x", "y", "z", None], rows),
            "cost": random.integers(0, 50, rows),
        }
    )
    return table.sort_values(["case", "timestamp"], kind="stable", ignore_index=True)


@pytest.fixture(scope="module")
def log(table):
    return wb.EventLog(table)


@pytest.fixture(scope="module")
def cases(table):
    return {case: list(rows.itertuples()) for case, rows in table.groupby("case")}


def ids(table):
    return set(table.to_arrow()["case"].to_pylist())


def word(events):
    return "".join(event.activity for event in events)


def span(events):
    return min(event.start_timestamp for event in events), events[-1].timestamp


FROM, TO = pd.Timestamp("2026-01-03"), pd.Timestamp("2026-01-12")
FILTERS = [
    ("activities", [["a", "b"]], {"keep": "cases"}, lambda it: {"a", "b"} & set(word(it))),
    ("start", ["a"], {}, lambda it: word(it)[0] == "a"),
    ("end", [["a", "d"]], {}, lambda it: word(it)[-1] in "ad"),
    ("length", [3, 5], {}, lambda it: 3 <= len(it) <= 5),
    ("duration", ["1 week 2d"], {}, lambda it: span(it)[1] - span(it)[0] >= 9 * DAY),
    ("time", [FROM, TO], {}, lambda it: span(it)[1] >= FROM and span(it)[0] < TO),
    ("time", [FROM, TO], {"keep": "contained"}, lambda it: FROM <= span(it)[0] <= span(it)[1] < TO),
    ("time", ["2026-01-03", TO], {"keep": "started"}, lambda it: FROM <= span(it)[0] < TO),
    ("time", [None, TO], {"keep": "completed"}, lambda it: span(it)[1] < TO),
    ("variants", [[["a", "b"], ["c"]]], {}, lambda it: word(it) in ("ab", "c")),
    ("attribute", ["resource", ["x", None]], {}, lambda it: {e.resource for e in it} - {"y", "z"}),
    ("attribute", ["cost"], {"at_least": 47.5}, lambda it: max(e.cost for e in it) > 47),
    ("attribute", ["cost", [3.0, 4.5]], {}, lambda it: 3 in [e.cost for e in it]),
    ("rework", ["b"], {"at_least": 3}, lambda it: word(it).count("b") >= 3),
    ("cases", [["1", "2", "none"]], {}, lambda it: it[0].case in (1, 2)),
]


@pytest.mark.parametrize(("name", "arguments", "options", "passes"), FILTERS)
def test_case_filters(log, cases, name, arguments, options, passes):
    expected = {case for case, events in cases.items() if passes(events)}
    assert 0 < len(expected) < len(cases)
    method = getattr(log, f"filter_{name}")
    assert ids(method(*arguments, **options)) == expected
    assert ids(method(*arguments, **options, exclude=True)) == cases.keys() - expected


def related(one, other, resource):
    known = isinstance(one.resource, str) and isinstance(other.resource, str)
    return resource == "any" or (known and (one.resource == other.resource) == (resource == "same"))


@pytest.mark.parametrize("resource", ["any", "same", "different"])
@pytest.mark.parametrize("within", [None, 2 * DAY])
@pytest.mark.parametrize("directly", [False, True])
@pytest.mark.parametrize("pair", ["ab", "aa"])
def test_follows(log, cases, pair, directly, within, resource):
    def passes(events):
        pairs = itertools.pairwise(events) if directly else itertools.combinations(events, 2)
        return any(
            word([one, other]) == pair
            and related(one, other, resource)
            and (within is None or other.timestamp - one.timestamp <= within)
            for one, other in pairs
        )

    found = log.filter_follows(*pair, directly=directly, within=within, resource=resource)
    assert ids(found) == {case for case, events in cases.items() if passes(events)}


def test_filters_stack_and_undo(log, table):
    filtered = log.filter_activities("a", exclude=True).filter_variants(top=2)
    assert (
        filtered.undo().to_pandas()["cost"].tolist()
        == table["cost"][table.activity != "a"].tolist()
    )
    assert filtered.undo().undo() is log
    assert [(row["filter"], row["keeps"]) for row in filtered.filters.to_list()] == [
        ("filter_activities('a', exclude=True)", "events"),
        ("filter_variants(top=2)", "cases"),
    ]
    assert len(filtered.variants()) == 2
    assert len(filtered.filter_start("a")) == 0  # known to the log, although filtered out


def test_coverage_takes_just_enough_variants(log):
    cumulative = log.variants().to_pandas()["cumulative"]
    assert len(log.filter_variants(coverage=0.3).variants()) == (cumulative < 0.3).sum() + 1


TABLES = "variants dfg activities paths bottlenecks rework resources handovers open_cases drivers"


@pytest.mark.parametrize("method", TABLES.split())
def test_a_log_with_nothing_left_gives_empty_tables(log, method):
    empty = log.filter_length(at_least=1_000)
    assert len(getattr(empty, method)()) == len(empty.cases) == len(empty.to_pandas()) == 0
    assert ids(empty.filter_start("a").filter_duration("1d").deadline("a", "b", "1d")) == set()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda log: log.filter_start("e"), "no activity `e`"),
        (lambda log: log.filter_duration(3), "must be a duration"),
        (lambda log: log.filter_duration("3"), "not '3'"),
        (lambda log: log.filter_time("01/02/2026"), "must be a time"),
        (lambda log: log.filter_length("3"), "must be a number"),
        (lambda log: log.filter_attribute("cots", 1), "Did you mean `cost`"),
        (lambda log: log.filter_attribute("cost", "1"), "holds numbers"),
        (lambda log: log.filter_variants(), "one of"),
        (lambda log: log.filter_variants(0), "no variant 0"),
        (lambda log: log.filter_activities("a", keep="case"), "Did you mean `cases`"),
        (lambda log: log.throughput("cost"), "several values"),
        (lambda log: log.timeline(-1), "no case"),
        (lambda log: log.open_cases("1 ms"), "rows"),
        (lambda log: log.with_calendar(hours=("17:00", "09:00")), "`hours`"),
        (lambda log: log.with_calendar(days="Mo"), "calendar is wrong"),
        (lambda log: log.undo(), "no filter"),
    ],
)
def test_mistakes_are_named(log, call, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        call(log)


def with_waits(table, column):
    before = table.groupby("case").shift()
    waits = (table["start_timestamp"] - before["timestamp"]).clip(lower=pd.Timedelta(0))
    return table.assign(source=before[column], target=table[column], wait=waits)


@pytest.mark.parametrize(
    ("method", "column"), [("bottlenecks", "activity"), ("handovers", "resource")]
)
def test_waiting_on_paths(log, table, method, column):
    steps = with_waits(table, column)
    if column == "resource":
        steps = steps[steps.source != steps.target]
    groups = steps.groupby(["source", "target"])
    expected = groups["wait"].agg(count="size", total="sum", median="median", mean="mean")
    expected = expected.assign(p90=groups["wait"].quantile(0.9), cases=groups["case"].nunique())
    found = getattr(log, method)().to_pandas()
    assert found["total" if column == "activity" else "count"].is_monotonic_decreasing
    found = found.set_index(["source", "target"]).sort_index()[list(expected)]
    assert np.allclose(found.astype("int64"), expected.astype("int64"), rtol=0, atol=1)


def test_activities_and_rework(log, table):
    steps = with_waits(table, "activity").assign(service=table.timestamp - table.start_timestamp)
    groups = steps.groupby("activity")
    found = log.activities().to_pandas().set_index("activity").sort_index()
    assert found["waiting_median"].tolist() == groups["wait"].median().tolist()
    assert found["service_total"].tolist() == groups["service"].sum().tolist()
    repeats = steps[steps.duplicated(["case", "activity"])].groupby("activity")
    found = log.rework().to_pandas().set_index("activity").sort_index()
    assert found["repeats"].tolist() == repeats.size().tolist()
    assert found["cases"].tolist() == repeats["case"].nunique().tolist()
    assert found["total"].tolist() == (repeats["wait"].sum() + repeats["service"].sum()).tolist()


def test_utilisation_counts_overlapping_work_once(log, table):
    for row in log.filter_cases(range(10)).resources().to_list():
        own = table[(table.resource == row["resource"]) & (table.case < 10)]
        spans = zip(own.start_timestamp, own.timestamp, strict=True)
        hours = {hour for start, end in spans for hour in pd.date_range(start, end, freq="h")[1:]}
        assert row["busy"] == datetime.timedelta(hours=len(hours))
        assert row["active"] == own.timestamp.max() - own.start_timestamp.min()
        assert row["activities"] == own.activity.nunique()


def test_open_cases_throughput_and_timeline(log, cases):
    spans = [span(events) for events in cases.values()]
    for row in log.open_cases().to_list():
        assert row["timestamp"].time() == datetime.time()
        assert row["open"] == sum(start <= row["timestamp"] < end for start, end in spans)
    durations = pd.Series([end - start for start, end in spans])
    (row,) = log.throughput().to_list()
    assert (row["median"], row["max"]) == (durations.median(), durations.max())
    assert log.timeline(7).to_list()[-1]["elapsed"] == span(cases[7])[1] - span(cases[7])[0]


def test_rules(log, table, cases):
    def breaking(broken):
        return sorted(
            (case, event.timestamp)
            for case, events in cases.items()
            for at, event in enumerate(events)
            if broken(events[:at], event, events[at + 1 :])
        )

    def listed(result):
        return sorted((row["case"], row["timestamp"]) for row in result.to_list())

    def is_late(_, event, later):
        answers = [other.timestamp for other in later if other.activity == "b"]
        return (
            event.activity == "a"
            and [*answers, table.timestamp.max()][0] - event.timestamp > 3 * DAY
        )

    def is_by_one_person(earlier, event, _):
        return any(
            word([it, event]) in ("ab", "ba") and related(it, event, "same") for it in earlier
        )

    assert listed(log.deadline("a", "b", "3 days")) == breaking(is_late)
    assert listed(log.four_eyes("a", "b")) == breaking(is_by_one_person)
    assert listed(log.must_follow("a", "b")) == breaking(
        lambda _, event, later: event.activity == "a" and "b" not in word(later)
    )
    assert listed(log.must_precede("a", "b")) == breaking(
        lambda earlier, event, _: event.activity == "b" and "a" not in word(earlier)
    )


def test_working_time_follows_the_local_clock():
    times = pd.to_datetime(["2026-03-26 09:00", "2026-04-02 09:00"]).tz_localize("Europe/Paris")
    log = wb.EventLog(pd.DataFrame({"case": 1, "activity": ["a", "b"], "timestamp": times}))
    working = log.with_calendar(holidays=["2026-03-31"])
    assert working.cases.to_list()[0]["duration"] == datetime.timedelta(hours=32)
    assert len(working.filter_duration("4 days", "4 days")) == 2
    assert working.events.clock.describe(32 * 3600e6) == "32 working hours"


def test_drivers_find_what_the_example_log_hides():
    log = wb.EventLog(wb.datasets.order_events())
    assert log.drivers().to_list()[0]["attribute"] == "amount"

    unapproved = log.must_precede("Approve order", "Ship goods")
    first = log.drivers(unapproved).to_list()[0]
    assert (first["attribute"], first["value"]) == ("channel", "shop")

    cases = log.cases.to_pandas()
    chosen = cases["case"] % 7 == 0
    chosen |= (cases["channel"] == "phone") & (cases["case"] % 11 == 0)
    first = log.drivers(cases[chosen]).to_list()[0]
    counts = pd.crosstab(cases["channel"] == "phone", chosen)
    tests = 3 + 4
    assert first["p_value"] == pytest.approx(tests * fisher_exact(counts, "greater").pvalue)


def test_two_cohorts():
    log = wb.EventLog(wb.datasets.order_events())
    web, phone = (log.filter_attribute("channel", name) for name in ("web", "phone"))
    comparison = web.compare(phone, names=("web", "phone"))
    first = comparison.activities().to_list()[0]
    changed = len(phone.filter_activities("Change order", keep="cases").cases)
    assert (first["activity"], first["share_phone"]) == ("Change order", changed / len(phone.cases))
    assert "Change order" in comparison.paths().to_list()[0].values()
    assert log.throughput("channel").to_pandas()["cases"].sum() == len(log.cases)


def test_miners_in_one_table():
    log = wb.EventLog(wb.datasets.order_events(300))
    rows = {row["model"]: row for row in log.evaluate().to_list()}
    assert list(rows) == ["alpha", "heuristic", "inductive", "inductive, noise 0.2"]
    assert (rows["inductive"]["fitness"], rows["inductive"]["sound"]) == (1.0, True)
    model = log.discover(noise=0.5)
    (row,) = log.evaluate({"strict": model}).to_list()
    assert (row["fitness"], row["precision"]) == (log.align(model).fitness, log.precision(model))
