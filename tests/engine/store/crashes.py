"""Writers that are killed or run side by side, and the checks of what they leave.

`python tests/engine/store/crashes.py FOLDER FIRST STEP COUNT` is such a writer. Write number `n`
adds ROWS rows that carry `n`. Odd ones are upserts that also set the row with id -1 to `n`.
"""

import random
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pyarrow as pa

import workbench as wb

ROWS = 2_000


def write(folder, first, step, count):
    store = wb.Store(folder)
    for n in range(first, first + step * count, step):
        ids = np.arange(n * ROWS, (n + 1) * ROWS)
        ids = np.append(ids, -1) if n % 2 else ids
        rows = pa.table({"id": ids, "n": np.full(len(ids), n), "part": ids % 3})
        print("start", n, flush=True)
        mode = "upsert" if n % 2 else "append"
        version = store.write("t", rows, mode=mode, key="id", partition_by="part")
        print("done", n, version, flush=True)


def start(folder, first, step, count):
    command = [sys.executable, __file__, *map(str, (folder, first, step, count))]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def acknowledged(lines):
    """The version that each finished write was told."""
    words = (line.split() for line in lines if line.endswith("\n"))
    return {int(each[1]): int(each[2]) for each in words if each[0] == "done"}


def kill_one(folder, first, draw):
    """Kill a writer within one of its first writes, by the time that the one before took."""
    with start(folder, first, 1, 100) as writer:
        lines, seconds = [writer.stdout.readline()], 0.2
        for _ in range(draw.randrange(3)):
            started = time.perf_counter()
            lines += [writer.stdout.readline(), writer.stdout.readline()]
            seconds = time.perf_counter() - started
        time.sleep(draw.random() * seconds)
        assert writer.poll() is None, "The writer failed by itself."
        writer.kill()
        return acknowledged(lines + writer.stdout.readlines())


def check(folder, promised):
    """Every acknowledged write is there, and none in part. Gives how many writes are there."""
    store = wb.Store(folder)
    if "t" not in store:
        assert not promised
        return 0
    rows = store.read("t").to_polars().sort("id")
    assert rows.equals(pl.read_delta(store.folder / "t").sort("id"))
    sizes = dict(rows.filter(pl.col("id") >= 0)["n"].value_counts().iter_rows())
    assert set(sizes.values()) == {ROWS}
    assert promised.keys() <= sizes.keys()
    table = store.table("t")
    order = [table.row_changes(at - 1, at).added["n"][0].as_py() for at in range(len(sizes))]
    assert table.version_number == len(sizes) - 1
    assert all(order[version] == n for n, version in promised.items())
    assert rows.filter(pl.col("id") < 0)["n"].to_list() == [n for n in order if n % 2][-1:]
    return len(sizes)


def kill_rounds(folder, rounds):
    """The writes that were acknowledged, and those that are in the table."""
    draw, promised = random.Random(0), {}
    for round in range(rounds):
        promised |= kill_one(folder, round * 101, draw)
        found = check(folder, promised)
    return len(promised), found


if __name__ == "__main__":
    write(sys.argv[1], *map(int, sys.argv[2:]))
