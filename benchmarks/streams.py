"""Rules over history beside the same questions in DuckDB: `python benchmarks/streams.py`.

Both start from a DataFrame and end with an Arrow table. DuckDB also gets the events as a table of
its own, with the text as ENUMs, which is its best form; loading that is not timed.
"""

import argparse
import statistics

import duckdb
import numpy as np
import pandas as pd
from timing import best_of, print_table

import workbench as wb

KINDS = ["view", "cart", "pay", "leave"]
QUESTIONS = {
    "keyed sequence": (
        """SELECT a.v AS first, b.v AS second PATTERN SEQ(a: cart, b: pay) WITHIN 1m
           AFTER MATCH SKIP TO NEXT GROUP BY k""",
        """SELECT a.timestamp, b.timestamp, a.k, a.v, b.v
           FROM (FROM {events} WHERE type = 'cart') a
           ASOF JOIN (FROM {events} WHERE type = 'pay') b ON a.k = b.k AND a.timestamp < b.timestamp
           WHERE b.timestamp < a.timestamp + INTERVAL 1 MINUTE""",
    ),
    "tumbling window": (
        "SELECT COUNT(*) AS n, AVG(v) AS mean, MAX(v) AS top WINDOW TUMBLING(1m) GROUP BY k",
        """SELECT time_bucket(INTERVAL 1 MINUTE, timestamp), k, count(*), avg(v), max(v)
           FROM {events} GROUP BY ALL""",
    ),
    "sliding window": (
        "SELECT COUNT(*) AS n, AVG(v) AS mean WINDOW SLIDING(1m) GROUP BY k",
        """SELECT timestamp, k, count(*) OVER w, avg(v) OVER w FROM {events} WINDOW w AS
           (PARTITION BY k ORDER BY timestamp RANGE INTERVAL 59999999 MICROSECONDS PRECEDING)""",
    ),
}
OTHERS = {
    "hopping window": (
        "SELECT SUM(v) AS total WINDOW HOPPING(5m, 1m) GROUP BY k",
        """SELECT minute + back * INTERVAL 1 MINUTE, k, sum(total) FROM (
             SELECT time_bucket(INTERVAL 1 MINUTE, timestamp) AS minute, k, sum(v) AS total
             FROM {events} GROUP BY ALL), range(-4, 1) hops(back) GROUP BY ALL""",
    ),
    "sessions": (
        "SELECT COUNT(*) AS n WINDOW SESSION(10s) GROUP BY k",
        """SELECT k, min(timestamp), max(timestamp), count(*) FROM (
             SELECT *, count_if(gap > INTERVAL 10 SECONDS) OVER w AS visit FROM (
               SELECT k, timestamp, timestamp - lag(timestamp) OVER w AS gap FROM {events}))
           GROUP BY k, coalesce(visit, 0)""".replace(
            " w ", " (PARTITION BY k ORDER BY timestamp) "
        ),
    ),
    "percentiles": (
        "SELECT PERCENTILE(v, 95) AS slow WINDOW TUMBLING(10m) GROUP BY k",
        """SELECT time_bucket(INTERVAL 10 MINUTES, timestamp), k, quantile_cont(v, 0.95)
           FROM {events} GROUP BY ALL""",
    ),
}
REPETITION = """SELECT COUNT(a) AS views, b.v AS paid
    PATTERN SEQ(a: view{3,}, b: pay WHERE b.v > a.v) WITHIN 5m GROUP BY k"""


def make_events(count, keys, seed=0):
    """About 2,000 events a second, each at a time of its own."""
    random = np.random.default_rng(seed)
    times = np.datetime64("2026-03-02", "us") + np.cumsum(random.integers(1, 1000, count))
    names = pd.array([f"user{number}" for number in range(keys)], "str")
    return pd.DataFrame(
        {
            "timestamp": times,
            "type": pd.array(KINDS, "str").take(random.integers(0, len(KINDS), count)),
            "k": names.take(random.integers(0, keys, count)),
            "v": random.random(count) * 100,
        }
    )


def connect(events):
    connection = duckdb.connect()
    connection.register("frame", wb.aql("FOR e IN events RETURN e", {"events": events}).to_arrow())
    connection.execute("""CREATE TYPE kinds AS ENUM (SELECT DISTINCT type FROM frame);
        CREATE TYPE users AS ENUM (SELECT DISTINCT k FROM frame);
        CREATE TABLE own AS SELECT timestamp, type::kinds AS type, k::users AS k, v FROM frame""")
    return connection


def our_times(rule, events):
    """The first call on this frame, which encodes its text, and a repeated one."""
    workspace = wb.default_workspace()

    def first():
        workspace.clear_caches()
        return wb.epl(rule, {"events": events})

    return best_of(first), best_of(lambda: wb.epl(rule, {"events": events}))


def compare(name, rule, sql, events, connection):
    def peer(table):
        return connection.sql(sql.format(events=table)).to_arrow_table()

    assert len(wb.epl(rule, {"events": events})) == len(peer("own")), name
    on_frame, on_own = (best_of(lambda table=table: peer(table), 2) for table in ("frame", "own"))
    first, repeated = our_times(rule, events)
    return (
        name,
        on_frame,
        on_own,
        first,
        repeated,
        on_frame / first,
        min(on_frame, on_own) / repeated,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--keys", type=int, default=10_000)
    options = parser.parse_args()
    events = make_events(options.events, options.keys)
    connection = connect(events)
    rows = [compare(name, *pair, events, connection) for name, pair in (QUESTIONS | OTHERS).items()]
    headings = ["DuckDB, frame", "DuckDB, own table", "first call", "repeated"]
    print_table(
        ["question", *(f"{heading}, ms" for heading in headings), "first", "repeated"],
        [
            [name, *(f"{1000 * time:,.0f}" for time in times), f"{first:.1f}x", f"{repeated:.1f}x"]
            for name, *times, first, repeated in rows
        ],
    )
    means = [
        statistics.geometric_mean(row[at] for row in rows[: len(QUESTIONS)]) for at in (-2, -1)
    ]
    print(f"Geometric mean of the first three: {means[0]:.1f}x first, {means[1]:.1f}x repeated")
    first, repeated = (len(events) / time / 1e6 for time in our_times(REPETITION, events))
    print(
        f"Repetition and a condition across steps: {first:.0f}M and {repeated:.0f}M events a second"
    )


if __name__ == "__main__":
    main()
