import pandas as pd
import pytest
from IPython.utils.capture import capture_output
from ipywidgets.widgets import widget

import workbench as wb

WIDGET = "application/vnd.jupyter.widget-view+json"


def run(shell, cell, **options):
    outcome = shell.run_cell(cell, store_history=True, **options)
    outcome.raise_error()
    return outcome.result


def test_tables_and_binds_are_the_notebooks_variables(shell):
    run(shell, "region = 'North'; table = 'stores'")
    result = run(shell, "%%aql\nFOR s IN @@table FILTER s.region == @region RETURN s.city")
    assert result.to_list() == ["Oslo", "Helsinki"]


def test_o_stores_a_dataframe(shell):
    run(shell, "%%aql -o first\nFOR s IN stores LIMIT 1 RETURN {city: s.city}")
    pd.testing.assert_frame_equal(shell.user_ns["first"], pd.DataFrame({"city": ["Oslo"]}))


def test_braces_and_dollars_are_not_expanded(shell):
    run(shell, "a = 5\nx = %aql LET a = '$a {a}' RETURN {a}")
    assert shell.user_ns["x"].to_list() == [{"a": "$a {a}"}]


def test_locals_hide_globals(shell):
    run(
        shell,
        "n = 1\ndef f(stores, n):\n    x = %aql FOR s IN stores RETURN s.a + @n\n    return x",
    )
    assert run(shell, "f([{'a': 10}], 2)").to_list() == [12]


def test_a_query_may_start_on_the_magics_line(shell):
    assert run(shell, "%%aql -o x FOR n IN 1..2 -- two\nRETURN -n").to_list() == [-1, -2]


def test_the_last_output_can_be_queried_but_is_never_suggested(shell):
    run(shell, "%aql FOR n IN 1..2 RETURN {n}")
    assert run(shell, "%aql FOR r IN _ RETURN r.n").to_list() == [1, 2]
    with pytest.raises(wb.QueryError, match=r"Did you mean `stores`\? The \w+ are: stores\."):
        run(shell, "%aql FOR s IN store RETURN s")


@pytest.mark.parametrize(("above", "line"), [("", 3), ("\n\n", 5)])
def test_errors_count_lines_as_the_editor_does(shell, above, line):
    with pytest.raises(wb.QueryError) as raised:
        run(shell, above + "%%aql -o x\nFOR s IN stores\n  RETURN s.cty")
    assert raised.value.line == line
    assert "x" not in shell.user_ns


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--explan", "Did you mean `--explain`"),
        ("-o", "needs the name"),
        ("-o a.b", "needs the name"),
        ("--explain -o x", "does not run"),
    ],
)
def test_bad_options(shell, line, message):
    with pytest.raises(wb.QueryError, match=message):
        run(shell, f"%%aql {line}\nRETURN 1")


def test_explain_gives_the_plan(shell):
    plan = run(shell, "%%aql --explain\nFOR s IN stores RETURN s")
    assert plan.seconds is None
    assert "<table" in shell.display_formatter.format(plan)[0]["text/html"]


def test_profile_shows_the_steps_and_gives_the_result(shell):
    with capture_output() as captured:
        run(shell, "x = %aql --profile FOR s IN stores RETURN s")
    assert len(shell.user_ns["x"]) == 9
    assert "Ran on" in captured.outputs[0].data["text/html"]


def test_a_file_shows_its_start(shell, tmp_path):
    wb.datasets.sales(2000).to_csv(tmp_path / "sales.csv", index=False)
    data, _ = shell.display_formatter.format(wb.read(tmp_path / "sales.csv"))
    assert WIDGET in data
    assert data["text/plain"].endswith("Rows 1 to 10 of 1,000. Only the start of the file")


def test_running_a_cell_again_frees_its_table(shell):
    run(shell, "import workbench as wb")
    with capture_output() as captured:
        for cell in "aba":
            run(shell, "display(wb.aql('RETURN 1'))", cell_id=cell)
    models = [output.data[WIDGET]["model_id"] for output in captured.outputs]
    assert [model in widget._instances for model in models] == [False, True, True]
