"""Checks of Arrow data from another process. The kernels trust offsets, codes and UTF-8."""

import numpy as np
import pyarrow as pa

_AS_BYTES = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}
# With fewer, Arrow's own check takes less time than preparing a quicker one.
MANY_ROWS = 10_000


def validate(batch: pa.RecordBatch) -> None:
    """Raises `ArrowInvalid`."""
    if len(batch) < MANY_ROWS:
        batch.validate(full=True)
        return
    batch.validate()
    for column in batch.columns:
        # Arrow checks UTF-8 one value at a time, and ASCII needs no such check.
        if column.type in _AS_BYTES and _is_ascii(column.buffers()[2]):
            column.view(_AS_BYTES[column.type]).validate(full=True)
        else:
            column.validate(full=True)


def _is_ascii(text: pa.Buffer | None) -> bool:
    return text is not None and np.frombuffer(text, np.uint8).max(initial=0) < 128
