"""Cubes, logs and forecasts on a local cluster: `python benchmarks/cluster_domains.py [SCALE]`.

Each task starts from Parquet files. It runs on the cluster, in this process alone, and on the same
cluster as Dask DataFrame with the usual tool applied to each group or share of cases.
"""

import contextlib
import io
import logging
import os
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from timing import peak_growth, print_table

import workbench as wb

# Even without a dashboard, the scheduler serves HTTP, and by default on every interface.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None}
LOOPBACK |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
FILES = 8
SALES, CASES, REPLAYED_CASES, SERIES = 8_000_000, 250_000, 50_000, 300
PM4PY_NAMES = {"case": "case:concept:name", "activity": "concept:name"}
PM4PY_NAMES |= {"timestamp": "time:timestamp"}
VIEWS = [("region", "channel"), ("category", "channel"), ("region", "category"), ("store_id",)]


def write(frame, folder):
    folder.mkdir()
    for at, rows in enumerate(np.array_split(np.arange(len(frame)), FILES)):
        frame.iloc[rows].to_parquet(folder / f"{at}.parquet", index=False, row_group_size=250_000)
    return folder


def make_tables(root, scale):
    sales = wb.datasets.sales(int(SALES * scale))
    sales["item"] = sales.order_id % SERIES
    tables = {"sales": write(sales, root / "sales")}
    for name, cases in (("events", CASES), ("replayed", REPLAYED_CASES)):
        events = wb.datasets.order_events(int(cases * scale))[list(PM4PY_NAMES)]
        tables[name] = write(events.sort_values("timestamp", kind="stable"), root / name)
    return tables


# Workbench


def pivots(folder, workspace):
    dimensions = ["region", "channel", "category", "store_id"]
    cube = wb.Cube(folder, dimensions, ["revenue"], workspace=workspace)
    return [cube.pivot(rows=view, expand_rows="all").to_arrow() for view in VIEWS]


def graph(folder, workspace):
    log = wb.EventLog(folder, workspace=workspace)
    return log.variants(), log.paths()


def replay(folder, workspace, model):
    return wb.EventLog(folder, workspace=workspace).replay(model).fitness


def forecasts(folder, workspace):
    columns = {"time": "sold_at", "value": "revenue", "by": "item"}
    return wb.forecast(folder, 8, **columns, freq="week", model="damped", workspace=workspace)


# Dask DataFrame


def dask_pivots(folder):
    """Grouped once by all the fields, which is the quickest way to serve every view."""
    fields = ["region", "channel", "category", "store_id"]
    finest = dd.read_parquet(folder).groupby(fields).revenue.sum().compute()
    return [finest.groupby(list(view)).sum() for view in VIEWS]


def with_pm4py(frame, work, *arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        import pm4py

        frame = frame.sort_values(["case", "timestamp"]).astype({"case": str})
        with warnings.catch_warnings(action="ignore"):
            return work(pm4py, frame.rename(columns=PM4PY_NAMES), *arguments)


def by_case(folder, work, *arguments):
    """A call for each share of whole cases, which is far quicker than one for each case."""
    shares = dd.read_parquet(folder).shuffle("case").to_delayed()
    return dask.compute(*(dask.delayed(with_pm4py)(it, work, *arguments) for it in shares))


def dask_graph(folder):
    """Its medians are those of each share: pm4py's results cannot be merged into exact ones."""
    found = by_case(
        folder, lambda pm4py, it: (pm4py.get_variants(it), pm4py.discover_performance_dfg(it))
    )
    return sum((Counter(variants) for variants, _ in found), Counter())


def dask_replay(folder, net):
    return by_case(folder, lambda pm4py, it: pm4py.fitness_token_based_replay(it, *net))


def damped_trend(weeks):
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    values = weeks.sort_values("week").revenue.reset_index(drop=True)[1:-1].reset_index(drop=True)
    with warnings.catch_warnings(action="ignore"):
        fitted = ETSModel(values, trend="add", damped_trend=True).fit(disp=False)
        ahead = fitted.get_prediction(len(values), len(values) + 7).summary_frame()
    return ahead[["mean", "pi_lower", "pi_upper"]]


def dask_forecasts(folder):
    sales = dd.read_parquet(folder, columns=["item", "sold_at", "revenue"])
    sales["week"] = (sales.sold_at - pd.Timestamp("1970-01-05")).dt.days // 7
    weeks = sales.groupby(["item", "week"]).revenue.sum(split_out=4).reset_index()
    meta = dict.fromkeys(["mean", "pi_lower", "pi_upper"], float)
    return weeks.groupby("item").apply(damped_trend, meta=meta).compute()


def measure(run):
    """The first call, the better of two more, and the most that this process grew in those."""
    times, growths = [], []
    for _ in range(3):
        wb.default_workspace().clear_caches()  # so that every call reads the files
        growth, seconds = peak_growth(lambda: timed(run))
        times.append(seconds)
        growths.append(growth)
    return times[0], min(times[1:]), max(growths[1:])


def timed(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def main(scale):
    options = {"n_workers": os.process_cpu_count(), "threads_per_worker": 1, "memory_limit": "2GB"}
    with (
        tempfile.TemporaryDirectory() as root,
        Client(**options, **LOOPBACK, silence_logs=logging.ERROR) as client,
    ):
        tables = make_tables(Path(root), scale)
        sales, events, replayed = tables.values()
        model = wb.EventLog(replayed).discover(noise=0.2)
        with contextlib.redirect_stdout(io.StringIO()):
            net = model.to_pm4py()
        tasks = {
            "cube and 4 pivots": (sales, lambda it: pivots(sales, it), lambda: dask_pivots(sales)),
            "variants and timed paths": (
                events,
                lambda it: graph(events, it),
                lambda: dask_graph(events),
            ),
            "token replay": (
                replayed,
                lambda it: replay(replayed, it, model),
                lambda: dask_replay(replayed, net),
            ),
            f"{SERIES} weekly forecasts": (
                sales,
                lambda it: forecasts(sales, it),
                lambda: dask_forecasts(sales),
            ),
        }
        workspace, rows = wb.Workspace(client=client), []
        for name, (folder, ours, peer) in tasks.items():
            first, spread, memory = measure(lambda ours=ours: ours(workspace))
            _, local, local_memory = measure(lambda ours=ours: ours(None))
            _, theirs, their_memory = measure(peer)
            seconds = [f"{it:.2f}" for it in (first, spread, local, theirs)]
            sizes = [f"{it / 1e6:,.0f}" for it in (memory, local_memory, their_memory)]
            count = f"{len(dd.read_parquet(folder)):,}"
            rows.append([name, count, *seconds, f"{theirs / spread:.1f}x", " / ".join(sizes)])
    headings = ["task", "rows", "first, s", "cluster, s", "local, s", "Dask, s", "ratio"]
    print_table([*headings, "client MB: cluster / local / Dask"], rows)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
