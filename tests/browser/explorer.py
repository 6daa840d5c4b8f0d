"""The parts of an explorer in a cell, found as a user would find them."""

from playwright.sync_api import expect


class Explorer:
    def __init__(self, cell):
        self.page = cell.page
        self.element = cell.locator(".wb-view")
        self.table = cell.locator(".wb-pivot")
        self.detail = cell.locator(".wb-chosen")

    def field(self, name):
        return self.element.locator(f".wb-field[data-name='{name}']")

    def shelf(self, name):
        return self.element.locator(f"[data-shelf={name}]")

    def chip(self, shelf, name):
        return self.shelf(shelf).locator(f"[data-name='{name}']")

    def button(self, name):
        return self.element.get_by_role("button", name=name, exact=True)

    def member(self, label):
        return self.element.get_by_role("checkbox", name=label, exact=True)

    def heading(self, label):
        return self.table.locator("th", has=self.page.get_by_text(label, exact=True)).first

    def opener(self, label):
        return self.heading(label).locator(".wb-opener")

    def value(self, row, across):
        return self.heading(row).locator("xpath=..").locator("td").nth(across)

    def expect_rows(self, *labels):
        expect(self.table.locator("tbody th")).to_have_text(list(labels))

    def texts(self):
        """The values of each row, once the kernel has answered."""
        expect(self.element).not_to_have_attribute("aria-busy", "true")
        return self.table.locator("tbody tr").evaluate_all(
            "rows => rows.map(row => [...row.cells].slice(1, -1).map(cell => cell.textContent))"
        )
