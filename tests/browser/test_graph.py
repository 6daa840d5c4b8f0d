from playwright.sync_api import expect

SOURCE = "wb.Graph(wb.datasets.messages(), weight='messages', vertices=wb.datasets.staff())"


def test_pointing_searching_and_following_a_vertex(lab):
    cell = lab.run(SOURCE)
    dots, panel = cell.locator("circle"), cell.locator(".wb-graph-panel")
    expect(dots).to_have_count(80)
    dots.first.hover()
    expect(cell.get_by_role("tooltip")).to_contain_text("Aino B")
    dots.first.click()
    expect(panel).to_contain_text("neighbours")

    width = dots.first.bounding_box()["width"]
    cell.get_by_title("Zoom in").click()
    assert dots.first.bounding_box()["width"] > width
    cell.get_by_label("Colour").select_option("team")
    expect(cell.locator(".wb-graph-legend")).to_contain_text("Logistics")

    cell.get_by_label("Find a vertex").press_sequentially("dario k")
    cell.get_by_label("Find a vertex").press("Enter")
    expect(panel.locator("b")).to_have_text("Dario K")
    cell.get_by_role("button", name="Show its surroundings").click()
    expect(dots).not_to_have_count(80)
    cell.get_by_role("button", name="Back to the whole graph").click()
    expect(dots).to_have_count(80)
