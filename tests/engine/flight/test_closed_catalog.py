"""A remote query sees the published tables, and nothing else of the server."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import flight

import workbench as wb
from tests.engine.flight.plain import SALES, Plain, command, path

HIDDEN = pa.table({"_key": ["a", "b"], "source": ["a", "b"], "target": ["b", "a"], "pay": [7, 8]})
LINKS = pa.table({"_from": ["payroll/a"], "_to": ["payroll/b"]})
ROADS = HIDDEN.select(["source", "target"])


@pytest.fixture
def server(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wb.Result(HIDDEN).export("private.csv")
    wb.Result(HIDDEN).export("sqlite:///private.db", table="t")
    workspace = wb.Workspace()
    workspace.tables |= {"sales": SALES, "links": LINKS, "roads": ROADS, "payroll": HIDDEN}
    return serve(["sales", "links", "roads"], workspace=workspace)


def refusal(server, query, **bind):
    with pytest.raises(flight.FlightServerError) as raised:
        Plain(server).get({"query": query, "bind": bind})
    return json.loads(raised.value.extra_info)


@pytest.mark.parametrize(
    "query",
    [
        "FOR r IN {} RETURN r",
        "FOR s IN sales LET rows = (FOR r IN {} RETURN r.pay) RETURN rows",
        "FOR v IN 1..2 OUTBOUND 'a' {} RETURN v",
        "FOR v IN 1..2 OUTBOUND 'a' roads OPTIONS {{ vertices: {} }} RETURN v",
    ],
)
@pytest.mark.parametrize("place", ["private.csv", "*.csv", "sqlite:///private.db?table=t"])
def test_no_files_or_databases(server, query, place):
    local = query.format(json.dumps(place))
    assert len(server.service._workspace.aql(local))  # and this result is now in the cache
    for refused in (refusal(server, local), refusal(server, query.format("@p"), p=place)):
        assert "only the published tables" in refused["message"]
    assert "no table named" in refusal(server, query.format("@@p"), p=place)["message"]


def test_the_answer_does_not_tell_whether_a_file_exists(server, tmp_path):
    query = "FOR r IN @p RETURN r"
    assert refusal(server, query, p=str(tmp_path / "private.csv")) == refusal(server, query, p="x")


def test_a_path_cannot_be_bound_in_process_either(server):
    with pytest.raises(wb.QueryError, match="cannot be sent"):
        wb.connect(server).aql("FOR r IN @p RETURN r", {"p": Path("private.csv")})


def test_no_other_tables_of_the_workspace(server):
    plain = Plain(server)
    server.service._workspace.aql("FOR r IN payroll RETURN r")
    assert plain.names() == ["links", "roads", "sales"]
    for query in ("FOR r IN payroll RETURN r", "RETURN LENGTH(payroll)", "RETURN payroll"):
        assert "payroll" not in refusal(server, query)["hint"]
    for query in ("FOR r IN payrol RETURN r", "RETURN payrol", "RETURN @payrol"):
        assert "payroll" not in str(refusal(server, query))
    assert (
        "payroll" in refusal(server, "FOR v IN OUTBOUND 'payroll/a' links RETURN v.pay")["message"]
    )
    for ask in (plain.info, plain.schema):
        with pytest.raises(pa.ArrowException, match="no table named") as raised:
            ask(path("payrol"))
        assert "payroll" not in str(raised.value)


def test_only_the_tables_of_that_moment_are_published():
    workspace = wb.Workspace()
    workspace.tables["sales"] = SALES
    with workspace.serve() as server:
        workspace.tables["later"] = HIDDEN
        plain = Plain(server)
        plain.put("upload", SALES)
        assert plain.names() == ["sales", "upload"]
        assert list(workspace.tables) == ["sales", "later"]
        server.withdraw("sales")
        assert "no table named" in refusal(server, "FOR s IN sales RETURN s")["message"]


@pytest.mark.parametrize(
    "query",
    [
        "FOR s IN sales RETURN PREDICT('private.csv', s)",
        "FOR s IN sales RETURN PREDICT(@p, s)",
        "RETURN SENTIMENT('good', @p)",
        "RETURN TOKENS('good', '../' )",
        "RETURN read_text('private.csv')",
        "RETURN current_setting('temp_directory')",
        "FOR r IN `read_csv('private.csv')` RETURN r",
        "SELECT * FROM 'private.csv'",
    ],
)
def test_no_models_and_nothing_of_duckdb(server, query):
    assert refusal(server, query, p="private.csv")["kind"] == "QueryError"


def test_sql_in_names_and_values_stays_text(server):
    text = "x\"'); COPY (SELECT 1) TO 'made.csv'; --"
    plain = Plain(server)
    plain.put(text, pa.table({text: [text]}))
    query = {"query": "FOR r IN @@t FILTER r[@t] == @t SORT r[@t] RETURN r", "bind": {"t": text}}
    assert plain.get(query).to_pydict() == {text: [text]}
    assert not Path("made.csv").exists()


def test_errors_name_no_path_of_the_server(serve, tmp_path, caplog):
    damaged = tmp_path / "confidential.parquet"
    damaged.write_text("not Parquet")
    tables = {
        "damaged": damaged,
        "gone": tmp_path / "confidential.csv",
        "database": wb.read(f"sqlite:///{tmp_path}/confidential.db", table="confidential"),
    }
    tables["gone"].touch()
    plain = Plain(serve(tables))
    tables["gone"].unlink()
    for name in tables:
        query = f"FOR r IN {name} RETURN r"
        for ask, argument in (
            (plain.get, name),
            (plain.get, query),
            (plain.info, path(name)),
            (plain.schema, path(name)),
            (plain.schema, command(query)),
        ):
            with pytest.raises(pa.ArrowException, match="cannot read a table") as raised:
                ask(argument)
            told = f"{raised.value} {getattr(raised.value, 'extra_info', '')}"
            for secret in ("confidential", tmp_path, Path(wb.__file__).parent, sys.prefix):
                assert str(secret) not in told
    assert "confidential.parquet" in caplog.text


@pytest.mark.parametrize("name", ["absent.parquet", "absent/*.csv"])
def test_a_wrong_path_is_told_to_whoever_publishes_it(serve, tmp_path, name):
    with pytest.raises(wb.FileError, match=r"`sales` cannot be published.*absent"):
        serve({"sales": tmp_path / name})


def test_a_view_does_not_give_away_its_query(serve, tmp_path):
    store, workspace = wb.Store(tmp_path), wb.Workspace()
    store.write("payroll", [{"pay": 2}])
    query = "FOR p IN payroll COLLECT AGGREGATE n = SUM(p.pay) RETURN { n }"
    view = workspace.view("totals", query, {"payroll": store.table("payroll")})
    plain = Plain(serve({"totals": view}))
    assert plain.get("FOR t IN totals RETURN t.n")[0].to_pylist() == [2]
    store.drop("payroll")
    with pytest.raises(wb.WorkbenchError, match="payroll"):
        view.result()
    for ticket in ("totals", "FOR t IN totals RETURN t"):
        with pytest.raises(flight.FlightServerError) as raised:
            plain.get(ticket)
        assert "payroll" not in f"{raised.value} {raised.value.extra_info}"
