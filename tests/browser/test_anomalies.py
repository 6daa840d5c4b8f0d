from playwright.sync_api import expect

SOURCE = """
readings = wb.datasets.sensors(40_000)
wb.anomalies(readings, ["temperature", "humidity"], time="timestamp", by="sensor")
"""


def test_zooming_and_choosing_a_group(lab):
    cell = lab.run(SOURCE)
    expect(cell.locator(".scatterlayer .point").first).to_be_visible()
    whole = cell.get_by_role("button", name="Show all")
    cell.get_by_title("Zoom to this anomaly").first.click()
    whole.click()
    expect(whole).to_be_hidden()

    box = cell.locator(".nsewdrag").bounding_box()
    lab.page.mouse.move(box["x"] + 100, box["y"] + 100)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 300, box["y"] + 100, steps=4)
    lab.page.mouse.up()
    expect(whole).to_be_visible()

    before = cell.locator(".wb-anomalies-worst").text_content()
    cell.get_by_label("Group", exact=True).select_option(index=1)
    expect(whole).to_be_hidden()
    expect(cell.locator(".wb-anomalies-worst")).not_to_have_text(before)
