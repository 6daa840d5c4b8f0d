"""A heap for kernels: an array of float keys, the least first, and one of items beside it."""

import numpy as np

from workbench.engine.columns.kernels import part_of_loop, unsigned

BRANCH_BITS = 2
BRANCHES = 1 << BRANCH_BITS
# Both arrays need this many places beyond the most entries that they hold.
SPARE_PLACES = BRANCHES


@part_of_loop
def push(keys: np.ndarray, items: np.ndarray, at: int, key: float, item: int) -> None:
    """Put an entry at the free place `at`, or as far above it as it belongs."""
    while at:
        above = (at - 1) >> BRANCH_BITS
        if keys[unsigned(above)] <= key:
            break
        keys[unsigned(at)] = keys[unsigned(above)]
        items[unsigned(at)] = items[unsigned(above)]
        at = above
    keys[unsigned(at)], items[unsigned(at)] = key, item


@part_of_loop
def drop_top(keys: np.ndarray, items: np.ndarray, size: int) -> None:
    """Leave `size` entries. The gap sinks to the bottom, with no branch to mispredict."""
    key, item = keys[size], items[size]
    for beyond in range(size, size + BRANCHES):
        keys[unsigned(beyond)] = np.inf
    at = 0
    while BRANCHES * at + 1 < size:
        first = BRANCHES * at + 1
        left = first + (keys[unsigned(first + 1)] < keys[unsigned(first)])
        right = first + 2 + (keys[unsigned(first + 3)] < keys[unsigned(first + 2)])
        least = left + (right - left) * (keys[unsigned(right)] < keys[unsigned(left)])
        keys[unsigned(at)] = keys[unsigned(least)]
        items[unsigned(at)] = items[unsigned(least)]
        at = least
    push(keys, items, at, key, item)
