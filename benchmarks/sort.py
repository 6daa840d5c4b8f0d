"""`workbench sort` beside `LC_ALL=C sort`, as whole processes from a file to a pipe.

Run `python benchmarks/sort.py`, or name some of the inputs: `python benchmarks/sort.py log`.
"""

import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import print_table

LOG_LINES = 4_284_042
LINES_AT_ONCE = 500_000
REPEATS = 2
WORKBENCH = [sys.executable, "-m", "workbench.cli", "sort"]
# Which is fastest depends on the input, so each is timed. None needs a temporary file.
PEERS = [
    ["sort", "-S", "50%", f"--parallel={os.process_cpu_count()}", *more] for more in ([], ["-s"])
]
# A child's peak memory starts at its parent's, so a small process starts each command.
MEASURE = """import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))"""


def request_starts(count: int) -> np.ndarray:
    """When requests started, in the order in which they ended. Five in a million take minutes."""
    random = np.random.default_rng(0)
    starts = np.cumsum(random.exponential(200, count))
    durations = random.lognormal(5, 1.5, count)
    slow = random.random(count) < 5e-6
    durations[slow] = random.uniform(5 * 60_000, 20 * 60_000, slow.sum())
    milliseconds = starts[np.argsort(starts + durations, kind="stable")].astype(np.int64)
    return np.datetime64("2016-03-06", "ms") + milliseconds


def log(
    count: int, *, shuffled: bool = False, prefix: bytes = b"", longest_tail: int = 0
) -> Iterator[bytes]:
    random = np.random.default_rng(1)
    starts = random.permutation(request_starts(count)) if shuffled else request_starts(count)
    filler = random.integers(ord("a"), ord("z"), 2 * longest_tail, np.uint8).tobytes()
    for first in range(0, count, LINES_AT_ONCE):
        stamps = starts[first : first + LINES_AT_ONCE].astype("S23")
        stamps.view(np.uint8)[10::23] = ord(" ")
        lines = stamps.tolist()
        if longest_tail:
            tails = random.integers(0, longest_tail, (len(lines), 2)).tolist()
            lines = [
                line + filler[at : at + size] for line, (at, size) in zip(lines, tails, strict=True)
            ]
        yield prefix + (b"\n" + prefix).join(lines) + b"\n"


def few_values(count: int) -> Iterator[bytes]:
    values = np.array([b"GET\n", b"POST\n", b"\n", b"DELETE\n"], object)
    yield b"".join(np.random.default_rng(2).choice(values, count).tolist())


INPUTS: dict[str, Callable[[], Iterator[bytes]]] = {
    "log": lambda: log(LOG_LINES),
    "log x10": lambda: log(10 * LOG_LINES),
    "shuffled": lambda: log(LOG_LINES, shuffled=True),
    "shuffled x10": lambda: log(10 * LOG_LINES, shuffled=True),
    "varied lengths": lambda: log(2 * LOG_LINES, longest_tail=200),
    "long lines": lambda: log(500_000, longest_tail=4000),
    "common prefix": lambda: log(LOG_LINES, prefix=b"/srv/shop/logs/" * 14),
    "few values": lambda: few_values(5 * LOG_LINES),
}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    checksum: int


def run(command: list[str], path: Path) -> Run:
    started, checksum = time.perf_counter(), 0
    with (
        path.open("rb") as lines,
        subprocess.Popen(
            [sys.executable, "-S", "-c", MEASURE, *command],
            stdin=lines,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"LC_ALL": "C"},
            pipesize=1 << 20,
            bufsize=0,
        ) as process,
    ):
        while chunk := process.stdout.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
        cpu_seconds, kilobytes = process.stderr.read().split()[-2:]
    return Run(time.perf_counter() - started, float(cpu_seconds), int(kilobytes) / 1000, checksum)


def best(commands: list[list[str]], path: Path) -> Run:
    return min(run(command, path) for _ in range(REPEATS) for command in commands)


def main(names: list[str]) -> None:
    subprocess.run(WORKBENCH, input=b"", check=True)  # compiles the kernels if they are not cached
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lines")
        for name in names:
            with path.open("wb") as file:
                file.writelines(INPUTS[name]())
            peer = best(PEERS, path)
            modes = {name: []}
            if name.startswith("log"):
                modes[f"{name}, --progressive"] = ["--progressive", "--window=8192"]
            for label, flags in modes.items():
                ours = best([WORKBENCH + flags], path)
                assert ours.checksum == peer.checksum, f"The outputs differ for {label}."
                cells = [
                    f"{it.seconds:.2f} s ({it.cpu_seconds:.1f} CPU), {it.megabytes:,.0f} MB"
                    for it in (ours, peer)
                ]
                size = f"{path.stat().st_size / 1e6:,.0f}"
                rows.append([label, size, *cells, f"{peer.seconds / ours.seconds:.1f}x"])
    print_table(["Input", "MB", "workbench sort", "LC_ALL=C sort", "Ratio"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or list(INPUTS))
