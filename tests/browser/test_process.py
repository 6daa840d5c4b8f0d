import json

from playwright.sync_api import expect

from tests.engine.process.drawing_support import HOSTILE, log_of, parts_of

TRACES = [["Order", "Prüfen", "Ship", "Pay"]] * 5 + [["Order", "Prüfen", "Refuse"]] * 2
TRACES += [["Order", "Ship", "Pay"]]
# A curve's box has its middle off the curve, so a click goes to a point on the line itself.
MIDDLE = """path => {
    const middle = path.getPointAtLength(path.getTotalLength() / 2);
    const { x, y } = middle.matrixTransform(path.getScreenCTM());
    return [x, y];
}"""


def show(lab, traces, expression="widget = wb.explore(log)\nwidget"):
    log_of(traces).export(lab.folder / "events.parquet")
    element = lab.run(f"log = wb.EventLog('events.parquet')\n{expression}").locator(".wb-view")
    element.scroll_into_view_if_needed()
    return element


def button(element, name):
    return element.get_by_role("button", name=name, exact=True)


def part(element, **choice):
    text = json.dumps(choice, separators=(",", ":"))
    return element.locator(f"[data-choice={json.dumps(text)}]")


def click_path(element, *ends):
    line = part(element, path=ends).locator(".wb-reach")
    line.scroll_into_view_if_needed()
    element.page.mouse.click(*line.evaluate(MIDDLE))


def printed(lab, code):
    return lab.run(code).locator(".jp-OutputArea-output")


def test_move_a_slider_click_a_path_and_read_the_log(lab):
    element = show(lab, TRACES)
    activities = element.get_by_role("slider", name="Activities")
    activities.press("ArrowLeft")
    expect(part(element, activity="Refuse")).to_have_count(0)
    activities.press("End")
    expect(part(element, activity="Refuse")).to_have_count(1)
    element.get_by_role("slider", name="Paths").press("Home")
    expect(part(element, path=["Order", "Ship"])).to_have_count(0)

    click_path(element, "Prüfen", "Refuse")
    expect(part(element, path=["Prüfen", "Refuse"])).to_contain_class("wb-selected")
    button(element, "Keep cases").click()
    expect(element.locator(".wb-chip")).to_contain_text("2 of 8 cases")
    with lab.page.expect_download() as download:
        button(element, "Export").click()
        button(element, "Picture as SVG").click()
    assert parts_of(download.value.path().read_bytes())["Refuse"] == ["Refuse", "2"]

    button(element, "Code").click()
    expect(element.locator("pre")).to_contain_text("log.filter_follows(")
    code = element.locator("pre").inner_text()
    lab.page.keyboard.press("Escape")
    both = "print([it.cases.to_pandas()['case'].tolist() for it in (widget.log, filtered)])"
    expect(printed(lab, f"{code}\n{both}")).to_have_text("[[5, 6], [5, 6]]")


def test_pan_and_zoom(lab):
    element = show(lab, TRACES)
    box, mouse = part(element, activity="Ship"), lab.page.mouse
    box.scroll_into_view_if_needed()
    before = box.bounding_box()
    mouse.move(before["x"] + 9, before["y"] + 9)
    mouse.down()
    mouse.move(before["x"] + 69, before["y"] + 9, steps=3)
    mouse.up()
    assert round(box.bounding_box()["x"] - before["x"]) == 60
    expect(element.locator(".wb-detail")).to_be_hidden()
    element.get_by_role("button", name="Zoom in").click()
    assert box.bounding_box()["width"] > 1.2 * before["width"]


def test_filter_by_a_deviation_and_by_a_variant(lab):
    model = "log.filter_variants(top=2).discover()"
    element = show(lab, TRACES, f"widget = wb.explore(log.align({model}))\nwidget")
    button(element, "BPMN").click()
    expect(part(element, activity="Prüfen")).to_contain_text("skipped in 1")
    element.get_by_role("button", name="Prüfen skipped in 1").click()
    button(element, "Exclude cases").click()
    expect(element).to_contain_text("7 of 7 cases fit")
    button(element, "Variants").click()
    element.locator("tr", has_text="Refuse").click()
    button(element, "Keep cases").click()
    expect(element.locator(".wb-chip")).to_have_count(2)
    expect(printed(lab, "print(len(widget.log.cases))")).to_have_text("2")


def test_hostile_names_stay_text_and_a_picture_is_saved(lab):
    element = show(lab, [HOSTILE], "log")
    for view in ("Variants", "Cases", "Dotted chart", "Petri net", "BPMN", "Map"):
        button(element, view).click()
        expect(button(element, view)).to_have_attribute("aria-pressed", "true")
        expect(element.get_by_text("<img src=x").filter(visible=True).first).to_be_visible()
        expect(element.locator("img, script, mjx-container")).to_have_count(0)
    (output,) = lab.save("test.ipynb").cells[-1].outputs
    assert "data:image/svg+xml;base64," in output.data["text/html"]


def test_the_lists_of_every_widget_keep_their_arrow_keys(lab):
    explorer = "wb.explore(wb.datasets.sales(500), rows='region', chart='bar')"
    for element in (show(lab, TRACES), lab.run(explorer)):
        choices = element.locator("select:visible").first
        before = choices.evaluate("list => list.selectedIndex")
        choices.press("ArrowUp" if before else "ArrowDown")
        expect(choices).to_have_js_property("selectedIndex", before - 1 if before else 1)
        expect(choices).to_be_focused()
