"""Single pushes to a live stream: rate, latency and memory: `python benchmarks/live.py`."""

import argparse
import datetime
import time

import numpy as np
import psutil
from streams import KINDS, QUESTIONS, REPETITION, make_events
from timing import print_table

import workbench as wb

START = datetime.datetime(2026, 3, 2, tzinfo=datetime.UTC)
RULES = {
    "filter": "SELECT sent, k WHERE v > 90",
    "sequence": "SELECT b.sent AS sent PATTERN SEQ(a: cart, b: pay) WITHIN 1m GROUP BY k",
    "repetition": REPETITION.replace("SELECT", "SELECT b.sent AS sent,"),
    "sliding window": "SELECT sent, AVG(v) AS mean WINDOW SLIDING(1m) GROUP BY k HAVING mean > 70",
}


def make_dicts(count):
    random = np.random.default_rng(0)
    columns = random.integers(0, 4, count), random.integers(0, 10_000, count), random.random(count)
    step = datetime.timedelta(microseconds=500)
    return [
        {"timestamp": START + at * step, "type": KINDS[kind], "k": f"user{key}", "v": 100 * value}
        for at, (kind, key, value) in enumerate(zip(*(c.tolist() for c in columns), strict=True))
    ]


def push_all(rule, events, rate=None):
    """Events a second, and the seconds from when each push was due to its subscriber."""
    stream, delays, clock = wb.Stream(), [], time.perf_counter
    stream.rule(rule).subscribe(lambda row: delays.append(clock() - row["sent"]))
    stream.push(events[0] | {"sent": clock()})
    started = clock()
    for position, event in enumerate(events[1:]):
        event["sent"] = due = started + position / rate if rate else clock()
        while clock() < due:
            pass
        stream.push(event)
    stream.flush()
    return len(events) / (clock() - started), delays


def memory_over(count):
    """The process's size in MB after each tenth of the events, whose keys keep changing."""
    stream, batch, sizes = wb.Stream(keep=10_000), make_events(100_000, 10_000), []
    for rule in [*(rule for rule, _ in QUESTIONS.values()), REPETITION]:
        stream.rule(rule)
    keys, span = batch["k"], batch["timestamp"].iloc[-1] - batch["timestamp"].iloc[0]
    rounds = count // len(batch)
    for position in range(rounds):
        batch["timestamp"] += span
        batch["k"] = keys + f"-{position // 5}"
        stream.push(batch)
        if (position + 1) % (rounds // 10) == 0:
            sizes.append(psutil.Process().memory_info().rss >> 20)
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pushes", type=int, default=600_000)
    parser.add_argument("--events", type=int, default=100_000_000)
    options = parser.parse_args()
    events, rows = make_dicts(options.pushes), []
    for name, rule in RULES.items():
        rate, _ = push_all(rule, events)
        _, delays = push_all(rule, events, 100_000)
        rows.append(
            [name, f"{rate:,.0f}", *(f"{1000 * x:.1f}" for x in np.percentile(delays, [50, 99]))]
        )
    print_table(["rule", "pushes a second", "median, ms", "99th percentile, ms"], rows)
    del events
    if options.events:
        print("MB after each tenth:", *memory_over(options.events))


if __name__ == "__main__":
    main()
