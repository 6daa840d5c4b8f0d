"""The values behind exact percentiles, distinct counts and lists, which can also be taken out.

A bag is four words. Its tree branches on the bits in which its values differ, and counts what lies
beneath each node, so it needs no balancing. Its chain has the values in the order they came.
Each value comes with the number of an event that had it.
"""

import numpy as np

from workbench.engine.columns.kernels import part_of_kernel, pointer, signed
from workbench.engine.streams.running.pools import NEXT, allocate, record, release

ROOT, DISTINCT, HEAD, TAIL, BAG_WORDS = range(5)
# A leaf has the bit LEAF, a value and an event. A link of a chain has NEXT, a value and an event.
COUNT, BIT, LOW, HIGH, NODE_WORDS = range(5)
VALUE, EVENT = LOW, HIGH
LEAF = -1
# A chain that is the bag's only part counts its links where a tree counts its leaves.
LENGTH = DISTINCT


@part_of_kernel
def _side(value: int, bit: int) -> int:
    """The word of the child in which a value belongs. The sign bit counts the other way."""
    return LOW + (((value >> bit) & 1) ^ signed(bit == 63))


@part_of_kernel
def _top_bit(bits: int) -> int:
    if bits <= 0:
        return 63 if bits else LEAF
    bit = 0
    for width in (32, 16, 8, 4, 2, 1):
        if bits >> (bit + width):
            bit += width
    return bit


@part_of_kernel
def size(nodes: int, bag: int) -> int:
    root = pointer(bag, np.int64)[ROOT]
    return pointer(record(nodes, root), np.int64)[COUNT] if root else 0


@part_of_kernel
def _nearest(nodes: int, root: int, value: int) -> int:
    """The value in a tree that shares the most leading bits with this one."""
    node = pointer(record(nodes, root), np.int64)
    while node[BIT] != LEAF:
        node = pointer(record(nodes, node[_side(value, node[BIT])]), np.int64)
    return node[VALUE]


@part_of_kernel
def contains(nodes: int, bag: int, value: int) -> bool:
    root = pointer(bag, np.int64)[ROOT]
    return root != 0 and _nearest(nodes, root, value) == value


@part_of_kernel
def insert(nodes: int, bag: int, value: int, event: int, copies: int, counts_copies: bool) -> None:
    words = pointer(bag, np.int64)
    split, leaf, branch = 64, 0, 0
    if words[ROOT]:
        split = _top_bit(_nearest(nodes, words[ROOT], value) ^ value)
    if split == LEAF and not counts_copies:
        return
    if split != LEAF:
        leaf, branch = allocate(nodes), allocate(nodes) if words[ROOT] else 0
        node = pointer(record(nodes, leaf), np.int64)
        node[COUNT], node[BIT], node[VALUE], node[EVENT] = copies, LEAF, value, event
        words[DISTINCT] += 1
        if not branch:
            words[ROOT] = leaf
            return
    link = bag + 8 * ROOT
    while True:
        below = pointer(link, np.int64)[0]
        node = pointer(record(nodes, below), np.int64)
        if node[BIT] <= split:
            break
        node[COUNT] += copies
        link = record(nodes, below) + 8 * _side(value, node[BIT])
    if split == LEAF:
        node[COUNT] += copies
        return
    new, side = pointer(record(nodes, branch), np.int64), _side(value, split)
    new[COUNT], new[BIT] = node[COUNT] + copies, split
    new[side], new[LOW + HIGH - side] = leaf, below
    pointer(link, np.int64)[0] = branch


@part_of_kernel
def remove(nodes: int, bag: int, value: int) -> None:
    """Take out one copy of a value that is there."""
    link, parent_link, side = bag + 8 * ROOT, 0, 0
    while True:
        index = pointer(link, np.int64)[0]
        node = pointer(record(nodes, index), np.int64)
        node[COUNT] -= 1
        if node[BIT] == LEAF:
            break
        side = _side(value, node[BIT])
        parent_link, link = link, record(nodes, index) + 8 * side
    if node[COUNT]:
        return
    release(nodes, index)
    pointer(bag, np.int64)[DISTINCT] -= 1
    if not parent_link:
        pointer(bag, np.int64)[ROOT] = 0
        return
    parent = pointer(parent_link, np.int64)[0]
    pointer(parent_link, np.int64)[0] = pointer(record(nodes, parent), np.int64)[LOW + HIGH - side]
    release(nodes, parent)


@part_of_kernel
def leaf_at(nodes: int, bag: int, rank: int) -> int:
    """The address of the leaf with the value that has `rank` others before it."""
    address = record(nodes, pointer(bag, np.int64)[ROOT])
    while pointer(address, np.int64)[BIT] != LEAF:
        node = pointer(address, np.int64)
        address = record(nodes, node[LOW])
        lower = pointer(address, np.int64)[COUNT]
        if rank >= lower:
            rank, address = rank - lower, record(nodes, node[HIGH])
    return address


@part_of_kernel
def push(nodes: int, bag: int, value: int, event: int) -> None:
    words, index = pointer(bag, np.int64), allocate(nodes)
    link = pointer(record(nodes, index), np.int64)
    link[NEXT], link[VALUE], link[EVENT] = 0, value, event
    if words[HEAD]:
        pointer(record(nodes, words[TAIL]), np.int64)[NEXT] = index
    else:
        words[HEAD] = index
    words[TAIL] = index


@part_of_kernel
def pop(nodes: int, bag: int) -> None:
    """Take out the value that came first, from the tree too if there is one."""
    words = pointer(bag, np.int64)
    index = words[HEAD]
    link = pointer(record(nodes, index), np.int64)
    if words[ROOT]:
        remove(nodes, bag, link[VALUE])
    else:
        words[LENGTH] -= 1
    words[HEAD] = link[NEXT]
    release(nodes, index)


@part_of_kernel
def pop_before(nodes: int, bag: int, event: int) -> None:
    words = pointer(bag, np.int64)
    while words[HEAD] and pointer(record(nodes, words[HEAD]), np.int64)[EVENT] < event:
        pop(nodes, bag)


@part_of_kernel
def empty(nodes: int, bag: int) -> None:
    words = pointer(bag, np.int64)
    while words[HEAD]:
        index = words[HEAD]
        words[HEAD] = pointer(record(nodes, index), np.int64)[NEXT]
        release(nodes, index)
    # The nodes still to be freed are stacked through their first words.
    index = words[ROOT]
    if index:
        pointer(record(nodes, index), np.int64)[NEXT] = 0
    while index:
        node = pointer(record(nodes, index), np.int64)
        following = node[NEXT]
        if node[BIT] != LEAF:
            pointer(record(nodes, node[HIGH]), np.int64)[NEXT] = following
            pointer(record(nodes, node[LOW]), np.int64)[NEXT] = node[HIGH]
            following = node[LOW]
        release(nodes, index)
        index = following
    words[ROOT] = words[DISTINCT] = 0
