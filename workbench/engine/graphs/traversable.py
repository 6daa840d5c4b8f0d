"""A graph in the form that AQL traverses."""

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import GraphError
from workbench.engine.graphs.network import Network
from workbench.engine.tables import types
from workbench.engine.tables.names import free_names
from workbench.engine.tables.result import Result


def as_collections(network: Network, vertices: pa.Table, edges: pa.Table) -> dict[str, Result]:
    """The tables with `_key` and `_id`, and with `_from` and `_to`."""
    try:
        keys = network.ids.cast(types.STRING)
    except pa.ArrowException:
        raise GraphError("AQL needs vertex ids that can be written as text.") from None
    prefix, separator = pa.scalar("vertices", types.STRING), pa.scalar("/", types.STRING)
    ids = pc.binary_join_element_wise(prefix, keys, separator)
    ends = {"_from": ids.take(network.sources), "_to": ids.take(network.targets)}
    return {
        "vertices": _with_first({"_key": keys, "_id": ids}, vertices),
        "edges": _with_first(ends, edges),
    }


def _with_first(added: dict[str, pa.Array], table: pa.Table) -> Result:
    names = [*added, *free_names(table.column_names, list(added))]
    return Result(pa.table([*added.values(), *table.columns], names=names))
