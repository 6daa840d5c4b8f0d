"""Between which vertex tables an edge table's ids lead."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aql.traversal.tables import Table
from workbench.engine.errors import QueryError
from workbench.engine.expressions.conversions import a_kind
from workbench.engine.tables import types
from workbench.engine.tables.coding import plain

MOST_VERTEX_TABLES = 100
PLAIN_HINT = 'For plain keys, name their columns: `OPTIONS { from: "_from", to: "_to" }`.'


class Links(NamedTuple):
    pairs: frozenset[tuple[str, str]]
    nbytes: int = 0


def check_ids(edges: Table) -> None:
    for name in edges.keys:
        if (type := edges.types.get(name, types.STRING)) == types.STRING:
            continue
        if (ids := plain(edges.column(name))).null_count < len(ids):
            message = f"`{name}` of `{edges.name}` holds {a_kind(type)}, not an id."
            raise QueryError(message, hint=f"An id is `table/key`. {PLAIN_HINT}")


def links_in(edges: Table) -> Links:
    """From which tables to which the edges lead."""
    tails, heads = (plain(edges.column(name)) for name in edges.keys)
    if tails.null_count or heads.null_count:
        whole = pc.and_(tails.is_valid(), heads.is_valid())
        tails, heads = tails.filter(whole), heads.filter(whole)
    pairs: set[tuple[str, str]] = set()
    for tail, in_tail in _tables_in(tails, edges):
        own = heads if in_tail.true_count == len(heads) else heads.filter(in_tail)
        pairs.update((tail, head) for head, _ in _tables_in(own, edges))
    return Links(frozenset(pairs))


def _tables_in(ids: pa.ChunkedArray, edges: Table) -> Iterable[tuple[str, pa.Array]]:
    """Each table that the ids name, and which of them do."""
    left = pa.repeat(True, len(ids))
    for _ in range(MOST_VERTEX_TABLES + 1):
        if not left.true_count:
            return
        id = ids[pc.index(left, True).as_py()].as_py()
        name, slash, _ = id.partition("/")
        if not slash:
            message = f"`{edges.name}` has an edge at {id!r:.80}, which is not `table/key`."
            raise QueryError(message, hint=PLAIN_HINT)
        own = pc.starts_with(ids, name + slash).combine_chunks()
        left = pc.and_not(left, own)
        yield name, own
    message = f"The ids in `{edges.name}` name more than {MOST_VERTEX_TABLES} tables."
    raise QueryError(message, hint=PLAIN_HINT)
