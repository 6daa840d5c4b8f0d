import datetime
import decimal
import itertools
import random
import subprocess
import sys
import traceback

import pyarrow as pa
import pytest

import workbench as wb
from tests.servers import HOST, PASSWORD, postgresql, refusing_port  # noqa: F401
from workbench.cli import main
from workbench.engine import databases

_numbers = itertools.count()


class Database:
    """A database, and the name of a table that it does not have yet."""

    def __init__(self, url):
        self.url, self.name = url, f"table_{next(_numbers)}"
        self.is_postgresql = databases.is_postgresql(url)

    def execute(self, *statements):
        if self.is_postgresql:
            connection = databases.connect_postgresql(self.url, timeout=10)
        else:
            connection = databases.connect_sqlite(databases.sqlite_path(self.url), timeout=10)
        with connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement.replace("{t}", self.name))
            if not self.is_postgresql:
                connection.commit()

    def source(self):
        return wb.read(self.url, table=self.name)

    def rows(self):
        return self.source().to_arrow().to_pylist()

    def write(self, rows, **options):
        table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
        wb.Result(table).export(self.url, table=self.name, **options)


@pytest.fixture
def pg(postgresql):  # noqa: F811
    return Database(postgresql)


@pytest.fixture
def lite(tmp_path):
    return Database(f"sqlite:///{tmp_path}/shop.db")


@pytest.fixture(params=["pg", "lite"])
def db(request):
    return request.getfixturevalue(request.param)


def fetched_rows(result):
    return next(step.rows for step in result.profile.steps if step.executor == "source")


def test_values_come_back(db):
    moment = datetime.datetime(2026, 3, 1, 9, 30, 0, 250)
    row = {
        "n": 2**62 + 1,
        'x"; --': 0.1,
        "s": "007",
        "flag": True,
        "day": moment.date(),
        "naive": moment,
        "zoned": moment.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
        "bytes": b"\0\xff",
    }
    rows = [dict.fromkeys(row)] * 1500 + [row]  # the driver sees only nulls in its first batch
    db.write(rows)
    assert db.rows() == rows


def test_other_values_are_exact_or_text(db):
    cents, span = decimal.Decimal("12345678901234567890.10"), datetime.timedelta(3, 0, 1)
    db.write([{"cents": cents, "tags": [{"a": 1}], "span": span, "none": None}])
    if db.is_postgresql:
        assert db.rows() == [{"cents": cents, "tags": '[{"a": 1}]', "span": span, "none": None}]
    else:
        spelt = {"cents": str(cents), "tags": '[{"a":1}]', "span": "PT259200.000001S"}
        assert db.rows() == [spelt | {"none": None}]


def test_a_table_is_replaced_only_when_asked(db):
    db.write([{"n": 1, "s": "a"}])
    with pytest.raises(wb.DatabaseError, match="already has a table"):
        db.write([{"n": 2}])
    db.write([{"n": 2}], mode="append")
    assert db.rows() == [{"n": 1, "s": "a"}, {"n": 2, "s": None}]
    with pytest.raises(wb.DatabaseError, match="no column `m`"):
        db.write([{"m": 2}], mode="append")
    db.write(pa.table({"m": pa.array([], pa.int64())}), mode="replace")
    assert db.source().to_arrow() == pa.table({"m": pa.array([], pa.int64())})


def test_a_failed_write_changes_nothing(db):
    db.execute("CREATE TABLE {t} (n integer CHECK (n < 5))", "INSERT INTO {t} VALUES (1)")
    with pytest.raises(wb.DatabaseError, match="constraint"):
        db.write([{"n": 2}, {"n": 9}], mode="append")
    unfit = (
        pa.array([1], pa.timestamp("ns")) if db.is_postgresql else pa.array([2**63], pa.uint64())
    )
    with pytest.raises(wb.DatabaseError, match=r"`n` (has nanoseconds|holds 9223)"):
        db.write(pa.table({"n": unfit}), mode="replace")
    assert db.rows() == [{"n": 1}]


def test_appended_values_take_the_columns_types_or_are_refused(pg):
    pg.execute("CREATE TABLE {t} (n smallint, x float8, s char(3), id serial)")
    pg.write([{"n": 2.0, "x": 3, "s": "abc"}], mode="append")
    for row in ({"n": 1.5}, {"n": 2**20}, {"s": "abcd"}):
        with pytest.raises(wb.DatabaseError):
            pg.write([row], mode="append")
    assert pg.rows() == [{"n": 2, "x": 3.0, "s": "abc", "id": 1}]


