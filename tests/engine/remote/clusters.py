"""A small cluster of worker processes, and tables cut into partitions for it."""

import contextlib
import logging

import distributed
import pyarrow.parquet as pq
import pytest

from workbench.engine.remote import limits


@contextlib.contextmanager
def local_client(workers=2):
    options = {"threads_per_worker": 1, "memory_limit": "2GB", "silence_logs": logging.CRITICAL}
    # Without a dashboard, the scheduler would still take port 8787 for its HTTP routes.
    any_port = {"dashboard_address": "127.0.0.1:0"}
    address = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": any_port}
    with (
        distributed.LocalCluster(n_workers=workers, **options, **address) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def client():
    with local_client() as connected:
        yield connected


def write_parts(table, folder, parts=3):
    """Parquet files of about equal length. Some are empty if there are few rows."""
    folder.mkdir(parents=True, exist_ok=True)
    for part in range(parts):
        start, stop = (len(table) * edge // parts for edge in (part, part + 1))
        pq.write_table(table[start:stop], folder / f"part-{part:03}.parquet")
    return folder


@pytest.fixture
def shuffling(monkeypatch):
    """Make every partial result too large for a tree, and groups of ten values large."""
    monkeypatch.setattr(limits, "TREE_BYTES", 0)
    monkeypatch.setattr(limits, "MOST_ENTRIES", 10)
