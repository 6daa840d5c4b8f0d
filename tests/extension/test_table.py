import io
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pytest

import workbench as wb
from workbench.extension.table import selection, summaries

PEOPLE = [
    {"name": "Émile", "team": 2, "unit price": 1.5},
    {"name": "bo", "team": None, "unit price": 20.0},
    {"name": 'say "50%"', "team": 1, "unit price": None},
    {"name": None, "team": 2, "unit price": 150.25},
]


def read_excel(file):
    return pd.read_excel(file, engine="openpyxl")


def shown(table, column=0):
    return table._screen["columns"][column]["cells"]


def numbers(rows):
    return pa.table({"n": pa.array(range(rows)), "odd": [n % 2 for n in range(rows)]})


def test_only_a_page_goes_to_the_browser():
    table = wb.ResultTable(numbers(100_000), page=3)
    assert shown(table) == [str(n) for n in range(30, 40)]
    assert len(str(table.get_state())) < 10_000


def test_a_short_result_is_shown_whole():
    assert len(shown(wb.ResultTable(numbers(24)))) == 24


def test_a_page_past_the_end_is_the_last():
    table = wb.ResultTable(numbers(35), page=99)
    assert (table.page, shown(table)[0]) == (3, "30")
    table.search = "34"
    assert (table.page, shown(table)) == (0, ["34"])


def test_wide_results_page_their_columns():
    table = wb.ResultTable(pa.table({f"c{n}": [n] for n in range(1000)}), column_page=24)
    assert shown(table) == ["960"]
    assert repr(table).endswith("1 row. Columns 961 to 1,000 of 1,000")


def test_sorting_is_stable_and_puts_null_first():
    table = wb.ResultTable(PEOPLE, sort_by="team")
    assert shown(table) == ["bo", 'say "50%"', "Émile", None]
    table.descending = True
    assert shown(table) == ["Émile", None, 'say "50%"', "bo"]


@pytest.mark.parametrize("page", [0, 4, 5, 9])
def test_the_pages_of_a_large_table_follow_one_order(page, monkeypatch):
    monkeypatch.setattr(selection, "LARGE_ROWS", 50)
    monkeypatch.setattr(selection, "NEAR_THE_TOP", 50)
    table = wb.ResultTable(numbers(100), sort_by="odd", descending=True, page=page)
    order = [*range(1, 100, 2), *range(0, 100, 2)]
    assert shown(table) == [str(n) for n in order[page * 10 :][:10]]


@pytest.mark.parametrize(
    ("search", "names"),
    [
        ("éMI", ["Émile"]),
        ('"50%', ['say "50%"']),
        ("50", ['say "50%"', None]),
        (" bo ", ["bo"]),
        ("1.50", ["Émile"]),
        ("150.3", [None]),
        (".*", []),
        ("\\", []),
    ],
)
def test_search_is_literal_and_ignores_case(search, names):
    assert shown(wb.ResultTable(PEOPLE, search=search)) == names


def test_search_reads_a_timestamp_as_it_is_shown():
    late = pa.array([datetime(2025, 1, 31, 23, 30, tzinfo=UTC)], pa.timestamp("us", "Asia/Tokyo"))
    table = wb.ResultTable(pa.table({"at": late}), search="02-01 08:30")
    assert shown(table) == ["2025-02-01 08:30:00+09:00"]


def test_the_query_repeats_what_is_shown():
    table = wb.ResultTable(PEOPLE, search="1", sort_by="unit price", descending=True)
    assert wb.aql(table.query, {"result": PEOPLE}).to_list() == table.result.to_list()
    assert table.to_pandas()["team"].tolist() == [2, 2, 1]


@pytest.mark.parametrize(
    ("format", "load"),
    [("csv", pd.read_csv), ("xlsx", read_excel), ("parquet", pd.read_parquet)],
)
def test_export_has_the_matches_of_all_pages_in_order(format, load, click, monkeypatch):
    monkeypatch.setattr("workbench.extension.views.view.DOWNLOAD_CHUNK_BYTES", 50)
    table = wb.ResultTable(numbers(100), search="7", sort_by="n", descending=True)
    ticket = click(table, "_offer_export", format=format)["value"]
    content = b"".join(iter(lambda: click(table, "_read_download", ticket=ticket)["value"], b""))
    assert load(io.BytesIO(content))["n"].tolist() == [n for n in range(99, 0, -1) if "7" in str(n)]


def test_a_refused_change_is_reported_and_undone(click):
    table = wb.ResultTable(numbers(100))
    reply = click(table, "update", search="7", sort_by="nn")
    assert "Did you mean `n`?" in reply["error"]
    assert (table.search, table.sort_by, len(table.result)) == ("", None, 100)
    with pytest.raises(wb.TableError, match="no column named `nn`"):
        table.sort_by = "nn"
    assert table.sort_by is None


def test_a_misspelt_option_is_an_error():
    with pytest.raises(wb.WorkbenchError, match="Did you mean `sort_by`"):
        wb.ResultTable(PEOPLE, sortby="name")


def test_the_browser_can_call_only_actions(click):
    assert "not an action" in click(wb.ResultTable(PEOPLE), "close")["error"]


def test_the_static_forms_are_stable_and_escaped():
    rows = [{"<b>": "<img src=x onerror=alert(1)>"}]
    (first, metadata), (second, _) = (wb.ResultTable(rows)._repr_mimebundle_() for _ in range(2))
    assert "workbench" in metadata
    assert (first["text/html"], first["text/plain"]) == (second["text/html"], second["text/plain"])
    assert "<img" not in first["text/html"]
    assert "<b>" not in first["text/html"]


def test_headers_summarise_their_columns():
    name, team, _ = (column["summary"] for column in wb.ResultTable(PEOPLE)._screen["columns"])
    assert (name["nulls"], name["distinct"]) == (0.25, 3)
    assert (team["bins"], team["range"]) == ([1, 2], ["1", "2"])


def test_a_sample_reaches_both_ends():
    sample = summaries.sample(numbers(50_001))["n"].to_pylist()
    assert (len(set(sample)), sample[0], sample[-1]) == (summaries.SAMPLE_ROWS, 0, 50_000)


def test_months_get_a_bin_each():
    months = pd.DataFrame({"month": pd.date_range("2025-01", periods=24, freq="MS")})
    assert wb.ResultTable(months)._screen["columns"][0]["summary"]["bins"] == [1] * 24


def test_rows_without_columns_are_counted():
    assert repr(wb.ResultTable(wb.aql("FOR n IN 1..3 RETURN {}"))) == "3 rows"


def test_columns_that_share_a_name_are_refused():
    with pytest.raises(wb.TableError, match="2 columns are named `a`"):
        wb.ResultTable(pd.DataFrame([[1, 2]], columns=["a", "a"]))