def test_postgresql_types(pg):
    pg.execute("CREATE TYPE {t} AS ENUM ('low', 'high')")
    expected = {
        "1.50::numeric(5, 2)": decimal.Decimal("1.50"),
        "'NaN'::numeric(5, 2)": None,
        "12345678901234567890.5": decimal.Decimal("12345678901234567890.5"),
        "0.0000000001": decimal.Decimal("1e-10"),
        "1e60": 1e60,
        "'Infinity'::numeric": float("inf"),
        "2::money": decimal.Decimal(2),
        f"'low'::{pg.name}": "low",
        "'a'::char(3)": "a",
        "'infinity'::date": datetime.date.max,
        "interval '1 month'": "P1M",
        "ARRAY[1, NULL]": [1, None],
        "ARRAY[[1], [2]]": "{{1},{2}}",
        "ARRAY[1.5]": ["1.5"],
        "'{\"a\": 1}'::jsonb": '{"a": 1}',
        "ROW(1, 2)": "(1,2)",
        "time '09:30'": datetime.time(9, 30),
    }
    query = "SELECT " + ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(expected))
    (row,) = wb.read(pg.url, query=query).to_arrow().to_pylist()
    assert dict(zip(expected, row.values(), strict=True)) == expected


def test_sqlite_columns_of_mixed_types_lose_nothing(lite):
    lite.execute(
        "CREATE TABLE {t} (a integer, b, c, d date, e)",
        "INSERT INTO {t} VALUES (1, 1, 9007199254740993, '2026-02-30', NULL)",
        "INSERT INTO {t} VALUES ('', 2.5, 0.5, '2026-01-01', NULL)",
    )
    assert lite.source().to_arrow().to_pydict() == {
        "a": ["1", ""],
        "b": [1.0, 2.5],
        "c": ["9007199254740993", "0.5"],
        "d": ["2026-02-30", "2026-01-01"],
        "e": [None, None],
    }


def test_remembered_types_end_with_a_change(lite, monkeypatch):
    monkeypatch.setattr("workbench.engine.tables.files.paths.SETTLING_NS", -1)
    lite.write([{"n": 1}])
    source = lite.source()
    assert source.to_arrow() == source.to_arrow() == pa.table({"n": [1]})
    lite.execute("INSERT INTO {t} VALUES (hex(zeroblob(5000)) || 'x')")  # so that the file grows
    assert source.to_arrow()["n"][0].as_py() == "1"


def test_times_are_filtered_by_postgresql(pg):
    hours = [datetime.datetime(2026, 1, 1, hour) for hour in range(4)]
    pg.write([{"naive": hour, "zoned": hour.replace(tzinfo=datetime.UTC)} for hour in hours])
    query = (
        "FOR r IN t FILTER r.naive > @start AND r.zoned < '2026-01-01T04:00+02:00' RETURN r.naive"
    )
    found = wb.aql(query, {"t": pg.source()}, {"start": hours[0]})
    assert (found.to_list(), fetched_rows(found)) == ([hours[1]], 1)


@pytest.mark.parametrize("as_query", [False, True])
def test_pushing_a_filter_never_changes_an_answer(db, as_query):
    pick = random.Random(7).choice
    texts = ["'a'", "'A'", "'b'", "'B '", "'é'", "'10'", "'9'", "''", "NULL"]
    stored = {
        "n": ["-1", "0", "2", "NULL"],
        "x": ["0.1", "2", "-0.5", "NULL", *["'NaN'"] * db.is_postgresql],
        "s": texts,
        "mixed": texts,
        "day": ["'2026-01-01'", "'2026-03-01'", "NULL", *["'infinity'"] * db.is_postgresql],
        "flag": ["true", "false", "NULL"],
    }
    if db.is_postgresql:
        blind = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        db.execute(f"CREATE COLLATION {{t}} ({blind})")
        text, mixed = "text COLLATE {t}", 'varchar COLLATE "und-x-icu"'
    else:
        text, mixed = "text COLLATE NOCASE", "integer"
    rows = (f"({id}, {', '.join(map(pick, stored.values()))})" for id in range(200))
    db.execute(
        f"CREATE TABLE {{t}} (id int, n int, x real, s {text}, mixed {mixed}, day date, flag bool)",
        f"INSERT INTO {{t}} VALUES {', '.join(rows)}",
        "CREATE INDEX {t}_s ON {t} (s)",
        "CREATE INDEX {t}_n ON {t} (n DESC)",
    )
    query = f"SELECT * FROM {db.name} ORDER BY id DESC; "
    source = wb.read(db.url, query=query) if as_query else db.source()
    whole = source.to_arrow()
    constants = stored | {"x": ["0.1", "2", "null"], "day": ["'2026-03-01'", "'9999-12-31'"]}
    skipped = 0
    for column in [*stored] * (3 if db.is_postgresql else 8):
        operator = pick(["==", "!=", "<", "<=", ">", ">=", "IN", "NOT IN"])
        value = pick(constants[column])
        value = f"[{value}, {pick(constants[column])}]" if "IN" in operator else value
        if column == "flag" and whole["flag"].type != pa.bool_():
            continue  # a query in SQLite declares no types
        text = f"FOR r IN t FILTER r.{column} {operator} {value} RETURN r.id"
        result = wb.aql(text, {"t": source})
        assert result.to_list() == wb.aql(text, {"t": whole}).to_list(), text
        skipped += len(whole) - fetched_rows(result)
    assert skipped > 1000


