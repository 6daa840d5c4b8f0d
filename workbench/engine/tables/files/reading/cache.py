"""The files that were read last, kept for as long as they stay the same."""

import threading
from pathlib import Path

from workbench.engine.jobs import current_job
from workbench.engine.tables.files.options import Options
from workbench.engine.tables.files.paths import File
from workbench.engine.tables.files.reading.snapshot import Snapshot

MOST_SNAPSHOTS = 32
# The share of the job's memory limit that the kept columns may hold.
MEMORY_SHARE = 0.125


class FileCache:
    def __init__(self) -> None:
        # The one used longest ago comes first.
        self._kept: dict[tuple[Path, Options], tuple[tuple[File, ...], Snapshot]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def nbytes(self) -> int:
        with self._lock:
            return sum(snapshot.nbytes for _, snapshot in self._kept.values())

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()

    def snapshot(self, path: Path, options: Options, files: tuple[File, ...]) -> Snapshot:
        """The snapshot of the files that a path stands for now."""
        key = path, options
        with self._lock:
            if (kept := self._kept.pop(key, None)) and kept[0] == files:
                self._kept[key] = kept
                return kept[1]
        is_settled = all(file.is_settled for file in files)
        snapshot = Snapshot(files, options)
        if is_settled:
            with self._lock:
                self._kept[key] = files, snapshot
        return snapshot

    def trim(self) -> None:
        """Let go of what passes the limits. Snapshots grow as their columns are read."""
        room = current_job().memory_limit * MEMORY_SHARE
        with self._lock:
            for rank, (key, (_, snapshot)) in enumerate(reversed(list(self._kept.items()))):
                size = snapshot.nbytes
                if rank >= MOST_SNAPSHOTS or size > room:
                    del self._kept[key]
                else:
                    room -= size


file_cache = FileCache()
