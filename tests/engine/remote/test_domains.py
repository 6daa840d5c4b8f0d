"""Cubes, logs and forecasts on worker processes give what they give here."""

import os
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb
from tests.engine.remote.clusters import local_client, write_parts
from tests.support import LOGS, assert_same, needs_logs
from workbench.engine.cubes import facts, snapshot
from workbench.engine.forecasting import edges
from workbench.engine.jobs import Job
from workbench.engine.remote import streamed
from workbench.engine.remote.forecasts import history
from workbench.extension.explorer import details


@pytest.fixture(scope="module")
def workspace():
    with local_client() as client:
        yield wb.Workspace(client=client)


@pytest.fixture(scope="module")
def spread(tmp_path_factory):
    def write(frame, parts=5):
        folder = tmp_path_factory.mktemp("parts")
        write_parts(pa.Table.from_pandas(frame, preserve_index=False), folder, parts)
        return folder

    return write


def assert_equal(found, expected):
    """Sums of durations may differ in their last digit. Nothing else may."""
    found, expected = found.to_arrow(), expected.to_arrow()
    assert found.schema == expected.schema
    for name in found.column_names:
        one, other = found[name], expected[name]
        if name.endswith(("total", "mean", "share", "longer_by")):
            if pa.types.is_duration(one.type):
                one, other = one.cast(pa.int64()), other.cast(pa.int64())
            assert_same(one.to_pylist(), other.to_pylist())
        else:
            assert one.equals(other), name


# Cubes

MEASURES = {
    "revenue": "SUM(revenue)",
    "price": "SUM(revenue) / SUM(quantity)",
    "typical": "MEDIAN(revenue)",
    "products": "COUNT_DISTINCT(product_id)",
}
REGIONS = wb.Hierarchy({"gap": {"North": 1, "South": -1}, "rest": ["East", "West"]})


@pytest.fixture(scope="module")
def sales():
    return wb.datasets.sales(45_000)


@pytest.fixture(scope="module")
def sales_folder(sales, spread):
    return spread(sales)


def rows_of(pivot):
    return pivot.to_arrow().to_pylist()


def test_an_inferred_cube_is_the_local_one(workspace, sales, sales_folder, monkeypatch):
    monkeypatch.setattr(snapshot, "FEWEST_ROWS_PREPARED", 1000)
    cube, local = wb.Cube(sales_folder, workspace=workspace), wb.Cube(sales)
    assert cube.snapshot.facts.on_cluster
    assert repr(cube) == repr(local)
    view = cube.default_view()
    assert view == local.default_view()
    assert_same(rows_of(cube.pivot(**view)), rows_of(local.pivot(**view)))
    scans, coarser = cube.snapshot.scans, {"rows": "sold_at.quarter", "filters": {"region": "East"}}
    assert_same(rows_of(cube.pivot(**coarser)), rows_of(local.pivot(**coarser)))
    assert cube.snapshot.scans == scans
    for field in ("region", "sold_at.quarter", "product_id"):
        assert cube.members(field) == local.members(field)


def test_pivots_rows_explanations_and_forecasts(workspace, sales, sales_folder):
    dimensions = {"region": REGIONS, "goods": ["category", "product_id"], "time": "sold_at"}
    dimensions["channel"] = "channel"
    cubes = wb.Cube(sales_folder, dimensions, MEASURES, workspace=workspace)
    cubes = cubes, wb.Cube(sales, dimensions, MEASURES)
    for view in (
        {"rows": "goods", "columns": "sold_at.year", "expand_rows": [["Camping"]]},
        {"rows": "region", "expand_rows": "all", "exclude": {"channel": "web"}},
        {"rows": "product_id", "top": 3, "filters": {"region": "gap"}},
    ):
        assert_same(*(rows_of(cube.pivot(**view, measures=[*MEASURES])) for cube in cubes))
    cell = {"sold_at.day": "2026-03-02", "channel": "web"}
    assert_equal(*(cube.rows(cell) for cube in cubes))
    months = [{"sold_at.month": month} for month in ("2026-02", "2026-03")]
    assert_same(*([*map(list, cube.explain("revenue", *months).steps)] for cube in cubes))
    found, expected = (cube.forecast("revenue", 2, by="channel", model="linear") for cube in cubes)
    assert_same(found.to_list(), expected.to_list())


