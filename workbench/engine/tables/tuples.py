"""Rows without names, as people write edges and positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.engine.errors import TableError

_SEQUENCES = (tuple, list, np.ndarray)


def is_tuples(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 2
    return isinstance(value, (tuple, list)) and bool(value) and isinstance(value[0], _SEQUENCES)


def with_names(rows: Any, names: Sequence[str]) -> Any:
    """A list of tuples or a matrix as a table with these columns. Anything else stays as it is.

    >>> with_names([(1, 2)], ["source", "target"])
    [{'source': 1, 'target': 2}]
    """
    if not is_tuples(rows):
        return rows
    for at, row in enumerate(rows[:1] if isinstance(rows, np.ndarray) else rows):
        if not isinstance(row, _SEQUENCES) or len(row) != len(names):
            message = f"Row {at} of the list is {row!r:.60}, not `({', '.join(names)})`."
            raise TableError(message, hint="For other columns, pass a table with names.")
    if isinstance(rows, np.ndarray):
        import pandas as pd

        return pd.DataFrame(rows, columns=list(names))
    return [dict(zip(names, row, strict=True)) for row in rows]
