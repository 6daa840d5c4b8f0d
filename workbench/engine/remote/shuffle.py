"""Dask's shuffle, for Arrow tables.

It moves pandas rows, which would not keep Arrow's types. So each piece is cut into shares here,
and each share travels as one row with its tables as bytes.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import dask
import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.aql import plan
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.errors import LimitError
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Column
from workbench.engine.remote import limits, wire, worker
from workbench.engine.remote.groups import Piece
from workbench.engine.remote.sources import Effort
from workbench.engine.remote.stages import joined
from workbench.engine.tables.source import MemoryScan
from workbench.engine.tables.types import INTEGER, Type

if TYPE_CHECKING:
    from workbench.engine.remote.cluster import Cluster

# The types of the key columns, by name, for each table of a piece.
type Keys = Sequence[Mapping[str, Type]]

# The part of a thread's memory that one share may take, as working on it takes several times that.
MEMORY_SHARE = 0.25


def shuffle(
    cluster: Cluster, futures: Sequence[Any], size: int, keys: Keys, then: Callable[[Piece], Any]
) -> tuple[list[Any], list[Effort]]:
    """Call `then` on each share of some pieces, which hold `size` bytes in all."""
    threads, memory = cluster.capacity()
    share_bytes = min(limits.SHARE_BYTES, memory // 16)
    count = max(-(-size // share_bytes), min(threads, len(futures))) if any(keys) else 1
    cut = functools.partial(_cut, keys=keys, count=count)
    cuts, _ = cluster.run("Cutting shares", cut, futures, range(len(futures)))
    _refuse_huge_shares(cluster, cuts, count, int(memory * MEMORY_SHARE))
    return cluster.run(
        "Shuffling", functools.partial(_on_share, then), _exchange(cluster, cuts, count)
    )


def _refuse_huge_shares(cluster: Cluster, cuts: Sequence[Any], count: int, most: int) -> None:
    sizes = np.zeros(count, np.int64)

    def add(_: object, found: pd.Series) -> None:
        sizes[found.index] += found.to_numpy()

    with cluster.errors():
        cluster.follow("Cutting shares", cluster.client.map(_sizes, cuts, pure=False), add)
    if (largest := int(sizes.max())) > most:
        raise LimitError(
            f"Rows with the same key come to about {limits.in_words(largest)}, and a worker's"
            f" thread can take {limits.in_words(most)} of them.",
            hint="Use finer keys or fewer columns, or give the workers more memory a thread.",
        )


def _exchange(cluster: Cluster, cuts: Sequence[Any], count: int) -> list[Any]:
    import dask.dataframe as dd  # takes a second, and most queries shuffle nothing

    with cluster.errors(), cluster.client.as_current():
        frames = [dask.delayed(worker.Outcome.result)(cut) for cut in cuts]
        frame = dd.from_delayed(frames, meta=_as_frame({}), verify_meta=False)
        divisions = list(range(count + 1))
        shares = frame.set_index("share", divisions=divisions, shuffle_method="p2p")
        return shares.to_delayed()


def _as_frame(shares: Mapping[int, bytes]) -> pd.DataFrame:
    tables = pd.arrays.ArrowExtensionArray(pa.array(list(shares.values()), pa.large_binary()))
    return pd.DataFrame({"share": np.array(list(shares), np.int64), "tables": tables})


def _sizes(cut: worker.Outcome) -> pd.Series:
    frame = cut.result()
    sizes = pa.compute.binary_length(pa.array(frame["tables"]))
    return pd.Series(np.asarray(sizes), frame["share"].to_numpy())


def _cut(piece: Piece, number: int, keys: Keys, count: int) -> pd.DataFrame:
    """The first piece gives every share its tables, even if they have no rows."""
    parts = [_split(table, own, count) for table, own in zip(piece, keys, strict=True)]
    shares = enumerate(zip(*parts, strict=True))
    return _as_frame({at: wire.pack(own) for at, own in shares if not number or any(map(len, own))})


def _split(table: pa.Table, keys: Mapping[str, Type], count: int) -> list[pa.Table]:
    shares = np.zeros(len(table), np.int32)
    if keys and count > 1:
        # DuckDB's hash follows its equality, for every type, and is the same in each process.
        names = {Column(type): name for name, type in keys.items()}
        rows = plan.Scan("rows", MemoryScan(table, table), names)
        sql = f"CAST(hash(hash({tree.slots(len(names))})) % {count} AS BIGINT)"
        values = {"share": tree.apply(sql, INTEGER, *names)}
        in_order = (plan.SortKey(rows.position),)
        shares = worker.execution().named(rows, values, in_order)["share"].to_numpy()
    ordered = table.take(np.argsort(shares.astype(np.min_scalar_type(count)), kind="stable"))
    starts = offsets_of(np.bincount(shares, minlength=count))
    return [ordered[start:stop] for start, stop in itertools.pairwise(starts)]


def _on_share(then: Callable[[Piece], Any], share: pd.DataFrame) -> Any:
    parts = pa.array(share["tables"])
    return then(joined([wire.unpack(part.as_py()) for part in parts]))