def test_a_large_cube_keeps_its_times_and_members_on_the_workers(
    workspace, sales, sales_folder, monkeypatch
):
    monkeypatch.setattr(facts.SpreadFacts, "most_kept", 1000)
    cubes = wb.Cube(sales_folder, workspace=workspace), wb.Cube(sales)
    found, expected = (cube.forecast("revenue", 2, freq="day", model="naive") for cube in cubes)
    assert_same(found.history.to_list(), expected.history.to_list())
    with pytest.raises(wb.LimitError, match="`order_id` has over 1,000 members"):
        cubes[0].members("order_id")


def test_the_explorer_fetches_only_the_first_rows(workspace, sales, sales_folder, monkeypatch):
    monkeypatch.setattr(details, "MOST_FETCHED", 50)
    explorer = wb.explore(sales_folder, workspace=workspace, rows=["region"], columns=[])
    explorer.cells = [{"row": ["North"]}]
    north = int((sales.region == "North").sum())
    assert explorer.draw()["detail"]["subtitle"] == f"The first 50 of {north:,} rows"
    assert len(explorer.detail) == north
    assert "workspace=workspace" in explorer.python


def test_a_cube_never_mixes_old_and_new_files(workspace, sales, spread):
    folder = spread(sales[:1000])
    cube = wb.Cube(folder, ["region"], {"rows": "COUNT()"}, workspace=workspace)
    sales[:10].to_parquet(folder / "more.parquet", index=False)
    assert cube.value("rows") == 1000
    sales[:20].to_parquet(folder / "part-000.parquet", index=False)
    with pytest.raises(wb.CubeError, match="refresh"):
        cube.pivot(rows="region")
    cube.refresh()
    assert cube.value("rows") == 830


def test_a_cube_keeps_its_version_of_a_stored_table(workspace, sales, tmp_path):
    store = wb.Store(tmp_path)
    for start in (0, 500):
        store.write("sales", sales[start : start + 500])
    cube = wb.Cube(store.table("sales"), ["region"], {"rows": "COUNT()"}, workspace=workspace)
    store.write("sales", sales[:10])
    assert (cube.value("rows"), cube.is_outdated) == (1000, True)


def test_one_line_moves_everything(workspace, sales_folder):
    former = wb.default_workspace()
    workspace.make_default()
    try:
        counted = wb.aql("FOR s IN t COLLECT WITH COUNT INTO n RETURN n", {"t": sales_folder})
        assert counted.profile.executor == "cluster"
        assert wb.Cube(sales_folder, ["region"]).snapshot.facts.on_cluster
        options = {"case": "store_id", "activity": "channel", "timestamp": "sold_at"}
        assert wb.EventLog(sales_folder, **options).on_cluster
        assert not wb.EventLog(sales_folder, **options, workspace=former).on_cluster
    finally:
        former.make_default()
    with pytest.raises(wb.WorkbenchError, match="must be a workspace"):
        wb.EventLog(sales_folder, workspace=workspace.cluster.client)


# Logs

TABLES = ("variants", "dfg", "paths", "activities", "handovers", "rework", "quality")


@pytest.fixture(scope="module")
def events():
    """Every case lies in many files, and most events tie with another."""
    frame = wb.datasets.order_events(600).sample(frac=1, random_state=0)
    return frame.assign(timestamp=frame.timestamp.dt.ceil("D"))


@pytest.fixture(scope="module")
def logs(workspace, events, spread):
    return wb.EventLog(spread(events), workspace=workspace), wb.EventLog(events)


def assert_same_log(log, local, tables=TABLES):
    assert log.on_cluster
    assert log.summary() == local.summary()
    for table in tables:
        assert_equal(getattr(log, table)(), getattr(local, table)())
    assert_equal(log.to_local(), local)


def test_the_tables_of_a_log(logs):
    assert_same_log(*logs)
    for table in (
        lambda log: log.cases,
        lambda log: log.throughput(),
        lambda log: log.throughput("channel"),
        lambda log: log.throughput("variant"),
        lambda log: log.open_cases("7 days"),
        lambda log: log.quality("ties"),
        lambda log: log.timeline(log.cases.to_list()[7]["case"]),
        lambda log: log.with_calendar().bottlenecks(),
        lambda log: log.four_eyes("Check credit", "Approve order"),
        lambda log: log.deadline("Check credit", "Approve order", "1 day"),
        lambda log: log.compare(log.filter_length(9)).paths(),
        lambda log: log.filter_length(9).to_local().resources(),
    ):
        assert_equal(*map(table, logs))


