from playwright.sync_api import expect


def test_ranking_and_expanding_the_leaderboard(lab):
    cell = lab.run('wb.automl(sales[:1500], "channel", trials=7, folds=1)')
    expect(cell.locator(".barlayer .point").first).to_be_visible()
    expect(cell.locator(".heatmap-label").first).to_be_visible()

    board = cell.get_by_role("table", name="Leaderboard")
    cell.get_by_title("Rank by accuracy").click()
    expect(board.locator("th").nth(1)).to_have_text("accuracy")
    expect(board.locator("tr")).to_have_count(7)
    cell.get_by_role("button", name="Show all").click()
    expect(board).to_contain_text("baseline")
    expect(board.locator("tr")).not_to_have_count(7)
