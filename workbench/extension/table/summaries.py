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
    ends = present.take([values.argmin(), values.argmax()])
    bins = _bins(values[np.isfinite(values)], whole=types.is_integer(present.type))
    return {"bins": bins, "range": cells.to_texts(ends, limit=cells.CELL_CHARACTERS)}


def _bins(values: np.ndarray, *, whole: bool) -> list[int]:
    """A few regular values, such as months, get a bin each, or a false pattern would show."""
    halves, counts = np.unique(values / 2, return_counts=True)  # a whole span could overflow
    gaps = np.diff(halves)
    if len(halves) < 2 or (2 < len(halves) <= 2 * BINS and gaps.max() < 1.2 * gaps.min()):
        return counts.tolist()
    span = halves[-1] - halves[0]
    size = int(2 * span) + 1 if whole and 2 * span < BINS else BINS
    places = np.minimum((halves - halves[0]) / span * size, size - 1).astype(np.int64)
    return np.bincount(places, counts).astype(np.int64).tolist()


def _commonest(present: pa.Array) -> Summary:
    values, counts = pc.value_counts(present).flatten()
    counts = counts.to_numpy()
    top = np.argsort(-counts, kind="stable")[:COMMONEST]
    texts = cells.to_texts(values.take(top), limit=cells.CELL_CHARACTERS)
    shares = (counts[top] / len(present)).tolist()
    return {"distinct": len(values), "commonest": list(zip(texts, shares, strict=True))}
