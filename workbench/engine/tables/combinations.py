"""Numbering the combinations of several key columns."""

import numpy as np
import pyarrow as pa

from workbench.engine.tables import coding


def number_combinations(keys: pa.Table, rows: int) -> tuple[pa.Table, np.ndarray]:
    """The combinations of keys that occur, in order, and the one of each row."""
    numbers = np.zeros(rows, np.int64)
    found: dict[str, pa.Array] = {}
    for name in keys.column_names:
        codes, values = coding.without_unused(coding.encode(keys[name], name))
        if not found:
            numbers, found = codes.astype(np.int64), {name: values}
            continue
        combined = coding.encode(pa.chunked_array([numbers * len(values) + codes]), name)
        earlier, own = np.divmod(combined.values.to_numpy(), max(len(values), 1))
        found = {key: column.take(earlier) for key, column in found.items()}
        numbers, found[name] = combined.codes.astype(np.int64), values.take(own)
    return pa.table(found), numbers


def unite(tables: list[pa.Table]) -> tuple[pa.Table, list[np.ndarray]]:
    """The distinct rows of some tables in order, and where those of each table are among them.

    >>> united, places = unite([pa.table({"key": ["b", "c"]}), pa.table({"key": ["a", "c"]})])
    >>> united["key"].to_pylist(), [it.tolist() for it in places]
    (['a', 'b', 'c'], [[1, 2], [0, 2]])
    """
    whole = pa.concat_tables(tables, promote_options="permissive")
    united, places = number_combinations(whole, whole.num_rows)
    return united, np.split(places, np.cumsum([len(table) for table in tables[:-1]], dtype=int))
