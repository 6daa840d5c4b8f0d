"""Python values that stay on a cluster's workers between one piece of work and the next.

Dask knows how each was made, and makes it again if its worker dies.
"""

import dataclasses
import functools
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.engine.columns.offsets import offsets_of
from workbench.engine.parts import Each, Parts
from workbench.engine.remote import limits, worker
from workbench.engine.remote.pieces import branches
from workbench.engine.remote.shuffle import shuffle
from workbench.engine.remote.spread import READING, SpreadSource, read_whole
from workbench.engine.tables.pushdown import EVERY_ROW
from workbench.engine.tables.sources import ArrowSource

if TYPE_CHECKING:
    from workbench.engine.remote.cluster import Cluster

# No column has a name that starts with a null character.
POSITION = "\0position"


def bytes_in(value: Any) -> int:
    """The size of the arrays in a value."""
    if isinstance(value, np.ndarray | pa.Array | pa.ChunkedArray | pa.Table):
        return value.nbytes
    if isinstance(value, ArrowSource):
        return value.to_arrow().nbytes
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, {id(it): it for it in value}.values()))
    return sys.getsizeof(value)


class Box:
    """Dask does not look inside it, and learns from its size when to spill it to disk."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        return bytes_in(self.value)


def _call(work: Callable[..., Any], arguments: tuple[Any, ...], boxes: list[Box]) -> Box:
    return Box(work(*(box.value for box in boxes), *arguments))


def _merge(merge: Callable[[list[Any]], Any], boxes: list[Box]) -> Box:
    return Box(merge([box.value for box in boxes]))


class Held[T](Parts[T]):
    """`stage` is what progress calls the work on them. `each` may also be other held values."""

    def __init__(self, cluster: Cluster, stage: str, pieces: Sequence[Any]) -> None:
        self.cluster, self._stage, self._pieces = cluster, stage, pieces

    @classmethod
    def of(cls, cluster: Cluster, stage: str, values: Sequence[T]) -> Held[T]:
        """Values of the client's, which travel with the tasks that use them."""
        return cls(cluster, stage, [*map(Box, values)])

    def map[R](
        self, work: Callable[..., R], *arguments: Any, each: Each | Held[Any] = None
    ) -> Held[R]:
        columns = [self._pieces]
        if each is not None:
            columns.append(each._pieces if isinstance(each, Held) else [*map(Box, each)])
        given = [*map(list, zip(*columns, strict=True))]
        return self._started(functools.partial(_call, work, arguments), given)

    def gather[R](self, work: Callable[..., R], *arguments: Any) -> list[R]:
        return self.map(work, *arguments).values()

    def reduce[R](
        self,
        work: Callable[..., R],
        merge: Callable[[list[R]], R],
        *arguments: Any,
        each: Each = None,
    ) -> R:
        return self.map(work, *arguments, each=each).merged(merge)

    def merged(self, merge: Callable[[list[T]], T]) -> T:
        answers = self
        while len(answers._pieces) > limits.TREE_WIDTH:
            answers = self._started(functools.partial(_merge, merge), branches(answers._pieces))
        return merge(answers.values())

    def _started(self, function: Callable[..., Box], given: list[list[Any]]) -> Held[Any]:
        """Without waiting, so steps in a row cost one round trip. `values` raises their errors."""
        client = self.cluster.client
        with self.cluster.errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(worker.Work(function).itself, pure=False)
            futures = client.map(worker.perform, given, work=shared, pure=False)
        return Held(self.cluster, self._stage, futures)

    def values(self) -> list[T]:
        values: dict[Any, T] = {}

        def take(key: Any, outcome: worker.Outcome) -> None:
            values[key] = outcome.result().value

        self.cluster.follow(self._stage, self._pieces, take)
        return [values[future.key] for future in self._pieces]


def _in_order(firsts: np.ndarray, share: list[pa.Table]) -> Box:
    (table,) = share
    partitions, rows = np.divmod(table[POSITION].to_numpy(), 1 << limits.ROW_BITS)
    numbers, table = firsts[partitions] + rows, table.drop_columns(POSITION)
    if (np.diff(numbers) < 0).any():
        order = np.argsort(numbers, kind="stable")
        numbers, table = numbers[order], table.take(order)
    return Box((table, numbers))


def shares_of(
    spread: SpreadSource, keys: Sequence[str], *, stage: str
) -> Held[tuple[pa.Table, np.ndarray]]:
    """Shares that each have all the rows of some keys, in order, with their row numbers."""
    schema, cluster = spread.schema_of(spread.names), spread.cluster
    partitions = spread.partitions(schema, EVERY_ROW)
    read = functools.partial(read_whole, schema, POSITION)
    futures, efforts = cluster.run(READING, read, partitions, range(len(partitions)))
    firsts = offsets_of(np.array([effort.rows for effort in efforts]))
    size = sum(effort.bytes_made for effort in efforts)
    key_types = [{name: schema.field(name).type for name in keys}]
    shares, _ = shuffle(cluster, futures, size, key_types, functools.partial(_in_order, firsts))
    return Held(cluster, stage, shares)