@pytest.mark.parametrize(
    "narrow",
    [
        lambda log: log.filter_activities("Check credit", exclude=True).filter_variants([2, 5]),
        lambda log: log.filter_attribute("channel", "web").filter_duration("5 days"),
        lambda log: log.filter_cases(log.filter_variants(top=2), exclude=True),
        lambda log: log.filter_cases(log.must_precede("Approve order", "Ship goods")),
        lambda log: log.filter_length(100).filter_start("Check credit"),
    ],
    ids=["variants", "attribute", "another log", "breaches", "nothing left"],
)
def test_filters(logs, narrow):
    log, local = map(narrow, logs)
    assert_same_log(log, local, ["variants"])
    assert log.filters.to_arrow()[1:].equals(local.filters.to_arrow()[1:])


def assert_same_conformance(log, local, model):
    for method in ("replay", "align"):
        found, expected = (getattr(it, method)(model) for it in (log, local))
        assert (found.fitness, found.mean_fitness) == (expected.fitness, expected.mean_fitness)
        for table in ("cases", "deviations", "transitions"):
            assert_equal(getattr(found, table), getattr(expected, table))
    assert_equal(found.moves, expected.moves)
    assert log.precision(model) == local.precision(model)


def test_discovery_and_conformance(logs):
    model, expected = (log.discover(noise=0.4) for log in logs)
    assert repr(model) == repr(expected)
    assert_same_conformance(*logs, model)


@needs_logs
@pytest.mark.parametrize("name", ["receipt", "sepsis"])
def test_public_logs_with_times_as_text(workspace, spread, name):
    text = pd.read_csv(LOGS / f"{name}.csv", sep=None, engine="python", dtype=str, na_filter=False)
    text = text.sample(frac=1, random_state=0)
    log, local = wb.EventLog(spread(text), workspace=workspace), wb.EventLog(text)
    assert_same_log(log, local, ["variants", "paths"])
    assert_same_conformance(log, local, wb.ProcessModel.read(LOGS / f"{name}.pnml"))


def test_the_map_of_a_log(logs):
    choice = {"path": ["Check credit", "Approve order"], "among": list(logs[1].events.labels[1:])}
    state = {"measure": "median", "activities": 6, "filters": [choice]}
    found, expected = (wb.explore(log, **state) for log in logs)
    assert found.svg == expected.svg
    assert found.log.on_cluster
    with pytest.raises(wb.ProcessError, match="to_local"):
        found.view = "dots"


def test_what_needs_a_local_log_says_so(logs):
    log, _ = logs
    query = "FOR e IN log RETURN e.activity"
    for call in (log.resources, log.drivers, lambda: wb.aql(query, {"log": log})):
        with pytest.raises(wb.WorkbenchError, match="to_local"):
            call()
    with Job(memory_limit=1000).running(), pytest.raises(wb.LimitError, match="Filter it first"):
        log.to_local()


