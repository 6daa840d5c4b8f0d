"""Checks of Arrow data from another process. The kernels trust offsets, codes and UTF-8."""

import numpy as np
import pyarrow as pa

# With fewer, Arrow's own check takes less time than preparing a quicker one.
MANY_ROWS = 10_000

_AS_BYTES = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary()}
_OFFSETS = {pa.string(): np.int32, pa.large_string(): np.int64}


def validate(batch: pa.RecordBatch) -> None:
    """Raises an `ArrowException`."""
    if len(batch) < MANY_ROWS:
        batch.validate(full=True)
        return
    batch.validate()
    for column in batch.columns:
        # Arrow checks UTF-8 one value at a time, and ASCII needs no such check.
        if column.type in _AS_BYTES and _is_ascii(column):
            column.view(_AS_BYTES[column.type]).validate(full=True)
        else:
            column.validate(full=True)


def _is_ascii(column: pa.Array) -> bool:
    _, ends, content = column.buffers()
    offsets = np.frombuffer(ends, _OFFSETS[column.type], column.offset + len(column) + 1)
    text = np.frombuffer(content or b"", np.uint8)[offsets[column.offset] : offsets[-1]]
    return bool(text.max(initial=0) < 128)
