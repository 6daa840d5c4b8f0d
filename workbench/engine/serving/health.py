"""Counts and latencies of a model's requests, added up over all processes.

A request is counted in memory. A moment later, and at exit, the counts join those on disk.
"""

import atexit
import contextlib
import json
import math
import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from workbench.engine.errors import WorkbenchError
from workbench.engine.serving.index import locked, write_json

HEALTH_FILE = "health.json"
LATEST_REQUESTS = 1000
SECONDS_UNTIL_WRITTEN = 1.0


@dataclass
class Tally:
    """`seconds` is the time of all requests, and `latest` that of each of the last ones."""

    requests: int = 0
    errors: int = 0
    rows: int = 0
    seconds: float = 0.0
    last_used: float | None = None
    latest: deque[float] = field(default_factory=lambda: deque(maxlen=LATEST_REQUESTS))

    def add(self, later: Tally) -> None:
        self.requests += later.requests
        self.errors += later.errors
        self.rows += later.rows
        self.seconds += later.seconds
        self.last_used = max(filter(None, (self.last_used, later.last_used)), default=None)
        self.latest.extend(later.latest)

    @property
    def mean_ms(self) -> float | None:
        return 1000 * self.seconds / self.requests if self.requests else None

    @property
    def p99_ms(self) -> float | None:
        """By nearest rank, so it is a latency that occurred."""
        ordered = sorted(self.latest)
        return 1000 * ordered[math.ceil(len(ordered) * 99 / 100) - 1] if ordered else None


class Meter:
    """The health of the model in `folder`, which lies in the registry `root`."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._file = root, folder / HEALTH_FILE
        self.start_afresh()

    def start_afresh(self) -> None:
        self._unwritten = Tally()
        self._counting, self._writing = threading.Lock(), threading.Lock()

    def count(self, seconds: float, rows: int, *, failed: bool) -> None:
        with self._counting:
            tally = self._unwritten
            tally.requests += 1
            tally.errors += failed
            tally.rows += rows
            tally.seconds += seconds
            tally.last_used = time.time()
            tally.latest.append(seconds)
            is_first = tally.requests == 1
        if is_first:
            timer = threading.Timer(SECONDS_UNTIL_WRITTEN, self.write)
            timer.daemon = True
            with contextlib.suppress(RuntimeError):  # Python is shutting down
                timer.start()

    def write(self) -> None:
        """Where the folder is read-only or gone, the counts stay in memory."""
        with self._writing:
            with self._counting:
                new, self._unwritten = self._unwritten, Tally()
            if new.requests and not self._added_to_file(new):
                with self._counting:
                    new.add(self._unwritten)
                    self._unwritten = new

    def _added_to_file(self, new: Tally) -> bool:
        # Taking the lock would make a deleted registry's folder again.
        with contextlib.suppress(WorkbenchError, OSError):
            if self._file.parent.exists():
                with locked(self._root):
                    total = self._stored()
                    total.add(new)
                    write_json(self._file, vars(total) | {"latest": list(total.latest)})
                return True
        return False

    def _stored(self) -> Tally:
        """Counts that cannot be read start again, as they are no reason to stop serving."""
        total = Tally()
        try:
            total.add(Tally(**json.loads(self._file.read_bytes())))
        except OSError, ValueError, TypeError:
            return Tally()
        return total

    def total(self) -> Tally:
        self.write()
        with self._writing:
            total = self._stored()
            with self._counting:
                total.add(self._unwritten)
        return total


# One for each model, however many `Registry` objects a process has for its folder.
_meters: dict[Path, Meter] = {}


def meter_of(root: Path, folder: Path) -> Meter:
    return _meters.get(folder) or _meters.setdefault(folder, Meter(root, folder))


@atexit.register
def _write_all() -> None:
    for meter in list(_meters.values()):
        meter.write()


def _forget_the_parents_counts() -> None:
    for meter in _meters.values():
        meter.start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_the_parents_counts)
