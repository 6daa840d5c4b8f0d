from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb

ENDLESS = "FOR a IN 1..1000000 FOR b IN 1..1000000 FILTER SIN(a * b) > a RETURN a"
SALES = pd.DataFrame({"shop": ["a", "b", "a", None], "units": [1, 2, 3, None]})
GROUPED = """FOR s IN sales FILTER s.units > 1
    COLLECT shop = s.shop WITH COUNT INTO n SORT n RETURN { shop, n }"""


def test_a_time_out_stops_the_query_and_the_workspace_goes_on(workspace):
    with pytest.raises(wb.TimedOut, match=r"0\.2 s"):
        workspace.aql(ENDLESS, timeout=0.2)
    assert workspace.aql("RETURN 1").to_list() == [1]


def test_an_interrupt_stops_the_kernels():
    def interrupt(stage, fraction):
        if stage == "Grouping":
            raise KeyboardInterrupt

    workspace = wb.Workspace(executor="kernels")
    table = pa.concat_tables([pa.table({"x": np.arange(1e6)})] * 2000)
    query = "FOR r IN t COLLECT AGGREGATE v = VARIANCE(r.x) RETURN v"
    with pytest.raises(KeyboardInterrupt):
        workspace.aql(query, {"t": table}, on_progress=interrupt)
    assert workspace.aql(query, {"t": table[:3]}).to_list() == [1]


def test_background_queries(workspace):
    endless, tables = workspace.submit(ENDLESS), {"sales": SALES}
    quick = workspace.submit(GROUPED, tables)
    tables.clear()
    assert len(quick.result()) == 2
    with pytest.raises(wb.TimedOut, match="still running"):
        endless.result(timeout=0.01)
    endless.cancel()
    with pytest.raises(wb.Cancelled, match="cancelled"):
        endless.result()
    with pytest.raises(wb.QueryError, match="nowhere"):
        workspace.submit("FOR r IN nowhere RETURN r").result()


def test_threads_share_a_workspace(workspace):
    frame = pd.DataFrame({"k": ["a", "b", "c"] * 50_000, "n": np.arange(150_000)})
    query = "FOR r IN t FILTER r.n < @most COLLECT k = r.k AGGREGATE n = SUM(r.n) RETURN n"
    limits = range(1000, 150_000, 4000)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda most: workspace.aql(query, {"t": frame}, {"most": most}), limits)
    expected = [frame[:most].groupby("k")["n"].sum().tolist() for most in limits]
    assert [result.to_list() for result in results] == expected


def test_a_result_larger_than_memory_spills():
    workspace = wb.Workspace(memory_limit="128MB", threads=2)
    before = pa.total_allocated_bytes()
    result = workspace.aql("FOR n IN 1..12000000 SORT n DESC RETURN { n, half: n / 2 }")
    assert result.to_arrow().nbytes > workspace.memory_limit
    assert pa.total_allocated_bytes() - before < workspace.memory_limit / 4
    assert workspace.aql("FOR r IN t LIMIT 1 RETURN r.n", {"t": result}).to_list() == [12_000_000]


def test_a_huge_cross_join_is_refused(workspace):
    with pytest.raises(wb.LimitError, match="1,000,000,000,000 combinations"):
        workspace.aql("FOR a IN 1..1000000 FOR b IN 1..1000000 RETURN a + b")


def test_explain_names_steps_and_executors_without_running():
    plan = wb.Workspace(executor="kernels").explain(GROUPED, {"sales": SALES})
    assert [(step.description, step.executor) for step in plan.steps] == [
        ("scan sales: shop, units", "kernels"),
        ("filter on units", "kernels"),
        ("group by shop: count", "kernels"),
    ]
    assert plan.steps[0].estimated_rows == 4
    assert wb.Workspace().explain(f"RETURN LENGTH({ENDLESS})").seconds is None


def test_a_profile_has_rows_and_times(workspace):
    profile = workspace.aql(GROUPED, {"sales": SALES}, profile=True).profile
    assert all(step.seconds >= 0 for step in profile.steps)
    assert any(step.description == "order by" and step.rows == 2 for step in profile.steps)
    assert "estimated rows" in repr(profile)


def test_a_date_that_python_cannot_hold_is_explained():
    with pytest.raises(wb.WorkbenchError, match="9999"):
        wb.aql('RETURN DATE_ADD("9999-12-31", 1, "y")').to_list()


def test_statistics(workspace):
    shop, units = workspace.statistics(SALES).to_list()
    assert (shop["type"], shop["nulls"], shop["distinct"], shop["max"]) == ("string", 1, 2, "b")
    assert (units["rows"], units["min"], units["mean"]) == (4, "1", 2)


def test_each_workspace_has_its_own_tables():
    workspace = wb.Workspace()
    workspace.tables["sales"] = SALES
    assert workspace.aql("RETURN LENGTH(sales)").to_list() == [4]
    with pytest.raises(wb.QueryError, match="sales"):
        wb.aql("RETURN LENGTH(sales)")


@pytest.mark.parametrize("options", [{"threads": 0}, {"memory_limit": "lots"}, {"executor": "gpu"}])
def test_bad_options_are_named(options):
    with pytest.raises(wb.WorkbenchError, match=next(iter(options))):
        wb.Workspace(**options)
