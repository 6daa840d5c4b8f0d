"""Tables that outgrow memory go to a temporary file and are mapped from there."""

import itertools
import mmap
import shutil
import tempfile
from collections.abc import Iterable

import pyarrow as pa

from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job

# The share of the job's memory limit that one table may hold before it spills.
MEMORY_SHARE = 0.25
# The share of the temporary folder's free space that one table may fill.
DISK_SHARE = 0.5


def collect(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """Gather batches into a table, on disk once they pass their share of the memory limit."""
    job = current_job()
    remaining = iter(batches)
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in remaining:
        job.check()
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size > job.memory_limit * MEMORY_SHARE:
            drained = (held.pop(0) for _ in range(len(held)))
            return _spill(schema, itertools.chain(drained, remaining))
    return pa.Table.from_batches(held, schema)


def disk_allowance() -> int:
    return int(shutil.disk_usage(tempfile.gettempdir()).free * DISK_SHARE)


def _spill(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
    job = current_job()
    allowance = disk_allowance()
    # The file has no name, so the system frees it with the last column that maps it.
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in batches:
                job.check()
                writer.write_batch(batch)
                if file.tell() > allowance:
                    raise LimitError(
                        "The table is too large for memory and for the temporary folder.",
                        hint="Filter or aggregate it, or set TMPDIR to a larger disk.",
                    )
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
