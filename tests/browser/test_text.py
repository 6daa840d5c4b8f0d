from playwright.sync_api import expect

SOURCE = """
messages = wb.datasets.feedback()
messages.loc[0, "body"] = "<img src=x> Mr. Smith paid $5 and $6 for the tent"
wb.Text(messages, "body")
"""


def test_filtering_and_paging_the_marked_texts(lab):
    cell = lab.run(SOURCE)
    first = cell.locator(".wb-text-body").first
    expect(first).to_have_text("<img src=x> Mr. Smith paid $5 and $6 for the tent")
    expect(first.locator("mark")).to_have_text(["Smith", "$5", "$6"])

    cell.get_by_role("button", name="negative").click()
    expect(cell.locator(".wb-text-score[data-kind=negative]")).to_have_count(5)
    cell.get_by_label("Next texts").click()
    expect(cell.locator(".wb-stretch")).to_contain_text("6\N{EN DASH}10")
    cell.get_by_role("button", name="Show all").click()
    expect(first).to_contain_text("Smith")
