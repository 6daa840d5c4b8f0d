"""From a click to the painted table in Chromium, over a walk of 30 drills and filters.

Run it with `uv run python benchmarks/explorer.py [ROWS]`.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from timing import UNTIL_PAINTED, print_table

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.browser.explorer import Explorer
from tests.browser.lab import open_lab

ROWS = 10_000_000
WARM_UP_ROWS = 300_000
WALKS = 3

EXPLORE = """
wb.explore(sales, rows=["region", "category", "product_id"], columns="sold_at", measures="revenue")
"""
BARE_WIDGET = """
import anywidget, traitlets

class Bare(anywidget.AnyWidget):
    _esm = '''export default { render({ model, el }) {
        el.innerHTML = "<button class=bare>0</button>";
        el.firstChild.onclick = () => model.send({});
        model.on("change:clicks", () => (el.firstChild.textContent = model.get("clicks")));
    } }'''
    clicks = traitlets.Int().tag(sync=True)

bare = Bare()
bare.on_msg(lambda *_: setattr(bare, "clicks", bare.clicks + 1))
bare
"""
TIME_A_CLICK = f"(target, watched) => ({UNTIL_PAINTED})(watched, () => target.click())"


def walk(explorer):
    """Gives each element to click. Opening a menu, or a filter that is there, is not a step."""

    def drill(*labels):
        return (explorer.opener(label) for label in labels)

    def tick(*members):
        yield from (explorer.member(member) for member in members)
        explorer.page.keyboard.press("Escape")

    def add_filter(field, *members):
        explorer.field(field).click()
        yield explorer.button("Add to Filters")
        yield from tick(*members)

    def change_filter(field, *members):
        explorer.chip("filters", field).click()
        yield from tick(*members)

    yield from drill("North", "2026", "Camping", "2026-Q2", "West")
    yield from add_filter("channel", "shop", "app", "shop")
    yield from drill("Clothing", "2026-05", "2026-05", "2025", "North")
    yield from add_filter("store_id", "7", "1", "7")
    yield from drill("South", "2025-Q4", "Footwear")
    yield from change_filter("channel", "app", "web")
    yield from add_filter("category", "Climbing", "Camping")
    yield from drill("2026", "East")
    yield from change_filter("store_id", "1", "3")


class Stopwatch:
    def __init__(self, page):
        self._page = page
        self._received = 0
        page.on("websocket", lambda socket: socket.on("framereceived", self._count))

    def _count(self, frame):
        self._received += len(frame.encode() if isinstance(frame, str) else frame)

    def click(self, target, watched):
        """The milliseconds until `watched` is painted anew, and the bytes that the click caused."""
        target.wait_for()
        self._page.wait_for_timeout(200)
        self._received = 0
        milliseconds = target.evaluate(TIME_A_CLICK, watched.element_handle())
        self._page.wait_for_timeout(200)
        return milliseconds, self._received


def time_walk(lab, stopwatch):
    cell = lab.run(EXPLORE)
    explorer = Explorer(cell)
    explorer.table.scroll_into_view_if_needed()
    steps = [stopwatch.click(target, explorer.table) for target in walk(explorer)]
    assert len(steps) == 30
    lab.command("notebook:clear-cell-output")
    return steps


def summary(steps):
    times = [milliseconds for milliseconds, _ in steps]
    return statistics.median(times), statistics.quantiles(times, n=20)[-1], max(times)


def main(rows):
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        stopwatch = Stopwatch(lab.page)
        lab.create("explorer.ipynb")
        # A first walk compiles the kernels. Each walk has a new cube, which has no results yet.
        lab.run(f"import workbench as wb\nsales = wb.datasets.sales({WARM_UP_ROWS})")
        time_walk(lab, stopwatch)
        lab.run(f"sales = wb.datasets.sales({rows})")
        steps = [step for _ in range(WALKS) for step in time_walk(lab, stopwatch)]
        button = lab.run(BARE_WIDGET).locator(".bare")
        button.scroll_into_view_if_needed()
        bare = [stopwatch.click(button, button) for _ in range(30)]

    more = [ours - theirs for ours, theirs in zip(summary(steps), summary(bare), strict=True)]
    table = [
        [name, *(f"{ms:.0f}" for ms in summary(it)), f"{max(size for _, size in it) / 1000:.1f}"]
        for name, it in (("Explorer", steps), ("Bare widget", bare))
    ]
    table.append(["Difference", *(f"{ms:.0f}" for ms in more), ""])
    headings = ["Median ms", "95th percentile ms", "Slowest ms", "Largest step kB"]
    print_table([f"{rows:,} rows", *headings], table)
    print("The last walk, in ms:", *(f"{ms:.0f}" for ms, _ in steps[-30:]))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else ROWS)
