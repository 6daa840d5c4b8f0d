from playwright.sync_api import expect

from tests.browser.explorer import Explorer

OPEN = """
import tempfile
store = wb.Store(tempfile.mkdtemp())
store.write("stock", [{"shop": "a", "units": 1.5}])
query = "SELECT shop, SUM(units) AS units FROM stock GROUP BY shop"
totals = wb.view("totals", query, {"stock": store.table("stock")})
wb.explore(totals, rows=["shop"])
"""


def test_an_explorer_follows_its_view(lab):
    explorer = Explorer(lab.run(OPEN))
    explorer.expect_rows("a", "Total")
    lab.run('store.write("stock", [{"shop": "b", "units": 2.5}])')
    explorer.expect_rows("a", "b", "Total")
    expect(lab.run("%aql FOR t IN totals FILTER t.shop == 'b' RETURN t")).to_contain_text("2.5")
    lab.run("totals.close()")
    expect(explorer.element.get_by_role("alert").first).to_contain_text("out of date")
