"""How long a new kernel takes to load the extension and to show its first result.

Run it with `uv run python benchmarks/startup.py`.
"""

import os
import statistics
import tempfile
import time

from jupyter_client.manager import start_new_kernel

RUNS = 5
THINKING_SECONDS = 5
DATA = "import workbench as wb; sales = wb.datasets.sales()"
QUERY = """%%aql
FOR s IN sales
  FILTER s.quantity > 1
  COLLECT region = s.region AGGREGATE revenue = SUM(s.revenue)
  RETURN {region, revenue}
"""


def session(numba_cache: str, pause: float = 0) -> dict[str, float]:
    """The seconds from sending each cell to its last output."""
    manager, client = start_new_kernel(env=os.environ | {"NUMBA_CACHE_DIR": numba_cache})

    def run(cell: str) -> float:
        started = time.perf_counter()
        reply = client.execute_interactive(cell, output_hook=lambda message: None)["content"]
        if reply["status"] != "ok":
            raise RuntimeError("\n".join(reply["traceback"]))
        return time.perf_counter() - started

    try:
        run("pass")
        seconds = {"%load_ext": run("%load_ext workbench")}
        time.sleep(pause)
        seconds["pandas and data"] = run(DATA)
        seconds["first result"] = run(QUERY)
        seconds["next result"] = run(QUERY)
        return seconds
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        cases = {
            "empty numba cache": [session(cache)],
            "cells back to back": [session(cache) for _ in range(RUNS)],
            f"{THINKING_SECONDS} s idle after loading": [
                session(cache, THINKING_SECONDS) for _ in range(RUNS)
            ],
        }
    steps = list(cases["empty numba cache"][0])
    print(f"{'median seconds':24}", *(f"{step:>16}" for step in steps))
    for name, runs in cases.items():
        medians = (statistics.median(run[step] for run in runs) for step in steps)
        print(f"{name:24}", *(f"{seconds:16.3f}" for seconds in medians))


if __name__ == "__main__":
    main()
