import pandas as pd
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.browser.explorer import Explorer

MARKUP = "<img src=x onerror=alert(1)> $a$"
BIG = 2**53 + 1


@pytest.fixture(scope="module")
def sales():
    return wb.datasets.sales()


def test_drag_drill_filter_and_reproduce(lab, sales):
    explorer = Explorer(lab.run("explorer = wb.explore(sales, rows=['region'])\nexplorer"))
    explorer.field("sold_at.year").drag_to(explorer.shelf("columns"))
    expect(explorer.heading("2026")).to_be_visible()
    explorer.field("category").drag_to(explorer.shelf("rows"))
    expect(explorer.heading("Camping")).to_be_visible()
    explorer.button("Collapse all").click()
    explorer.expect_rows("East", "North", "South", "West", "Total")
    explorer.heading("North").click()
    categories = ["Camping", "Climbing", "Clothing", "Footwear"]
    explorer.expect_rows("East", "North", *categories, "South", "West", "Total")

    explorer.field("channel").drag_to(explorer.shelf("filters"))
    explorer.member("shop").uncheck()
    expect(explorer.chip("filters", "channel")).to_contain_text("not shop")
    lab.page.keyboard.press("Escape")
    north = sales.query("channel != 'shop' and region == 'North'")
    north = north.assign(year=north.sold_at.dt.year)
    expected = north.pivot_table("revenue", "category", "year", "sum", margins=True)
    shown = explorer.texts()
    assert [*shown[2:6], shown[1]] == expected.map("{:,.0f}".format).to_numpy().tolist()

    explorer.button("Export").click()
    with lab.page.expect_download() as download:
        explorer.button("Excel").click()
    saved = pd.read_excel(download.value.path(), engine="openpyxl")
    assert saved.iloc[:, 2:].map("{:,.0f}".format).to_numpy().tolist() == shown

    explorer.button("Code").click()
    expect(explorer.element.locator("pre")).to_contain_text("wb.Cube(sales).pivot(")
    code = explorer.element.locator("pre").inner_text()
    lab.page.keyboard.press("Escape")
    again = lab.run(f"again = {code}\nassert again.to_pandas().equals(explorer.to_pandas())\nagain")
    expect(again.locator("tbody td:not(:first-child)")).to_have_text([t for r in shown for t in r])


def test_the_keyboard_does_what_the_mouse_does(lab):
    explorer = Explorer(lab.run("wb.explore(sales, rows=[])"))
    press = lab.page.keyboard.press
    explorer.field("channel").focus()
    press("r")
    explorer.expect_rows("app", "shop", "web", "Total")
    explorer.heading("app").focus()
    for key in ("ArrowRight", "ArrowUp", "Enter"):
        press(key)
    explorer.expect_rows("shop", "web", "app", "Total")
    press("Control+z")
    explorer.expect_rows("app", "shop", "web", "Total")

    explorer.chip("rows", "channel").focus()
    press("c")
    expect(explorer.chip("columns", "channel")).to_be_focused()
    press("Delete")
    expect(explorer.field("channel")).to_be_focused()
    assert len(explorer.texts()[0]) == 1

    press("f")
    expect(explorer.member("app")).to_be_checked()
    press("ArrowDown")
    press("Space")
    expect(explorer.chip("filters", "channel")).to_contain_text("not app")
    press("Escape")
    expect(explorer.chip("filters", "channel")).to_be_focused()


def test_cells_give_their_rows_and_explain_their_change(lab, sales):
    explorer = Explorer(lab.run("wb.explore(sales, chart='bar')"))
    east = sales[sales.region == "East"]
    explorer.element.locator(".barlayer .point").first.click(force=True)
    expect(explorer.value("East", 0)).to_have_attribute("aria-selected", "true")
    expect(explorer.detail).to_contain_text(f"{(east.sold_at.dt.year == 2025).sum():,} rows")
    expect(explorer.detail.locator("tbody td").first).to_have_text(str(east.order_id.iloc[0]))

    explorer.value("East", 1).click(modifiers=["Shift"])
    before, after = east.groupby(east.sold_at.dt.year).revenue.sum()
    expect(explorer.detail).to_contain_text(f"From {before:,.0f} to {after:,.0f}")
    expect(explorer.detail.locator(".waterfalllayer .point").first).to_be_visible()


def test_markup_stays_text_and_large_integers_stay_whole(lab):
    rows = [{"id": BIG + n, "name": MARKUP, "units": BIG + 2 * n} for n in (-1, 0)]
    explorer = Explorer(lab.run(f"wb.explore({rows}, rows=['id', 'name'])"))
    explorer.heading(str(BIG)).click()
    explorer.expect_rows(str(BIG - 1), str(BIG), MARKUP, "Total")
    assert explorer.texts()[2:] == [[f"{BIG:,}"], [f"{2 * BIG - 2:,}"]]
