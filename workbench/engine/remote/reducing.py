"""Bringing a cluster's partial results together: in a tree while they are small, or by shuffle."""

import functools
from typing import TYPE_CHECKING

from workbench.engine.aql.plan import Aggregate
from workbench.engine.remote import limits
from workbench.engine.remote.flows import Stages
from workbench.engine.remote.groups import Groups
from workbench.engine.remote.stages import Stage

if TYPE_CHECKING:
    from workbench.engine.remote.pieces import ClusterPieces

# Each round keeps about a hundredth of a large group's values.
MOST_ROUNDS = 4


def in_a_tree(stages: Stages, pieces: ClusterPieces, merge: Stage, most: int) -> ClusterPieces:
    """Merge neighbours until one piece is left, or one has more than `most` bytes."""
    while len(pieces) > 1 and pieces.largest <= most:
        pieces = stages.timed("merge in a tree", functools.partial(pieces.merge, merge))
    return pieces


def is_small(pieces: ClusterPieces) -> bool:
    return len(pieces) == 1 and pieces.nbytes <= limits.TREE_BYTES


def merged(stages: Stages, pieces: ClusterPieces, step: Aggregate, groups: Groups) -> ClusterPieces:
    """As few and small pieces as merging makes them, in which no group has very many values."""
    merge = stages.stage("merge", [step])
    pieces = in_a_tree(stages, pieces, merge, limits.TREE_BYTES)
    if is_small(pieces):
        return pieces
    if groups.percentiles:
        pieces = in_a_tree(
            stages, _narrowed(stages, pieces, step, groups), merge, limits.TREE_BYTES
        )
    if is_small(pieces) or not groups.counts_distinct:
        return pieces
    keys, tally = groups.shuffle_keys(by_value=True), stages.stage("tally", [step])
    pieces = stages.timed("shuffle by value and count", lambda: pieces.shuffle(keys, tally))
    return in_a_tree(stages, pieces, merge, limits.TREE_BYTES)


def shuffled(stages: Stages, pieces: ClusterPieces, groups: Groups, finish: Stage) -> ClusterPieces:
    keys = groups.shuffle_keys(by_value=False)
    return stages.timed("shuffle and finish the groups", lambda: pieces.shuffle(keys, finish))


def _narrowed(
    stages: Stages, pieces: ClusterPieces, step: Aggregate, groups: Groups
) -> ClusterPieces:
    """Close in on the percentiles of the groups that have too many values for one worker."""
    keys = [groups.key_types] * groups.percentiles
    measure = stages.stage("sizes", [step])
    cut = stages.stage("blocks", [step])
    bound = stages.stage("bounds", [step], most_entries=limits.MOST_ENTRIES)
    for _ in range(MOST_ROUNDS):
        # A round shuffles a row for every group, so it is skipped where none can be large.
        sizes = stages.timed("size the groups", functools.partial(pieces.map, measure)).gathered()
        if all(each["entries"].to_numpy().sum() <= limits.MOST_ENTRIES for each in sizes):
            break
        blocks = stages.timed("outline the values", functools.partial(pieces.map, cut))
        find = functools.partial(blocks.shuffle, keys, bound)
        bounds = stages.timed("bound the percentiles of large groups", find).gathered()
        if not any(map(len, bounds)):
            break
        clamp = stages.stage("clamp", [step], bounds=tuple(bounds))
        pieces = stages.timed("narrow the values", functools.partial(pieces.map, clamp))
        if pieces.largest <= limits.TREE_BYTES:
            break
    return pieces
