"""Sets of small numbers as Python integers, and graphs as a list of such sets of successors."""

from collections.abc import Iterator, Sequence

import numpy as np


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def members(bits: int) -> Iterator[int]:
    """
    >>> list(members(0b1101))
    [0, 2, 3]
    """
    while bits:
        bit = bits & -bits
        yield bit.bit_length() - 1
        bits ^= bit


def rows_of(matrix: np.ndarray) -> list[int]:
    """Each row of a Boolean matrix as a set."""
    packed = np.packbits(matrix, axis=1, bitorder="little")
    data, width = packed.tobytes(), packed.shape[1]
    return [int.from_bytes(data[at : at + width], "little") for at in range(0, len(data), width)]


def neighbours_of(successors: Sequence[int], nodes: int) -> int:
    found = 0
    for node in members(nodes):
        found |= successors[node]
    return found


def reachable(successors: Sequence[int], origins: int, within: int) -> int:
    """The origins, and all that they reach through nodes of `within`."""
    unseen = within & ~origins
    pending = origins
    while pending and unseen:
        node = pending.bit_length() - 1
        found = successors[node] & unseen
        unseen ^= found
        pending ^= found | 1 << node
    return origins | (within & ~unseen)


def components(neighbours: Sequence[int], within: int) -> list[int]:
    """The connected parts of an undirected graph, ordered by their lowest nodes."""
    parts = []
    while within:
        parts.append(reachable(neighbours, within & -within, within))
        within &= ~parts[-1]
    return parts


def finishing_order(successors: Sequence[int], within: int) -> list[int]:
    """The nodes in the order in which a depth-first search leaves them."""
    order: list[int] = []
    path: list[int] = []
    while within or path:
        choices = successors[path[-1]] & within if path else within
        if choices:
            path.append(lowest(choices))
            within ^= 1 << path[-1]
        else:
            order.append(path.pop())
    return order