def test_only_the_rows_that_are_needed_are_fetched(db):
    db.write([{"n": n, "s": f"it's {n}"} for n in range(100)])
    tables = {"t": db.source()}
    found = wb.aql("FOR r IN t FILTER r.s == @s RETURN r.n", tables, {"s": "it's 7"})
    assert (found.to_list(), fetched_rows(found)) == ([7], 1)
    assert fetched_rows(wb.aql("FOR r IN t LIMIT 3 RETURN r", tables)) == 3
    assert wb.aql("RETURN LENGTH(t)", tables).to_list() == [100]
    assert wb.aql("FOR r IN t FILTER r.s == @s RETURN 1", tables, {"s": "\0"}).to_list() == []
    db.write([{"n": 100}], mode="append")
    assert wb.aql("RETURN LENGTH(t)", tables).to_list() == [101]


def test_a_url_is_a_source_anywhere(db, capsys):
    db.write([{"case": "1", "activity": "pay", "timestamp": datetime.datetime(2026, 1, 1)}])
    url = f"{db.url}?table={db.name}"
    assert wb.Schema.infer(url).to_arrow().names == ["case", "activity", "timestamp"]
    assert len(wb.EventLog(url).variants()) == 1
    assert main(["aql", "FOR r IN t RETURN r.activity", "--table", f"t={url}"]) == 0
    assert "pay" in capsys.readouterr().out


def test_a_query_cannot_change_the_database(pg):
    pg.execute("CREATE SEQUENCE {t}")
    with pytest.raises(wb.DatabaseError, match="read-only"):
        wb.read(pg.url, query=f"SELECT nextval('{pg.name}')").to_arrow()


def test_an_endless_query_can_be_stopped(db):
    """In a process of its own, which must also end, as SQLite's statement runs on."""
    db.write([{"n": 1}])
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT max(n) n FROM c"
    script = (
        "import sys, workbench as wb\n"
        "source = wb.read(sys.argv[1], query=sys.argv[2])\n"
        "wb.aql('FOR r IN t RETURN r.n', {'t': source}, timeout=1.5)"
    )
    command = [sys.executable, "-c", script, db.url, endless]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, "TimedOut" in ended.stderr) == (1, True)


def test_mistakes_are_named(db, tmp_path):
    db.write([{"n": 1}])
    mistakes = {
        "no table `missing`": lambda: wb.read(db.url, table="missing").names,
        "Say what to read": lambda: wb.read(db.url).names,
        "not both": lambda: wb.read(db.url, table="a", query="b"),
        "syntax error": lambda: wb.read(db.url, query="SELEC 1 FROM").names,
        "no NUL": lambda: wb.read(db.url, table=f"{db.name}\0"),
        "`sep` applies to files": lambda: wb.read(db.url, table="a", sep=";"),
        "`mode` is": lambda: db.write([{"n": 1}], mode="overwrite"),
        "There is no database": lambda: wb.read(f"sqlite:///{tmp_path}/no.db", table="a").names,
    }
    for message, mistake in mistakes.items():
        with pytest.raises(wb.DatabaseError, match=message):
            mistake()
    assert not (tmp_path / "no.db").exists()


def test_passwords_never_show(pg, refusing_port):  # noqa: F811
    pg.write([{"n": 1}])
    url = f"{pg.url}?table={pg.name}"
    result = wb.aql(f'FOR r IN "{url}" RETURN r')
    shown = [repr(pg.source()), str(result.profile), repr(result.profile.steps)]
    nobody = f"postgresql://ann:{PASSWORD}@{HOST}:{refusing_port}/shop"
    failures = [
        lambda: wb.read(nobody, table="t").names,
        lambda: wb.read(f"{nobody}?password={PASSWORD}&bad", table="t").names,
        lambda: wb.read(nobody.replace(PASSWORD, f"{PASSWORD}%zz"), table="t").names,
        lambda: wb.read(pg.url.replace(PASSWORD, f"{PASSWORD}2"), table="t").names,
        lambda: wb.read(nobody.replace("postgresql", "postgresql+psycopg"), table="t"),
        lambda: wb.aql(f'FOR r IN "{url}" RETURN r.m + nothing'),
        lambda: wb.aql(f'FOR r "{url}" RETURN r'),
        lambda: wb.aql("FOR r IN @@t RETURN r", bind={"@t": url}),
        lambda: wb.aql(f"FOR r IN {url} RETURN r"),
        lambda: wb.Schema.read(url),
        lambda: result.export(nobody, table="t"),
    ]
    for failure in failures:
        with pytest.raises(wb.WorkbenchError) as caught:
            failure()
        shown += [repr(caught.value), *traceback.format_exception(caught.value)]
    assert not [text for text in shown if PASSWORD[:6] in text]
