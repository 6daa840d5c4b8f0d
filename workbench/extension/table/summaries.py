"""The small distribution in each column's header."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.extension.table import cells

SAMPLE_ROWS = 10_000
SAMPLE_STRETCHES = 200
BINS = 16
COMMONEST = 5

type Summary = dict[str, Any]


def sample(table: pa.Table, rows: int = SAMPLE_ROWS) -> pa.Table:
    """All rows, or short stretches spread over the table. `take` would copy whole columns."""
    if table.num_rows <= rows:
        return table
    length = rows // SAMPLE_STRETCHES
    starts = np.linspace(0, table.num_rows - length, SAMPLE_STRETCHES).astype(np.int64)
    return pa.concat_tables(table.slice(start, length) for start in starts.tolist())


def summarise(column: pa.ChunkedArray) -> Summary:
    """The share of nulls, and a histogram or the commonest values where the type has them."""
    array = cells.plain(column)
    present = array.filter(pc.invert(array.is_null(nan_is_null=True)))
    summary: Summary = {"nulls": 1 - len(present) / len(array) if len(array) else 0}
    kind = types.kind_of(array.type)
    if len(present) and kind in ("number", "timestamp", "duration", "time"):
        summary |= _histogram(present)
    elif len(present) and kind in ("string", "bool"):
        summary |= _commonest(present)
    return summary


def _histogram(present: pa.Array) -> Summary:
    ticks = present
    if not types.is_number(present.type):
        ticks = present.view(pa.int32() if present.type == types.DATE else pa.int64())
    values = ticks.cast(pa.float64(), safe=False).to_numpy()
    finite = values[np.isfinite(values)] / 2  # halved, so that the span cannot overflow
    bins: list[int] = []
    if len(finite):
        low, span = finite.min(), np.ptp(finite)
        # Few whole numbers get a bin each: more bins would leave gaps that mean nothing.
        size = int(2 * span) + 1 if types.is_integer(present.type) and 2 * span < BINS else BINS
        places = ((finite - low) / (span or 1) * size).astype(np.int64)
        bins = np.bincount(np.minimum(places, size - 1)).tolist()
    ends = present.take([values.argmin(), values.argmax()])
    return {"bins": bins, "range": cells.to_texts(ends, limit=cells.CELL_CHARACTERS)}


def _commonest(present: pa.Array) -> Summary:
    values, counts = pc.value_counts(present).flatten()
    counts = counts.to_numpy()
    top = np.argsort(-counts, kind="stable")[:COMMONEST]
    texts = cells.to_texts(values.take(top), limit=cells.CELL_CHARACTERS)
    shares = (counts[top] / len(present)).tolist()
    return {"distinct": len(values), "commonest": list(zip(texts, shares, strict=True))}
