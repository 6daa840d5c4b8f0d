import re

import pandas as pd
from playwright.sync_api import expect

from tests.extension.slow import ENDLESS_QUERY

ORDERS = "%%aql\nFOR s IN sales RETURN {id: s.order_id, region: s.region, revenue: s.revenue}"
MARKUP = "<img src=x onerror=alert(1)> $a$"


def first_id(cell):
    return cell.locator(".wb-grid tbody td").first


def colour(cell, word):
    token = cell.locator(".cm-line").get_by_text(re.compile(rf"\b{word}\b")).last
    return token.evaluate("element => getComputedStyle(element).color")


def test_the_address_leads_to_the_tour(lab):
    assert "/workbench-notebooks/tour.ipynb" in lab.page.request.get(lab.address).url
    assert (lab.folder / "workbench-notebooks/tour.ipynb").is_file()


def test_typing_a_query_with_colours_and_completion(lab):
    python = lab.add("while FILTER: pass")
    cell = lab.add("")
    cell.locator(".cm-content").click()
    lab.page.keyboard.type("%%aql\nFOR s IN sales FILTER s.order_id == 7 RETURN s.reve")
    assert colour(cell, "FILTER") == colour(python, "while") != colour(python, "FILTER")

    lab.page.keyboard.press("Tab")
    expect(lab.page.locator(".jp-Completer-item")).to_contain_text("s.revenue")
    lab.page.keyboard.press("Enter")
    expect(cell.locator(".cm-content")).to_contain_text("RETURN s.revenue")
    lab.page.keyboard.press("Control+Enter")
    expect(cell.locator(".wb-total")).to_contain_text("1 row ")


def test_paging_sorting_searching_and_exporting(lab):
    cell = lab.run(ORDERS)
    cell.get_by_label("Next page").click()
    expect(first_id(cell)).to_have_text("11")

    heading = cell.locator("th[scope=col]").first
    for direction in ("ascending", "descending"):
        heading.click()
        expect(heading).to_have_attribute("aria-sort", direction)
    expect(first_id(cell)).to_have_text("100000")

    cell.get_by_label("Search").fill("9999")
    expect(cell.locator(".wb-total")).to_contain_text("19 of 100,000 rows")
    cell.get_by_role("button", name="Export").click()
    with lab.page.expect_download() as download:
        cell.get_by_role("button", name="CSV").click()
    ids = pd.read_csv(download.value.path())["id"]
    assert (len(ids), ids[0]) == (19, 99_999)


def test_the_keyboard_moves_pages_and_opens_a_value(lab):
    cell = lab.run(ORDERS)
    first_id(cell).click()
    lab.page.keyboard.press("PageDown")
    expect(first_id(cell)).to_have_text("11")
    lab.page.keyboard.press("ArrowDown")
    lab.page.keyboard.press("Enter")
    expect(cell.locator(".wb-detail pre")).to_have_text("12")


def test_one_click_draws_a_chart_or_says_why_not(lab):
    cell = lab.run(ORDERS)
    cell.get_by_role("button", name="Chart").click()
    expect(cell.locator(".barlayer .point")).to_have_count(4)
    expect(cell.locator(".wb-note")).to_have_text("Sum of revenue per region, over 100,000 rows.")

    cell = lab.run("%aql RETURN [1]")
    cell.get_by_role("button", name="Chart").click()
    expect(cell.get_by_role("alert")).to_contain_text("A chart needs a column")


def test_a_table_waits_for_a_long_query_until_it_is_interrupted(lab):
    table = lab.run(ORDERS)
    cell = lab.start(f"%%aql\n{ENDLESS_QUERY}")
    expect(cell.locator("progress")).to_be_visible()
    table.get_by_label("Next page").click()
    expect(table.get_by_role("status")).to_have_css("opacity", "1")

    lab.command("notebook:interrupt-kernel")
    expect(cell).to_contain_text("The work was stopped.")
    expect(first_id(table)).to_have_text("11")
    assert [output.output_type for output in lab.save("test.ipynb").cells[-1].outputs] == ["error"]


def test_a_saved_notebook_shows_its_tables_without_their_kernel(lab):
    lab.create("saved.ipynb")
    cell = lab.run(f"import workbench as wb\nwb.aql('RETURN @text', bind={{'text': {MARKUP!r}}})")
    expect(first_id(cell)).to_have_text(MARKUP)
    lab.save("saved.ipynb")
    lab.notebook("panel.sessionContext.restartKernel()")
    cell.locator("th[scope=col]").click()
    expect(cell.get_by_role("alert")).to_contain_text("Run the cell again")

    lab.notebook("panel.dispose()")
    lab.open("saved.ipynb")
    # This renderer is the widget's own, so the notebook is trusted and the fallback is at work.
    output = lab.cells.last.locator(".jp-OutputArea-output.jupyter-widgets")
    expect(output.locator("td")).to_have_text(MARKUP)
    lab.open("test.ipynb")
