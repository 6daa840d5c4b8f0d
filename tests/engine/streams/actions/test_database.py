import datetime
import decimal
import json
import math
import uuid

import pyarrow as pa
import pytest

from tests.engine.streams.actions.support import AWKWARD, action, column, numbers
from tests.servers import PASSWORD
from workbench.engine import databases

MOMENT = datetime.datetime(2026, 1, 2, 3, 4, 5, 678, tzinfo=datetime.UTC)


def query(address, sql):
    if databases.is_postgresql(address):
        connection = databases.connect_postgresql(address, timeout=10)
    else:
        connection = databases.connect_sqlite(databases.sqlite_path(address), timeout=10)
    with connection, connection.cursor() as cursor:
        cursor.execute(sql)
        rows = cursor.fetch_arrow_table().to_pylist()
        if not databases.is_postgresql(address):
            connection.commit()
        return rows


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "odd ?#% name.db")
    return request.getfixturevalue("postgresql")


@pytest.fixture
def table():
    return f"t{uuid.uuid4().hex}"


def test_history_is_written_to_the_default_file(start):
    dispatcher = start().run(numbers(10_000), action("db_write", "hits"), send=False)
    assert query("workbench.sqlite", "SELECT * FROM hits") == numbers(10_000).to_pylist()
    assert dispatcher.counts["sent"] == 10_000


def test_values_and_names_survive(start, address):
    name = 'odd "table"; --'
    plain = {'a"; b?': AWKWARD, "digits": "007", "big": 2**62 + 1, "ratio": 0.1 + 0.2}
    plain |= {"far": -math.inf, "raw": b"\x00\xff", "ok": True, "gap": None}
    row = plain | {"at": MOMENT, "price": decimal.Decimal("1.10"), "tags": [{"k": "v"}]}
    row["took"] = datetime.timedelta(seconds=-90.5)
    assert start(database=address).run([row], action("db_write", name)).errors == []
    [stored] = query(address, f"SELECT * FROM {databases.quoted(name)}")
    assert {key: stored[key] for key in plain} == plain
    assert datetime.datetime.fromisoformat(str(stored["at"])) == MOMENT
    assert (stored["price"], json.loads(stored["tags"])) == ("1.10", [{"k": "v"}])


def test_a_template_gives_the_columns(start, address, table):
    write = action("db_write", table, '{"who": "${x}", "n": ${n}, "whole": ${json_payload}}')
    rows = [{"x": AWKWARD, "n": None}, {"x": "b", "n": 2}]
    assert start(database=address).run(rows, write).errors == []
    stored = query(address, f"SELECT * FROM {table}")
    assert [(it["who"], it["n"]) for it in stored] == [(AWKWARD, None), ("b", 2)]
    assert [json.loads(it["whole"]) for it in stored] == rows


def test_a_bad_row_fails_alone_in_a_table_of_the_users_own(start, address, table):
    query(address, f"CREATE TABLE {table} (note varchar(9) DEFAULT 'new', n int CHECK (n <> 7))")
    dispatcher = start(database=address).run(numbers(20), action("db_write", table))
    assert column(dispatcher.failures(), "row") == ['{"n":7}']
    expected = [{"note": "new", "n": n} for n in range(20) if n != 7]
    assert query(address, f"SELECT * FROM {table}") == expected


def test_a_column_that_the_table_lacks_is_named(start, address, table):
    dispatcher = start(database=address).run(numbers(1), action("db_write", table))
    [error] = dispatcher.run([{"n": 1, "extra": 2}], action("db_write", table)).errors
    assert "extra" in error


def test_a_locked_file_is_reported(start, tmp_path):
    with databases.connect_sqlite(tmp_path / "busy.db", timeout=1) as other:
        other.execute("CREATE TABLE held (n)").close()
        dispatcher = start(database="sqlite:///busy.db", timeout=0.02, retries=1)
        assert dispatcher.run(numbers(1), action("db_write", "t")).errors == ["busy.db is locked."]
    assert dispatcher.run(numbers(1), action("db_write", "t")).counts["sent"] == 1


def test_a_lost_connection_is_made_again(start, postgresql, table):
    dispatcher = start(database=f"{postgresql}?application_name={table}")
    dispatcher.run(numbers(1), action("db_write", f"public.{table}"))
    sessions = f"pg_stat_activity WHERE application_name = '{table}'"
    assert len(query(postgresql, f"SELECT pg_terminate_backend(pid, 5000) FROM {sessions}")) == 1
    assert dispatcher.run(pa.table({"n": [1]}), action("db_write", table)).errors == []
    assert query(postgresql, f"SELECT * FROM {table}") == [{"n": 0}, {"n": 1}]


@pytest.mark.parametrize("password", ["hunter2", "hunter%zz"])
def test_a_wrong_password_is_not_shown(start, postgresql, password):
    dispatcher = start(database=postgresql.replace(PASSWORD, password), retries=0)
    [error] = dispatcher.run(numbers(1), action("db_write", "t")).errors
    assert error.startswith("PostgreSQL")
    assert "hunter" not in error
