from playwright.sync_api import expect

SOURCE = """
islands = [
    {"name": "<b>Suva</b>", "lat": -18.14, "lon": 178.44},
    {"name": "Apia", "lat": -13.83, "lon": -171.76},
]
wb.Places(islands)
"""


def test_hovering_moving_and_colouring(lab):
    cell = lab.run(SOURCE)
    canvas = cell.get_by_role("application", name="Map")
    expect(cell.locator(".wb-map-land")).to_be_visible()
    cell.get_by_label("Colour", exact=True).select_option("name")
    expect(cell.locator(".wb-map-legend")).to_contain_text("Apia")

    start = cell.locator(".wb-map-dots").first.get_attribute("d")[1:].partition("h")[0]
    x, y = map(int, start.split())
    canvas.hover(position={"x": x, "y": y})
    expect(cell.get_by_role("tooltip")).to_contain_text("<b>Suva</b>")

    scale = cell.locator(".wb-map-scale").text_content()
    lab.page.mouse.down()
    canvas.hover(position={"x": x + 30, "y": y - 30})
    lab.page.mouse.up()
    lab.page.mouse.wheel(0, -700)
    expect(cell.get_by_text("1 in view")).to_be_visible()
    expect(cell.locator(".wb-map-scale")).not_to_have_text(scale)
    cell.get_by_role("button", name="Show all").click()
    expect(cell.get_by_text("2 in view")).to_be_visible()
