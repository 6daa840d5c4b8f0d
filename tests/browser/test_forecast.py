from playwright.sync_api import expect

import workbench as wb
from tests.browser.explorer import Explorer

OPTIONS = {"time": "sold_at", "value": "revenue", "by": "region", "freq": "week", "agg": "sum"}


def test_changing_the_series_and_the_horizon(lab):
    def expected(horizon, region, **options):
        rows = wb.forecast(wb.datasets.sales(), horizon, **OPTIONS, **options).to_pandas()
        return rows[rows.region == region].forecast.map("{:,.0f}".format).tolist()

    cell = lab.run(f"wb.forecast(sales, 6, **{OPTIONS})")
    shown = cell.locator("tbody td:nth-child(2)")
    expect(shown).to_have_text(expected(6, "East"))

    cell.get_by_label("Search the series").press_sequentially("sou")
    expect(cell.locator(".wb-series button")).to_have_text(["South"])
    cell.get_by_role("button", name="South").click()
    cell.get_by_label("Horizon").fill("10")
    expect(shown).to_have_text(expected(10, "South"))
    cell.get_by_label("Model", exact=True).select_option("theta")
    expect(shown).to_have_text(expected(10, "South", model="theta"))

    cell.locator(".nsewdrag").scroll_into_view_if_needed()
    box = cell.locator(".nsewdrag").bounding_box()
    lab.page.mouse.move(box["x"] + 100, box["y"] + 100)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 300, box["y"] + 100, steps=4)
    lab.page.mouse.up()
    cell.get_by_role("button", name="Show all").click()
    expect(cell.get_by_role("button", name="Show all")).to_be_hidden()

    cell.get_by_role("button", name="Backtest").click()
    expect(cell.locator("thead")).to_contain_text("MASE")
    cell.get_by_role("button", name="Components").click()
    expect(cell.locator(".wb-canvas")).to_contain_text("remainder")
    cell.get_by_role("button", name="Code").click()
    expect(cell.locator(".wb-code pre")).to_contain_text("wb.forecast(sales, 10,")
    lab.page.keyboard.press("Escape")


def test_forecast_this_row(lab):
    explorer = Explorer(lab.run("wb.explore(sales, rows=['region'], measures=['revenue'])"))
    panel = explorer.element.locator(".wb-outlook")
    explorer.heading("North").get_by_title("Forecast this").click()
    expect(panel).to_contain_text("Forecast for North")
    expect(panel.locator(".legend")).to_contain_text("95% interval")
    explorer.heading("West").press("f")
    expect(panel).to_contain_text("Forecast for West")
    explorer.button("Close the forecast").click()
    expect(panel).to_be_hidden()
