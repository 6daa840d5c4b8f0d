from playwright.sync_api import expect

import workbench as wb
from tests.browser.explorer import Explorer
from tests.engine.remote.clusters import write_parts

START = """
from distributed import Client

http = {"dashboard_address": "127.0.0.1:0"}
client = Client(n_workers=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=http)
wb.explore("parts", workspace=wb.Workspace(client=client), rows=["region"], columns=[])
"""


def test_the_explorer_on_a_cluster(lab):
    sales = wb.datasets.sales(50_000)
    write_parts(wb.aql("FOR s IN t RETURN s", {"t": sales}).to_arrow(), lab.folder / "parts")
    try:
        explorer = Explorer(lab.run(START))
        explorer.field("channel").drag_to(explorer.shelf("columns"))
        expect(explorer.heading("web")).to_be_visible()
        expected = sales.pivot_table("revenue", "region", "channel", "sum", margins=True)
        assert explorer.texts() == expected.map("{:,.0f}".format).to_numpy().tolist()
        explorer.value("North", 3).click()
        north = (sales.region == "North").sum()
        expect(explorer.detail).to_contain_text(f"The first 10,000 of {north:,} rows")
    finally:
        lab.run("client.shutdown()")
