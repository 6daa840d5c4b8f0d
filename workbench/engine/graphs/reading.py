"""Tables of edges and vertices, checked and turned into a network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import GraphError, count_of, suggest
from workbench.engine.graphs.ids import number_ids
from workbench.engine.graphs.network import Network
from workbench.engine.tables import types
from workbench.engine.tables.sources import as_source
from workbench.engine.tables.storage import normalise_column

USUAL_ENDS = (
    ("source", "target"),
    ("_from", "_to"),
    ("from", "to"),
    ("src", "dst"),
    ("source", "destination"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("parent", "child"),
)
USUAL_KEYS = ("vertex", "node", "_id", "id", "name")


def read_network(
    edges: Any,
    vertices: Any,
    *,
    source: str | None,
    target: str | None,
    weight: str | None,
    length: str | None,
    key: str | None,
    directed: bool,
) -> tuple[Network, pa.Table]:
    """The network, and the other columns of `vertices` with a row for each of its vertices."""
    edges = as_source(edges)
    source, target = _end_names(edges.names, source, target)
    amounts = [_require(name, edges.names) for name in (weight, length) if name is not None]
    table = edges.scan(list(dict.fromkeys([source, target, *amounts]))).read()
    columns = [(source, table[source]), (target, table[target])]
    if vertices is not None:
        listed = as_source(vertices).to_arrow()
        key = _key_name(listed.column_names, key)
        columns.append((key, listed[key]))
    elif key is not None:
        raise GraphError("`key` names a column of `vertices`, which is not given.")

    ids, (sources, targets, *keys) = number_ids(columns)
    is_edge: np.ndarray | slice = slice(None)
    if len(table) and max(sources.max(), targets.max()) == len(ids):
        is_edge = np.flatnonzero((sources < len(ids)) & (targets < len(ids)))
    numbers = {name: _amounts(table[name], name, is_edge) for name in dict.fromkeys(amounts)}
    weights = None if weight is None else numbers[str(weight)]
    lengths = weights if length is None else numbers[str(length)]
    network = Network(ids, sources[is_edge], targets[is_edge], weights, lengths, directed)
    network.skipped_rows = len(table) - len(network.sources)
    if vertices is None:
        return network, pa.table({})
    return network, listed.drop_columns(key).take(_rows_of(ids, keys[0], str(key)))


def _require(name: object, known: Sequence[str]) -> str:
    if not isinstance(name, str | int) or isinstance(name, bool):
        raise GraphError(f"A column is given by its name, not as {name!r:.40}.")
    if str(name) not in known:
        raise GraphError(f"There is no column `{name}`.", hint=suggest(str(name), known, "columns"))
    return str(name)


def _end_names(names: Sequence[str], source: str | None, target: str | None) -> tuple[str, str]:
    given = [None if name is None else _require(name, names) for name in (source, target)]
    by_lower_case = {name.lower(): name for name in reversed(names)}
    pairs = [[by_lower_case.get(name) for name in pair] for pair in USUAL_ENDS]
    pairs = [pair for pair in pairs if None not in pair]
    if len(names) == 2:
        pairs.append(list(names))
    if given[0] is not None and given[1] is not None:
        return given[0], given[1]
    for pair in pairs:
        for first, second in (pair, pair[::-1]):
            if given[0] in (None, first) and given[1] in (None, second):
                return str(first), str(second)
    hint = f"Name them with `source=` and `target=`. {suggest('', names, 'columns')}"
    raise GraphError("It is not clear which columns hold the ends of the edges.", hint=hint.strip())


def _key_name(names: Sequence[str], key: str | None) -> str:
    if key is not None:
        return _require(key, names)
    by_lower_case = {name.lower(): name for name in reversed(names)}
    for usual in USUAL_KEYS:
        if usual in by_lower_case:
            return by_lower_case[usual]
    if len(names) == 1:
        return names[0]
    hint = f"Name it with `key=`. {suggest('', names, 'columns')}"
    raise GraphError("It is not clear which column of `vertices` holds the ids.", hint=hint.strip())


def _amounts(column: pa.ChunkedArray, name: str, rows: np.ndarray | slice) -> np.ndarray:
    """Weights or lengths as floats of our own, as a DataFrame's can be overwritten."""
    type = types.normalise(column.type)
    if not (types.is_number(type) or types.is_duration(type) or type in (types.NULL, types.BOOL)):
        raise GraphError(f"The column `{name}` holds {types.kind_of(type)}s, not numbers.")
    column = normalise_column(column)
    if types.is_duration(type):
        ticks_a_second = 1e9 if type.unit == "ns" else 1e6
        column = pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), ticks_a_second)
    amounts = np.array(column.cast(pa.float64(), safe=False).to_numpy()[rows])
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(2 * amounts.sum()) and amounts.min(initial=0) >= 0:
            return amounts
    faults = {"negative": amounts < 0, "null": np.isnan(amounts), "infinite": np.isinf(amounts)}
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            faulty = np.arange(len(column))[rows][is_faulty]
            raise GraphError(
                f"`{name}` is {fault} in {count_of(len(faulty), 'row')}, "
                f"first in row {faulty[0] + 1:,}.",
                hint="Weights and lengths are numbers from 0 up. Mend or filter out those rows.",
            )
    raise GraphError(f"The total of `{name}` is too large for a float.", hint="Scale it down.")


def _rows_of(ids: pa.Array, keys: np.ndarray, key: str) -> pa.Array:
    """Each vertex's row in the table of vertices, or null."""
    counts = np.bincount(keys, minlength=len(ids) + 1)
    if counts[-1]:
        raise GraphError(f"`{key}` is null in row {keys.argmax() + 1:,} of `vertices`.")
    if counts.max() > 1:
        vertex = ids[counts.argmax()].as_py()
        message = f"The vertex {vertex!r:.60} has {counts.max():,} rows in `vertices`."
        raise GraphError(message, hint="Keep one row for each vertex.")
    rows = np.zeros(len(ids), np.int64)
    rows[keys] = np.arange(len(keys))
    return pa.array(rows, mask=counts[:-1] == 0)