def test_what_one_case_shows_holds_for_all(workspace, spread):
    """Only the last case has a start, and a date that tells days from months."""
    frame = pd.DataFrame({"case": np.arange(200) // 2, "activity": ["a", "b"] * 100})
    frame = frame.assign(time=["01/02/2026 10:00", "02/01/2026 11:00"] * 100, lifecycle="complete")
    frame.loc[198:, ["activity", "time"]] = [["a", "13/01/2026 10:00"], ["a", "14/01/2026 10:00"]]
    frame.loc[198, "lifecycle"] = "start"
    log = wb.EventLog(spread(frame), workspace=workspace)
    assert_same_log(log, wb.EventLog(frame), ["variants", "activities", "quality"])


def test_bad_rows_are_named_as_in_the_whole_table(workspace, events, spread):
    frame = events.reset_index(drop=True)
    frame.loc[[1234, 3000], "activity"] = None
    folder = spread(frame)
    with pytest.raises(wb.ProcessError, match="`activity` is empty in 2 rows, first in 1,235"):
        wb.EventLog(folder, workspace=workspace)
    log = wb.EventLog(folder, workspace=workspace, drop_invalid=True)
    local = wb.EventLog(frame, drop_invalid=True)
    assert log.summary() == local.summary()
    for it in (log, log.to_local()):
        assert_equal(it.quality("missing activities"), local.quality("missing activities"))


# Forecasts


def assert_same_forecast(workspace, folder, frame, **options):
    options = {"time": "sold_at", "value": "revenue", "model": "linear"} | options
    found = wb.forecast(folder, 3, **options, workspace=workspace)
    expected = wb.forecast(frame, 3, **options)
    assert repr(found) == repr(expected)
    for table in (lambda it: it, lambda it: it.history, lambda it: it.series):
        assert table(found).to_arrow().equals(table(expected).to_arrow())
    return found


@pytest.fixture(scope="module")
def untidy(sales, spread):
    frame = sales.sample(frac=1, random_state=0, ignore_index=True)
    frame["sold_at"] = frame.sold_at.dt.floor("h").mask(frame.index % 997 == 0)
    frame.loc[[5, 30_000], "sold_at"] = pd.Timestamp("2031-01-01")
    frame.loc[::101, "revenue"] = np.nan
    frame.loc[7, "revenue"] = np.inf
    frame.loc[::7, "revenue"] *= -1
    frame = frame[~frame.sold_at.between("2026-12-12", "2027-01-01")]
    return spread(frame), frame


@pytest.mark.parametrize("agg", ["sum", "count", "mean", "median", "min", "max", "first", "last"])
def test_rows_are_rolled_up_to_the_last_digit(workspace, untidy, agg):
    found = assert_same_forecast(
        workspace, *untidy, by=["region", "channel"], freq="month", agg=agg
    )
    assert len(found.notes) >= 3


@pytest.mark.parametrize("agg", ["sum", "median", "last"])
def test_rows_that_are_too_many_to_hold(workspace, untidy, agg, monkeypatch):
    monkeypatch.setattr(streamed, "HELD_SHARE", 0)
    assert_same_forecast(workspace, *untidy, by="region", freq="month", agg=agg)


def test_the_calendar_is_decided_once(workspace, untidy, spread, monkeypatch):
    monkeypatch.setattr(edges, "DAYS_SAMPLED", 1000)
    assert_same_forecast(workspace, *untidy, agg="sum")
    frame = untidy[1].assign(sold_at=lambda it: it.sold_at.dt.strftime("%d/%m/%Y"))
    frame = frame.sort_values("sold_at")
    assert_same_forecast(workspace, spread(frame), frame, freq="week", by="region")
    monkeypatch.setattr(history, "MOST_TIMES", 1000)
    with pytest.raises(wb.ForecastError, match="several rows for the time"):
        wb.forecast(untidy[0], 3, time="sold_at", value="revenue", workspace=workspace)


def test_series_are_fitted_on_the_workers(workspace, spread):
    random, months = np.random.default_rng(0), pd.date_range("2020", periods=72, freq="MS")
    frame = pd.DataFrame({"shop": np.arange(200).repeat(72), "sold_at": np.tile(months, 200)})
    frame = frame.assign(revenue=random.gamma(9, 3, len(frame)))[70:]
    stages = []
    with Job(on_progress=lambda stage, _: stages.append(stage)).running():
        found = assert_same_forecast(workspace, spread(frame), frame, by="shop", model="theta")
    assert "Fitting models" in stages
    assert pickle.loads(pickle.dumps(found.predictor.method)).model == "theta"
    assert wb.Forecast.from_json(found.to_json()).to_list() == found.to_list()


# Trouble


def test_an_interrupt_leaves_the_log_usable(logs):
    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    with Job(on_progress=interrupt).running(), pytest.raises(KeyboardInterrupt):
        logs[0].paths()
    assert_equal(*(log.paths() for log in logs))


def test_a_killed_worker_changes_no_answer(workspace, logs, untidy):
    dask_client = workspace.cluster.client
    victims = list(dask_client.run(os.getpid).values())[:1]

    def kill(stage, fraction):
        if stage == "Rolling up the rows" and victims:
            os.kill(victims.pop(), 9)

    with Job(on_progress=kill).running():
        assert_same_forecast(workspace, *untidy, by="region", freq="month")
    assert not victims
    assert_same_log(*logs, ["variants", "paths"])
