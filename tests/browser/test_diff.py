from playwright.sync_api import expect

SOURCE = """
before = sales.head(60)
after = sales.iloc[2:63].assign(quantity=lambda rows: rows.quantity + (rows.index % 3 == 0))
after.loc[4, "rating"] = 1
wb.diff(before, after, key="order_id")
"""


def test_filtering_and_paging_a_diff(lab):
    cell = lab.run(SOURCE)
    rows = cell.locator(".wb-diff-grid tbody tr")
    expect(rows).to_have_count(12)
    expect(cell.locator(".wb-diff-changed").first).to_contain_text("→")
    cell.get_by_role("button", name="Next page").click()
    expect(cell.locator(".wb-stretch")).to_contain_text("13")
    cell.get_by_role("button", name="3 added").click()
    expect(rows).to_have_count(3)
    cell.get_by_label("Changed in", exact=True).select_option(label="rating (1)")
    expect(rows).to_have_count(1)
