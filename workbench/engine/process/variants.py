"""Finding the distinct sequences among the cases of a log."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.columns.codes import encode_text, narrowest
from workbench.engine.process.traces import Traces


class Variants(NamedTuple):
    traces: Traces
    of_case: np.ndarray


def find_variants(
    activities: tuple[str, ...],
    codes: np.ndarray,
    offsets: np.ndarray,
    copies: np.ndarray | None = None,
) -> Variants:
    """Case `c` has the codes from `offsets[c]` to `offsets[c + 1]`, and counts `copies[c]` times.

    >>> traces, of_case = find_variants(("a", "b"), np.array([0, 1, 1, 1]), np.array([0, 2, 3, 4]))
    >>> traces.names(0), traces.weights.tolist(), of_case.tolist()
    (['b'], [2, 1], [1, 0, 0])
    """
    # With its high bytes first, a trace is a string that sorts as its codes do.
    letter = np.dtype(narrowest(len(activities))).newbyteorder(">")
    buffers = map(pa.py_buffer, (offsets * letter.itemsize, codes.astype(letter)))
    words = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
    numbers, distinct = encode_text(pa.chunked_array([words]), len(words))
    weights = np.bincount(numbers, copies, len(distinct)).astype(np.int64, copy=False)
    heaviest_first = np.argsort(-weights, kind="stable")
    places = np.empty(len(distinct), np.int32)
    places[heaviest_first] = np.arange(len(distinct))
    _, bounds, content = distinct.take(heaviest_first).buffers()
    offsets = np.frombuffer(bounds, np.int64, len(distinct) + 1) // letter.itemsize
    codes = np.frombuffer(content, letter, offsets[-1]).astype(np.int32)
    traces = Traces(activities, codes, offsets, weights[heaviest_first])
    return Variants(traces, places[numbers])
