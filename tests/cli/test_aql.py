import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from workbench.cli import BROKEN_PIPE, main
from workbench.cli.aql import BINARY_FORMATS, TEXT_FORMATS

CITIES = "FOR s IN shops FILTER s.size > @least RETURN {city: s.city}"
TABLE_AND_BIND = ["--table", "shops=shops.csv", "--bind", "least=1"]


@pytest.fixture
def aql(tmp_path, monkeypatch, capsys):
    """Run the command beside a small file. Gives the exit status, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shops.csv").write_text("city,size\nOslo,1\nLyon,2\n")
    return lambda *arguments: (main(["aql", *arguments]), *capsys.readouterr())


def test_a_pipe_gets_csv(aql):
    status, output, errors = aql(CITIES, *TABLE_AND_BIND)
    assert (status, errors) == (0, "")
    assert pd.read_csv(io.StringIO(output)).to_dict("list") == {"city": ["Lyon"]}


def test_a_terminal_gets_a_table(aql, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert aql(CITIES, *TABLE_AND_BIND)[1] == "city\n----\nLyon\n\n1 row\n"
    assert "Rows 1 to 100 of 500" in aql("FOR n IN 1..500 RETURN n")[1]
    assert "cannot show" in aql("RETURN 1", "--format", "parquet")[2]


def test_the_query_can_come_from_a_file_or_standard_input(aql, tmp_path, monkeypatch):
    (tmp_path / "cities.aql").write_text(CITIES, encoding="utf-8-sig")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CITIES.encode())))
    for source in (["-f", "cities.aql"], []):
        _, output, _ = aql(*source, *TABLE_AND_BIND, "--format", "json")
        assert json.loads(output) == [{"city": "Lyon"}]


def test_the_ending_of_the_output_file_sets_its_format(aql):
    assert aql("FOR s IN 'shops.csv' RETURN s", "-o", "shops.parquet") == (0, "", "")
    assert pd.read_parquet("shops.parquet")["size"].tolist() == [1, 2]


@pytest.mark.parametrize("format", [*TEXT_FORMATS[1:], *BINARY_FORMATS])
def test_every_format_on_offer_is_written(aql, format, tmp_path):
    assert aql("RETURN {a: 1}", "-o", "out", "--format", format)[0] == 0
    assert (tmp_path / "out").stat().st_size


def test_the_plan_is_the_output_and_the_profile_stays_out_of_it(aql):
    assert "Planned for" in aql(CITIES, *TABLE_AND_BIND, "--explain")[1]
    _, output, errors = aql(CITIES, *TABLE_AND_BIND, "--profile")
    assert "Ran on" in errors
    assert "Ran on" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["FOR s IN 'shops.csv' RETURN s.cty"], "Did you mean `city`"),
        ([CITIES, "--table", "shops=nope.csv", "--bind", "least=1"], "nope.csv"),
        (["-f", "nope.aql"], "`nope.aql` cannot be read"),
        (["RETURN 1", "-o", "no/such/folder.csv"], "no folder"),
        (["RETURN 1", "-o", "out.txt", "--format", "table"], "cannot go with `-o`"),
    ],
)
def test_errors_are_short(aql, arguments, message):
    status, output, errors = aql(*arguments)
    assert (status, output) == (1, "")
    assert message in errors
    assert len(errors.splitlines()) < 8


@pytest.mark.parametrize("arguments", [["--bind", "least"], ["--tabel", "a=b"]])
def test_bad_arguments(aql, arguments):
    with pytest.raises(SystemExit, match="2"):
        aql("RETURN 1", *arguments)


def test_a_closed_pipe_is_silent():
    command = [sys.executable, "-m", "workbench.cli", "aql", "FOR n IN 1..1000000 RETURN n"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", BROKEN_PIPE)


def test_flags_settle_an_ambiguous_file(aql, tmp_path):
    (tmp_path / "days.csv").write_text("day;n;zip\n01/02/2026;1.234;12\n")
    query = "FOR d IN 'days.csv' RETURN d"
    assert "`--dayfirst` gives 2026-02-01, and `--monthfirst` gives" in aql(query)[2]
    assert "`--decimal ,` gives 1234" in aql(query, "--dayfirst")[2]
    flags = ["--monthfirst", "--decimal", ",", "--type", "zip=string", "--format", "json"]
    assert json.loads(aql(query, *flags)[1]) == [{"day": "2026-01-02", "n": 1234, "zip": "12"}]


def test_a_flag_after_a_table_is_for_that_table(aql):
    query = "FOR a IN whole FOR b IN some RETURN {a: a.size, b: b.size}"
    some = ["--table", "some=shops.csv", "--footer", "1"]
    assert aql(query, *some, "--table", "whole=shops.csv")[1] == "a,b\n1,1\n2,1\n"
    assert aql(query, "--footer", "1", *some[:2], "--table", "whole=shops.csv")[1] == "a,b\n1,1\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["RETURN @least"], "`--bind least=VALUE`"),
        ([CITIES], "`--table shops=PATH`"),
        (["FOR s IN 'shops.csv' RETURN s", "--type", "city=int"], "which `--type` asks for"),
        (["FOR s IN 'shops.csv' RETURN s", "--sheet", "0"], "`--sheet` does not apply"),
        (["RETURN 1", "--zone", "Mars"], "`--zone` must be"),
        (["RETURN 1", "-o", "out"], "give `--format`"),
        (["RETURN 1", "-o", "out.json", "--output-sep", ";"], "`--output-sep` applies to CSV"),
        (["RETURN 1", "--explain", "-o", "plan.csv"], "cannot go with `-o`"),
        (["FOR s IN 'shops.csv' RETURN s", "--timeout", "1e-9"], "time-out"),
    ],
)
def test_errors_name_flags(aql, arguments, message):
    status, _, errors = aql(*arguments)
    assert status == 1
    assert message in errors
    assert "wb." not in errors
    assert "notebook" not in errors


def test_a_warning_is_one_line(aql, tmp_path):
    (tmp_path / "sums.csv").write_text("city,size\nOslo,1\nTotal,1\n")
    status, _, errors = aql("FOR s IN 'sums.csv' RETURN s")
    (line,) = errors.splitlines()
    assert status == 0
    assert line.startswith("Warning: The last row")
    assert "`--footer 1`" in line


def test_european_output(aql):
    assert aql("RETURN {a: 1.5, b: 2}", "--output-decimal", ",")[1] == "a;b\n1,5;2\n"
