"""Medians and other order statistics, for kernels."""

import numpy as np

from workbench.engine.columns.kernels import part_of_kernel

MAD_TO_SIGMA = 1.482602218505602
MEAN_TO_SIGMA = 1.2533141373155001
WIDEST_EXACT = 64  # beyond this half width, a running median looks at a sample


@part_of_kernel
def _bring_forward(values: np.ndarray, pivot: float, with_equal: bool) -> int:
    """Move the values below the pivot to the front, without a branch, and count them."""
    count = np.uint64(0)
    for at in range(len(values)):
        value = values[at]
        values[at], values[count] = values[count], value
        count += np.uint64(not value > pivot if with_equal else value < pivot)
    return np.int64(count)  # type: ignore[return-value]


@part_of_kernel
def select(values: np.ndarray, rank: int) -> float:
    """The value of a rank. It ends up at that place, with the smaller ones before it."""
    part, place, luck = values, rank, 12_345
    while len(part) > 1:
        # Pivots from fixed places would be slow on some patterns.
        luck = (luck * 48_271) % 2_147_483_647
        third = len(part) // 3
        start = (luck * (len(part) - 2 * third)) >> 31
        first, middle, last = part[start], part[start + third], part[start + 2 * third]
        pivot = max(min(first, middle), min(max(first, middle), last))
        count = _bring_forward(part, pivot, False)
        if place < count:
            part = part[:count]
            continue
        if not count:
            count = _bring_forward(part, pivot, True)
            if place < count:
                break
        part, place = part[count:], place - count
    return values[rank]


@part_of_kernel
def quantile(values: np.ndarray, share: float) -> float:
    """Interpolated, as NumPy's is. It reorders the values."""
    place = share * (len(values) - 1)
    rank = int(place)
    below = select(values, rank)
    if place == rank:
        return below
    above = np.inf
    for at in range(rank + 1, len(values)):
        above = min(above, values[at])
    return below + (place - rank) * (above - below)


@part_of_kernel
def count_below(ordered: np.ndarray, size: int, value: float) -> int:
    place = 0
    while size > 1:
        half = size // 2
        place += half * (ordered[place + half - 1] < value)
        size -= half
    return place + (size == 1 and ordered[place] < value)


@part_of_kernel
def insert(ordered: np.ndarray, size: int, value: float) -> None:
    """Add to the first `size` values, which are sorted."""
    while size and ordered[size - 1] > value:
        ordered[size] = ordered[size - 1]
        size -= 1
    ordered[size] = value


@part_of_kernel
def replace(ordered: np.ndarray, size: int, old: float, new: float) -> None:
    if old == new:
        return
    # Unsigned places spare the loops the test for a negative index.
    one, last = np.uint64(1), np.uint64(size - 1)
    place = np.uint64(count_below(ordered, size, old))
    while place < last and ordered[place + one] < new:
        ordered[place] = ordered[place + one]
        place += one
    while place and ordered[place - one] > new:
        ordered[place] = ordered[place - one]
        place -= one
    ordered[place] = new


@part_of_kernel
def running_median(values: np.ndarray, half: int) -> np.ndarray:
    """The median of the values within `half`, which keeps steps sharp. The ends are flat."""
    size = len(values)
    half = min(half, (size - 1) // 2)
    stride = half // (WIDEST_EXACT + 1) + 1
    count = (size + stride - 1) // stride
    reach = min(half // stride, (count - 1) // 2)
    width = 2 * reach + 1
    medians, ordered = np.empty(size), np.empty(width)
    for at in range(width):
        insert(ordered, at, values[at * stride])
    for at in range(count):
        if reach < at < count - reach:
            old, new = values[(at - reach - 1) * stride], values[(at + reach) * stride]
            replace(ordered, width, old, new)
        for row in range(at * stride, min((at + 1) * stride, size)):
            medians[row] = ordered[reach]
    return medians


@part_of_kernel
def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first - second`, which as an array expression takes much longer to compile."""
    out = np.empty(len(first))
    for at in range(len(first)):
        out[at] = first[at] - second[at]
    return out


@part_of_kernel
def _size_at(values: np.ndarray, share: float) -> float:
    """The size that this share of the values stays within, from a sample if they are many."""
    stride = len(values) // 4099 + 1
    sizes = np.empty(len(values) // stride)
    for at in range(len(sizes)):
        sizes[at] = abs(values[at * stride])
    return select(sizes, int(share * (len(sizes) - 1)))


@part_of_kernel
def median_size(values: np.ndarray) -> float:
    return _size_at(values, 0.5)


@part_of_kernel
def usual_limit(misses: np.ndarray) -> float:
    """A size that ordinary misses stay within: about three and a half normal deviations."""
    return 2 * _size_at(misses, 0.92)
