import re

from playwright.sync_api import expect

from tests.browser.test_lab import colour

SOURCE = """
logins, live = wb.datasets.logins(400_000), wb.Stream("auth")
url = "https://example.test/" + "HUSH".lower()
"""
RULE = """%%epl live
SELECT COUNT(a) AS failures, b.ip AS ip
PATTERN SEQ(a: login_failed{5,}, b: login_ok) WITHIN 5 MINUTES
GROUP BY user WATERMARK 1m ACTION slack(@url)"""


def figure(cell, name):
    return cell.locator(f".wb-live-figure[data-name={name}] .wb-live-value")


def test_matches_arrive_while_other_cells_run(lab):
    lab.run(SOURCE)
    cell = lab.run(RULE)
    expect(cell.locator(".wb-live")).to_contain_text("No rows yet")
    lab.run("source = live.attach(wb.sources.replay(logins, speed=20_000))")
    rows = cell.locator(".wb-live-rows tbody tr")
    expect(rows.first).to_contain_text("203.0.113.")
    expect(lab.run("6 * 7").locator(".jp-OutputArea-output")).to_have_text("42")
    expect(figure(cell, "rows")).not_to_have_text(figure(cell, "rows").inner_text())

    rows.first.dispatch_event("pointerdown", {"button": 0})
    expect(cell.locator(".wb-live-events")).to_contain_text("login_failed")
    cell.get_by_label("Chart", exact=True).select_option("failures")
    expect(cell.get_by_role("img", name=re.compile("Chart of (user|failures)"))).to_be_visible()
    figure(cell, "unsent").click()
    expect(cell.locator(".wb-live-records")).to_contain_text("slack")

    cell.get_by_role("button", name="Pause").click()
    expect(cell.locator(".wb-live-state")).to_have_text("paused")
    expect(lab.run("source.state").locator(".jp-OutputArea-output")).to_have_text("'paused'")
    cell.get_by_role("button", name="Resume").click()
    cell.get_by_role("button", name="Stop").click()
    cell.get_by_role("button", name="Stop this rule?").click()
    expect(cell.locator(".wb-live-state")).to_have_text("stopped")

    expect(cell.locator(".wb-live-saved")).to_contain_text("Stopped.")
    expect(cell.locator(".wb-live-saved")).to_be_hidden()
    lab.run("live.close()")
    saved = str(lab.save("test.ipynb"))
    assert "203.0.113." in saved
    assert "hush" not in saved


def test_an_edited_cell_replaces_its_rule_with_colours_and_completion(lab):
    python = lab.run("shop = wb.Stream('shop', columns={'amount': 'int64'})\nwhile not shop: pass")
    cell = lab.run("%%epl shop\nSELECT timestamp")
    assert colour(cell, "SELECT") == colour(python, "while") != colour(cell, "timestamp")
    cell.locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.type(", amou")
    lab.page.keyboard.press("Tab")
    expect(lab.page.locator(".jp-Completer-item")).to_contain_text("amount")
    lab.page.keyboard.press("Enter")
    lab.page.keyboard.press("Control+Enter")
    texts = lab.run("[rule.text for rule in shop.rules.values()]").locator(".jp-OutputArea-output")
    expect(texts).to_have_text("['SELECT timestamp, amount']")
