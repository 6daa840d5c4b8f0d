"""Tables of edges and vertices, checked and turned into a network."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.traversal.ends import usual_ends
from workbench.engine.errors import GraphError, count_of, suggest
from workbench.engine.graphs.ids import number_ids
from workbench.engine.graphs.network import Network
from workbench.engine.tables import coding, types
from workbench.engine.tables.sources import as_source
from workbench.engine.tables.storage import normalise_column
from workbench.engine.tables.tuples import with_names

USUAL_KEYS = ("vertex", "node", "_id", "id", "name")
ENDS_SAMPLED = 1_000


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
    edges = as_source(with_names(edges, ["source", "target"]))
    source, target = _end_names(edges.names, source, target)
    amounts = [_require(name, edges.names) for name in (weight, length) if name is not None]
    table = edges.scan(list(dict.fromkeys([source, target, *amounts]))).read()
    columns = [(source, table[source]), (target, table[target])]
    if vertices is not None:
        listed = as_source(vertices).to_arrow()
        ends = [table[source], table[target]]
        key = _likely_key(listed, ends) if key is None else _require(key, listed.column_names)
        _check_kind(key, listed[key], ends)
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
    pairs = usual_ends(names)
    if len(names) == 2:
        pairs.append((names[0], names[1]))
    if given[0] is not None and given[1] is not None:
        return given[0], given[1]
    for pair in pairs:
        for first, second in (pair, pair[::-1]):
            if given[0] in (None, first) and given[1] in (None, second):
                return first, second
    hint = f"Name them with `source=` and `target=`. {suggest('', names, 'columns')}"
    raise GraphError("It is not clear which columns hold the ends of the edges.", hint=hint.strip())


def _likely_key(vertices: pa.Table, ends: Sequence[pa.ChunkedArray]) -> str:
    """A column with a usual name, unless the edges' text ids are in another and not in that."""
    names = vertices.column_names
    by_lower_case = {name.lower(): name for name in reversed(names)}
    usual = [by_lower_case[name] for name in USUAL_KEYS if name in by_lower_case]
    if len(set(names)) < len(names):
        raise GraphError(
            f"Several columns of `vertices` are named `{max(names, key=names.count)}`."
        )
    for candidates in (usual[:1], usual, names):
        matches = {name: _matches(vertices[name], ends) for name in candidates}
        if any(matches.values()):
            return max(matches, key=matches.__getitem__)
    if usual or len(names) == 1:
        return (usual or names)[0]
    hint = f"Name it with `key=`. {suggest('', names, 'columns')}"
    raise GraphError("It is not clear which column of `vertices` holds the ids.", hint=hint.strip())


def _is_text(column: pa.ChunkedArray) -> bool:
    return bool(types.normalise(column.type) == types.STRING)


def _matches(keys: pa.ChunkedArray, ends: Sequence[pa.ChunkedArray]) -> int:
    """How many of the first ends are among the keys. Only text counts: numbers match by chance."""
    if not _is_text(keys):
        return 0
    samples = [coding.plain(end[:ENDS_SAMPLED]) for end in ends if _is_text(end)]
    sample = pa.chunked_array([part for it in samples for part in it.chunks], types.STRING)
    keys = coding.plain(keys)
    return len(keys.filter(pc.is_in(keys, sample.drop_null())).unique())


def _check_kind(key: str, keys: pa.ChunkedArray, ends: Sequence[pa.ChunkedArray]) -> None:
    """Text keys for numbered ends, or the reverse, are the wrong column unless some are equal."""
    filled = [end for end in ends if end.null_count < len(end)]
    if not filled or not len(keys) or _is_text(keys) in map(_is_text, filled):
        return
    with contextlib.suppress(pa.ArrowException):
        keys, *alike = coding.of_one_type([keys, *filled])
        if any(pc.any(pc.is_in(end, keys)).as_py() for end in alike):
            return
    message = f"The vertex ids differ in type, and no edge ends at a `{key}` of `vertices`."
    raise GraphError(message, hint="Name the column of ids with `key=`.")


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
        hint = f"Keep one row for each vertex, or name another column than `{key}` with `key=`."
        raise GraphError(message, hint=hint)
    rows = np.zeros(len(ids), np.int64)
    rows[keys] = np.arange(len(keys))
    return pa.array(rows, mask=counts[:-1] == 0)
