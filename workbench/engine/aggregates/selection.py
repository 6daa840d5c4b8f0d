"""The value of a rank among integers, without sorting them all."""

import numpy as np

from workbench.engine.columns.kernels import part_of_kernel, pointer, signed, unsigned

SHORT_RUN = 16


@part_of_kernel
def _partition(address: int, start: int, stop: int, limit: int) -> int:
    """Move the values up to `limit` to the front, without a branch, and say where they end."""
    values, end = pointer(address, np.int64), start
    for at in range(start, stop):
        value = values[at]
        values[at], values[end] = values[end], value
        end += value <= limit
    return end


@part_of_kernel
def _select(address: int, count: int, place: int) -> None:
    """Put the value of a rank in its place, with none greater before it and none less after."""
    values, start, stop = pointer(address, np.int64), 0, count
    random = unsigned(count)
    while stop - start > SHORT_RUN:
        random = random * unsigned(6364136223846793005) + unsigned(1442695040888963407)
        third = (stop - start) // 3
        first = start + signed((random >> unsigned(33)) % unsigned(third))
        a, b, c = values[first], values[first + third], values[first + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        end = _partition(address, start, stop, pivot)
        if place >= end:
            start = end
        elif end < stop:
            stop = end
        else:  # the pivot is the greatest, so split off its copies
            stop = _partition(address, start, stop, pivot - 1)
            if place >= stop:
                return
    for at in range(start + 1, stop):
        value, hole = values[at], at
        while hole > start and values[hole - 1] > value:
            values[hole] = values[hole - 1]
            hole -= 1
        values[hole] = value


@part_of_kernel
def neighbours(address: int, count: int, place: int) -> tuple[int, int]:
    """The value of rank `place`, and the next if there is one. It reorders the values."""
    _select(address, count, place)
    values = pointer(address, np.int64)
    following = values[min(place + 1, count - 1)]
    for at in range(place + 2, count):
        following = min(following, values[at])
    return values[place], following
