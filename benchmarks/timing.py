"""Timing and printing for the benchmarks."""

import gc
import threading
import time
from collections.abc import Callable, Sequence

import psutil
import pyarrow as pa

# JavaScript that gives the milliseconds from `act` until `watched` is painted anew.
# A message that is posted during an animation frame arrives once that frame is painted.
UNTIL_PAINTED = """(watched, act) => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
        observer.disconnect();
        requestAnimationFrame(() => {
            const { port1, port2 } = new MessageChannel();
            port1.onmessage = () => resolve(performance.now() - started);
            port2.postMessage(null);
        });
    });
    observer.observe(watched, { childList: true });
    const started = performance.now();
    act();
})"""


def best_of(run: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds. Freeing the result is not timed."""
    times = []
    for _ in range(repeats):
        gc.collect()
        started = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - started)
        del result
    return min(times)


def peak_growth[T](run: Callable[[], T]) -> tuple[int, T]:
    """The most that the process grew while `run` ran, sampled every millisecond."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.is_set():
            sizes.append(process.memory_info().rss)
            time.sleep(0.001)

    watcher = threading.Thread(target=watch)
    watcher.start()
    result = run()
    finished.set()
    watcher.join()
    return max(sizes) - sizes[0], result


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table."""
    lines = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        first, *others = zip(line, widths, strict=True)
        cells = [first[0].ljust(first[1]), *(cell.rjust(width) for cell, width in others)]
        print(f"| {' | '.join(cells)} |")
    print()
