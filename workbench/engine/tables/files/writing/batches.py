"""A table in batches that are small enough to convert at once."""

from collections.abc import Iterator

import pyarrow as pa

from workbench.engine.jobs import current_job
from workbench.engine.tables.source import normalise_field
from workbench.engine.tables.storage import normalise_array

BATCH_BYTES = 1 << 22


def slices(table: pa.Table, *, size: int = BATCH_BYTES) -> Iterator[pa.Table]:
    """Stretches of about `size` bytes, with progress reported before each."""
    job = current_job()
    rows = max(1, size * len(table) // max(table.nbytes, len(table), 1))
    for start in range(0, len(table), rows):
        job.report("Writing", start / len(table))
        yield table.slice(start, rows)


def normalised(table: pa.Table) -> list[pa.Array]:
    """The columns of a slice, each in one piece and with its normalised type."""
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        type = normalise_field(field).type
        columns.append(pa.concat_arrays([normalise_array(chunk, type) for chunk in column.chunks]))
    return columns
