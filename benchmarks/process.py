"""Process mining beside pm4py and r4pm: `python benchmarks/process.py FOLDER`.

The folder has public logs, each with a model of the same name in PNML. Every task starts from a
DataFrame, in a process of its own, so that a peer that takes too long can be stopped.
"""

import argparse
import functools
import multiprocessing
import os
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
import process_logs
from process_logs import ACTIVITY, CASE, TIME
from timing import best_of, peak_growth, print_table

import workbench as wb

REAL_LOGS = ("sepsis.csv", "bpic2012.xes.gz")
PEERS = {
    "log, graph and variants": "pm4py",
    "Inductive, noise 0.2": "pm4py",
    "token replay": "pm4py",
    "precision": "pm4py",
    "alignments, with moves": "r4pm",
}
EXACT_WITH_UNIT_COSTS = {
    "cost_fn": {
        "log_move_cost": 1,
        "model_move_cost": 1,
        "sync_move_cost": 0,
        "silent_move_cost": 0,
    },
    "max_states": None,
}


def our_tasks(frame, model_path):
    def overview():
        log = wb.EventLog(frame)
        return log.dfg(), log.variants()

    def alignments():
        result = wb.EventLog(frame).align(model_path)
        return result.cases, result.moves

    return (
        overview,
        lambda: wb.EventLog(frame).discover("inductive", noise=0.2),
        lambda: wb.EventLog(frame).replay(model_path).cases,
        lambda: wb.EventLog(frame).precision(model_path),
        alignments,
    )


def peer_tasks(frame, model_path):
    os.environ["PM4PY_SHOW_PROGRESS_BAR"] = "False"
    warnings.simplefilter("ignore")
    import pm4py
    import polars as pl
    import r4pm

    net, polars_frame = pm4py.read_pnml(str(model_path)), pl.from_pandas(frame)
    r4pm_net = r4pm.petri_net.import_pnml(str(model_path))

    def overview():
        # pm4py's variants trust the order of the rows. This costs less than `format_dataframe`.
        ordered = frame[[CASE, ACTIVITY, TIME]].sort_values([CASE, TIME], kind="stable")
        return pm4py.discover_dfg(ordered), pm4py.get_variants(ordered)

    def alignments():
        log = r4pm.import_item_from_df("EventLog", polars_frame)
        variants = r4pm.bindings.log_to_activity_projection(log)
        return r4pm.bindings.align_variants(r4pm_net, variants, EXACT_WITH_UNIT_COSTS)

    return (
        overview,
        lambda: pm4py.discover_process_tree_inductive(frame, noise_threshold=0.2),
        lambda: pm4py.conformance_diagnostics_token_based_replay(frame, *net),
        lambda: pm4py.precision_token_based_replay(frame, *net),
        alignments,
    )


def time_task(tasks, number, frame_path, model_path, replies):
    """Replies once when ready, and then with the best time. Only quick tasks are repeated."""
    task = tasks(pd.read_feather(frame_path), model_path)[number]
    replies.send(None)
    first = best_of(task, 1)
    replies.send(min(first, best_of(task, 2)) if first < 10 else first)


def in_own_process(patience, *arguments):
    """The seconds that a task takes, or None if it takes longer than `patience`."""
    context = multiprocessing.get_context("spawn")
    replies, sender = context.Pipe(duplex=False)
    process = context.Process(target=time_task, args=(*arguments, sender))
    process.start()
    sender.close()
    try:
        replies.recv()
        return replies.recv() if replies.poll(patience) else None
    finally:
        process.kill()


def row(log, task, peer, ours, theirs, patience):
    more = "over " if theirs is None else ""
    theirs = theirs or patience
    return [log, task, peer, f"{more}{theirs:.2f}", f"{ours:.3f}", f"{more}{theirs / ours:.1f}"]


def beside_peers(name, frame, model_path, patience):
    with tempfile.NamedTemporaryFile(suffix=".feather") as file:
        frame.to_feather(file.name)
        for number, (task, peer) in enumerate(PEERS.items()):
            ours = in_own_process(None, our_tasks, number, file.name, model_path)
            theirs = in_own_process(patience, peer_tasks, number, file.name, model_path)
            yield row(name, task, peer, ours, theirs, patience)


def xes_import(path):
    import r4pm

    wb.EventLog(path)
    ours = best_of(lambda: wb.EventLog(path))
    theirs = best_of(lambda: r4pm.df.import_xes(str(path)))
    return row(path.name, "XES import", "r4pm", ours, theirs, None)


def many_activities():
    frame, rows = process_logs.many_activities(), []
    for algorithm in ("alpha", "heuristic", "inductive"):
        started = time.perf_counter()
        wb.EventLog(frame).discover(algorithm)
        rows.append([algorithm, f"{time.perf_counter() - started:.2f}"])
    print(f"600 activities, {len(frame):,} events\n")
    print_table(["miner", "seconds"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--patience", type=float, default=120, help="seconds to wait for a peer")
    options = parser.parse_args()
    compare = functools.partial(beside_peers, patience=options.patience)

    frame = process_logs.generated(options.events)
    wb.EventLog(frame[:300_000]).variants()  # loads the kernels
    growth, log = peak_growth(lambda: wb.EventLog(frame))
    print(f"{log.summary()}: at most {growth / len(frame):.0f} bytes an event\n", flush=True)

    rows = [xes_import(options.folder / REAL_LOGS[-1])]
    for name in REAL_LOGS:
        model_path = options.folder / f"{name.partition('.')[0]}.pnml"
        rows += compare(name, process_logs.real(options.folder / name), model_path)
    with tempfile.TemporaryDirectory() as folder:
        model_path = Path(folder) / "orders.pnml"
        wb.EventLog(wb.datasets.order_events()).discover(noise=0.2).export(model_path)
        rows += compare("generated", frame, model_path)
    print_table(["log", "task", "peer", "peer, s", "Workbench, s", "ratio"], rows)
    many_activities()


if __name__ == "__main__":
    main()
