"""From a slider's move to the painted map in Chromium, and the time to map large logs.

Run it with `uv run python benchmarks/process_map.py LOG`, where LOG is BPIC 2012 as XES.
"""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from process_logs import generated, many_activities
from timing import UNTIL_PAINTED, best_of, print_table

import workbench as wb

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.browser.lab import open_lab

TIME_A_MOVE = f"""(slider, value) => ({UNTIL_PAINTED})(
    slider.closest(".wb-view").querySelector(".wb-viewport > svg > g"),
    () => {{
        slider.value = value;
        slider.dispatchEvent(new Event("input"));
    }},
)"""


def time_moves(lab, name, options, values):
    """In a new widget, each value once: no move finds its layout or its routes ready."""
    slider = lab.run(f"wb.explore(log, {options})").get_by_role("slider", name=name)
    slider.scroll_into_view_if_needed()
    times = []
    for value in values:
        lab.page.wait_for_timeout(200)
        times.append(slider.evaluate(TIME_A_MOVE, value))
    lab.command("notebook:clear-cell-output")
    figures = statistics.median(times), max(times)
    return [f"{name} ({options})", len(times), *(f"{ms:.0f}" for ms in figures)]


def time_sliders(path):
    most = len(wb.EventLog(path).activities())
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        lab.create("map.ipynb")
        lab.run(f"import workbench as wb\nlog = wb.EventLog({str(path)!r})")
        rows = [
            time_moves(lab, "Activities", "activities=1", range(2, most + 1)),
            time_moves(lab, "Activities", "activities=1, paths=100", range(2, most + 1)),
            time_moves(lab, "Paths", f"activities={most}, paths=0", range(5, 101, 5)),
        ]
    print_table(["Slider", "Moves", "Median ms", "Slowest ms"], rows)


def open_map(events, **options):
    wb.ProcessMap(wb.EventLog(events), **options).close()


def time_large_logs():
    wide = many_activities()
    tasks = {
        "600 activities, as it opens": partial(open_map, wide),
        "600 activities, all shown": partial(open_map, wide, activities=600, paths=100),
        "10M events": partial(open_map, generated(10_000_000)),
    }
    rows = [[name, f"{best_of(task):.2f}"] for name, task in tasks.items()]
    print_table(["From a DataFrame to the map", "Seconds"], rows)


if __name__ == "__main__":
    time_sliders(Path(sys.argv[1]).resolve())
    time_large_logs()
