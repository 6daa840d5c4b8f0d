"""Time on a small table, and extra memory on a large one: `python benchmarks/footprint.py`."""

import statistics
import time

from group_questions import QUESTIONS
from sample import SHAPES, make_frame
from timing import peak_growth, print_table

import workbench as wb

SUMS_MEANS_AND_EXTREMES = ("q1", "q2", "q3", "q4", "q5", "q7", "filtered", "monthly")
MB = 1e6


def median_time(frame, question) -> str:
    times = []
    for _ in range(30):
        text = f"{question.aql} // {time.time_ns()}"  # a new text, so that parsing is timed too
        started = time.perf_counter()
        wb.aql(text, {"x": frame}, cache=False)
        times.append(time.perf_counter() - started)
    return f"{statistics.median(times) * 1000:.1f}"


def small_table() -> None:
    """The grouping sets come last, and load the kernels for the second round."""
    frame = make_frame(1000, SHAPES[0])
    rounds = [[median_time(frame, question) for question in QUESTIONS] for _ in range(2)]
    print("1,000 rows; median ms\n")
    rows = zip((question.name for question in QUESTIONS), *rounds, strict=True)
    print_table(["question", "in a new kernel", "with the kernels loaded"], list(rows))


def extra_memory() -> None:
    frame, rows = make_frame(10_000_000, SHAPES[0]), []
    wb.aql(QUESTIONS[0].aql, {"x": frame})  # loads the kernels
    for question in QUESTIONS:
        if question.name.split()[0] in SUMS_MEANS_AND_EXTREMES:
            wb.default_workspace().clear_caches()
            extra, result = peak_growth(lambda aql=question.aql: wb.aql(aql, {"x": frame}))
            read = sum(frame[name].nbytes for name in frame if name in question.sql)
            share = (extra - result.to_arrow().nbytes) / read
            rows.append(
                [question.name, f"{read / MB:.0f}", f"{extra / MB:.0f}", f"{max(share, 0):.0%}"]
            )
    print("10,000,000 rows, first query; MB\n")
    print_table(["question", "columns read", "extra memory", "share, without the result"], rows)


if __name__ == "__main__":
    small_table()
    extra_memory()
