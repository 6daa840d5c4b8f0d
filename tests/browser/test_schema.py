from playwright.sync_api import expect


def test_a_schema_shows_its_fields_as_text(lab):
    cell = lab.run('wb.Schema.infer([{"<b>$a$</b>": 1, "lines": [{"units": 2}]}], name="orders")')
    expect(cell.get_by_role("cell", name="<b>$a$</b>")).to_be_visible()
    expect(cell.get_by_text("orders_lines, version 1")).to_be_visible()
