"""What a stage left on a cluster's workers, and the stages that go on from there."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.engine.remote import limits, worker
from workbench.engine.remote.groups import Piece
from workbench.engine.remote.shuffle import Keys, shuffle
from workbench.engine.remote.sources import Effort, Pieces
from workbench.engine.remote.stages import Stage, joined

if TYPE_CHECKING:
    from workbench.engine.remote.cluster import Cluster


@dataclasses.dataclass
class ClusterPieces(Pieces):
    cluster: Cluster
    futures: Sequence[Any]
    efforts: Sequence[Effort]

    def __len__(self) -> int:
        return len(self.futures)

    @property
    def largest(self) -> int:
        return max(effort.bytes_made for effort in self.efforts)

    def gathered(self) -> Piece:
        return joined(self.cluster.fetch(self.futures))

    def map(self, stage: Stage, most_bytes: int | None = None) -> ClusterPieces:
        work = functools.partial(_on_piece, stage)
        done = self.cluster.run("Running", work, self.futures, most_bytes=most_bytes)
        return ClusterPieces(self.cluster, *done)

    def merge(self, stage: Stage) -> ClusterPieces:
        """One level of a tree."""
        work = functools.partial(_on_pieces, stage)
        return ClusterPieces(
            self.cluster, *self.cluster.run("Merging", work, branches(self.futures))
        )

    def shuffle(self, keys: Keys, stage: Stage | None = None) -> ClusterPieces:
        then = list if stage is None else functools.partial(_on_piece, stage)
        done = shuffle(self.cluster, self.futures, self.nbytes, keys, then)
        return ClusterPieces(self.cluster, *done)


def branches(futures: Sequence[Any]) -> list[list[Any]]:
    return list(map(list, itertools.batched(futures, limits.TREE_WIDTH, strict=False)))


def _on_piece(stage: Stage, piece: Piece) -> Piece:
    return stage.bound(worker.execution(stage.task.executor)).on_piece(piece)


def _on_pieces(stage: Stage, pieces: Sequence[Piece]) -> Piece:
    return _on_piece(stage, joined(pieces))
