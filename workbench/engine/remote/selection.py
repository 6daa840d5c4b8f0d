"""Exact order statistics of values that stay where they are.

Each round cuts the range that holds a wanted value into buckets, counts every part's values in
them, and goes on with the one bucket that has it. A few rounds leave one value, however skewed the
groups are, and only the counts travel.
"""

from collections.abc import Sequence

import numpy as np

from workbench.engine.columns.kernels import kernel, types, unsigned
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.parts import Parts

LEAST, GREATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
# A round's answer has about this many buckets, shared among the wanted values.
BUCKETS_A_ROUND = 1 << 17
FEWEST_BUCKET_BITS, MOST_BUCKET_BITS = 2, 12

_INTEGERS = types.Array(types.int64, 1, "C", readonly=True)

# The group of each value, which is below zero for none, and the values as integers.
type Grouped = tuple[np.ndarray, np.ndarray]


@kernel(types.void(*[_INTEGERS] * 6, types.int64[:, :, ::1]))
def _fill(
    keys: np.ndarray,
    values: np.ndarray,
    targets_from: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    shifts: np.ndarray,
    buckets: np.ndarray,
) -> None:
    for row in range(len(keys)):
        key, value = keys[row] - targets_from[0], values[row]
        if 0 <= key < len(targets_from) - 2:
            for target in range(targets_from[key + 1], targets_from[key + 2]):
                if lows[target] <= value <= highs[target]:
                    bucket = unsigned(value - lows[target]) >> unsigned(shifts[target])
                    buckets[target, bucket, 0] += 1
                    buckets[target, bucket, 1] = min(buckets[target, bucket, 1], value)
                    buckets[target, bucket, 2] = max(buckets[target, bucket, 2], value)


def _histograms(
    part: Grouped, groups: np.ndarray, lows: np.ndarray, highs: np.ndarray, bits: int
) -> np.ndarray:
    """For each target and bucket: how many values, the least and the greatest."""
    # The first group that has a target, and then where the targets of each group begin.
    targets_from = np.append(groups[0], offsets_of(np.bincount(groups - groups[0])))
    # Rounding a span up to a float can only make the buckets wider than they need be.
    _, span_bits = np.frexp((highs - lows).view(np.uint64).astype(float))
    shifts = np.maximum(span_bits - bits, 0).astype(np.int64)
    buckets = np.tile([0, GREATEST, LEAST], (len(groups), 1 << bits, 1))
    keys, values = (np.ascontiguousarray(it, np.int64) for it in part)
    _fill(keys, values, targets_from, lows, highs, shifts, buckets)
    return buckets


def _merged(histograms: list[np.ndarray]) -> np.ndarray:
    counts, least, greatest = np.moveaxis(np.array(histograms), -1, 0)
    return np.stack([counts.sum(axis=0), least.min(axis=0), greatest.max(axis=0)], axis=-1)


def values_at(
    parts: Parts[Grouped],
    groups: np.ndarray,
    ranks: np.ndarray,
    within: Sequence[int] = (LEAST, GREATEST),
) -> np.ndarray:
    """The value of each rank, counting from 0, in the group beside it. All lie `within` a range.

    >>> from workbench.engine.parts import Whole
    >>> values = Whole((np.array([0, 1, 0, 0]), np.array([9, 4, -2, 5])))
    >>> values_at(values, np.array([1, 0]), np.array([0, 1])).tolist()
    [4, 5]
    """
    wanted, places = np.unique(np.array([groups, ranks], np.int64), axis=1, return_inverse=True)
    groups, ranks = wanted
    lows, highs = (np.full(len(groups), bound, np.int64) for bound in within)
    while len(targets := np.flatnonzero(lows < highs)[: BUCKETS_A_ROUND >> FEWEST_BUCKET_BITS]):
        bits = min((BUCKETS_A_ROUND // len(targets)).bit_length() - 1, MOST_BUCKET_BITS)
        ranges = groups[targets], lows[targets], highs[targets]
        buckets = parts.reduce(_histograms, _merged, *ranges, bits)
        passed = np.cumsum(buckets[:, :, 0], axis=1)
        chosen = np.arange(len(targets)), np.argmax(passed > ranks[targets, None], axis=1)
        counts, lows[targets], highs[targets] = buckets[chosen].T
        ranks[targets] -= passed[chosen] - counts
    return lows[places]
