"""Dividing a sublog among the parts of a cut, each in one pass over its events."""

import numpy as np

from workbench.engine.columns.kernels import kernel
from workbench.engine.process.discovery.sublogs import Sublog
from workbench.engine.process.models.bitsets import members
from workbench.engine.process.models.tree import Operator

DROPPED = -1
HASH_FACTOR = 0x2545F4914F6CDD1D


@kernel("void(i2[::1], i8[::1], i8)")
def _drop_minorities(parts: np.ndarray, offsets: np.ndarray, count: int) -> None:
    """Keep only the events of each trace's commonest part."""
    events = np.zeros(count, np.int64)
    for trace in range(len(offsets) - 1):
        own = parts[offsets[trace] : offsets[trace + 1]]
        best = own[0]
        for part in own:
            events[part] += 1
            if events[part] > events[best]:
                best = part
        for at in range(len(own)):
            events[own[at]] = 0
            if own[at] != best:
                own[at] = DROPPED


@kernel("void(i2[::1], i8[::1], i8)")
def _drop_disorder(parts: np.ndarray, offsets: np.ndarray, longest: int) -> None:
    """Keep a longest subsequence of each trace whose parts never go down.

    Going backwards settles ties for the event that came first.
    """
    heads = np.empty(longest, np.int64)  # the last part that starts a subsequence of each length
    ranks = np.empty(longest, np.int64)
    for trace in range(len(offsets) - 1):
        own = parts[offsets[trace] : offsets[trace + 1]]
        length = 0
        for at in range(len(own) - 1, -1, -1):
            low, high = 0, length
            if length and heads[length - 1] >= own[at]:
                low = length
            while low < high:
                middle = (low + high) // 2
                if heads[middle] >= own[at]:
                    low = middle + 1
                else:
                    high = middle
            heads[low] = own[at]
            ranks[at] = low
            length = max(length, low + 1)
        for at in range(len(own)):
            if ranks[at] == length - 1:
                length -= 1
            else:
                own[at] = DROPPED


@kernel("void(i2[::1], i8[::1], i2[::1], b1[:, ::1], i2[::1], i8[::1], i2[::1], i4[::1])")
def _deal(
    codes: np.ndarray,
    offsets: np.ndarray,
    parts: np.ndarray,
    breaks: np.ndarray,
    new_codes: np.ndarray,
    cursors: np.ndarray,
    dealt: np.ndarray,
    origins: np.ndarray,
) -> None:
    """Move each event to its part's cursor. One that begins a trace there notes the old trace."""
    last_piece = np.full(len(cursors), -1)
    piece = 0
    for trace in range(len(offsets) - 1):
        piece += 1
        previous = codes[offsets[trace]]
        for at in range(offsets[trace], offsets[trace + 1]):
            code, part = codes[at], parts[at]
            piece += breaks[previous, code]
            previous = code
            if part != DROPPED:
                cursor = cursors[part]
                dealt[cursor] = new_codes[code]
                origins[cursor] = trace if last_piece[part] != piece else -1
                last_piece[part] = piece
                cursors[part] = cursor + 1


@kernel("i8(i2[::1], i8[::1], i8[::1], i4[::1])")
def _merge_equal(
    codes: np.ndarray, offsets: np.ndarray, weights: np.ndarray, slots: np.ndarray
) -> int:
    """Move the distinct traces to the front of the arrays, and return their number."""
    distinct = 0
    stop = 0
    for trace in range(len(weights)):
        start, stop = stop, offsets[trace + 1]
        end = offsets[distinct]
        length = stop - start
        digest = np.uint64(length)
        for at in range(length):
            codes[end + at] = codes[start + at]
            digest = (digest + np.uint64(codes[end + at])) * np.uint64(HASH_FACTOR)
        digest = (digest ^ (digest >> np.uint64(29))) * np.uint64(HASH_FACTOR)
        slot = np.int64(digest >> np.uint64(32)) & (len(slots) - 1)
        while slots[slot]:
            other = slots[slot] - 1
            if offsets[other + 1] - offsets[other] == length:
                same = 0
                while same < length and codes[offsets[other] + same] == codes[end + same]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot]:
            weights[slots[slot] - 1] += weights[trace]
        else:
            weights[distinct] = weights[trace]
            distinct += 1
            offsets[distinct] = end + length
            slots[slot] = distinct
    return distinct


@kernel("void(i2[::1], i8[::1], i8[::1], b1[:, :, ::1])")
def _bridge(codes: np.ndarray, offsets: np.ndarray, slots: np.ndarray, pairs: np.ndarray) -> None:
    border = len(slots)
    for trace in range(len(offsets) - 1):
        before = border
        running = codes[offsets[trace]]
        for code in codes[offsets[trace] : offsets[trace + 1]]:
            if code != running:
                pairs[slots[running], before, code] = True
                before, running = running, code
        pairs[slots[running], before, border] = True


def bridges(log: Sublog, activities: list[int]) -> np.ndarray:
    """For each of the activities, the pairs that would follow directly if it were taken out."""
    size = len(log.activities)
    slots = np.full(size, len(activities))  # the others share a spare matrix
    slots[activities] = np.arange(len(activities))
    pairs = np.zeros((len(activities) + 1, size + 1, size + 1), bool)
    _bridge(log.codes, log.offsets, slots, pairs)
    return pairs[:-1]


def split(log: Sublog, operator: Operator, groups: list[int], *, noisy: bool) -> list[Sublog]:
    """A sublog for each group of activities. A `noisy` cut drops the events that go against it."""
    size = len(log.activities)
    part_of = np.zeros(size, np.int16)
    for part, group in enumerate(groups):
        part_of[list(members(group))] = part
    parts = part_of.take(log.codes)
    if noisy and operator == "choice":
        _drop_minorities(parts, log.offsets, len(groups))
    elif noisy and operator == "sequence":
        _drop_disorder(parts, log.offsets, int(np.diff(log.offsets).max()))

    breaks = part_of[:, None] != part_of if operator == "loop" else np.zeros((size, size), bool)
    pieces = _pieces(log, groups, parts, breaks)
    if operator == "choice":
        return [piece for piece in pieces if len(piece.weights)]
    if operator == "loop":
        # A trace that starts or ends in the way back has skipped the body there.
        skips = parts[log.offsets[:-1]] + parts[log.offsets[1:] - 1]
        return [pieces[0].with_empty(int(log.weights @ skips)), pieces[1]]
    cases = log.cases
    return [piece.with_empty(cases - piece.cases) for piece in pieces]


def chop(log: Sublog, breaks: np.ndarray) -> Sublog:
    """Cut the traces between every two events whose activities are marked in `breaks`."""
    everything = (1 << len(log.activities)) - 1
    return _pieces(log, [everything], np.zeros(len(log.codes), np.int16), breaks)[0]


@kernel("void(i2[::1], i8[::1])")
def _count_parts(parts: np.ndarray, sizes: np.ndarray) -> None:
    for part in parts:
        if part != DROPPED:
            sizes[part] += 1


def _pieces(log: Sublog, groups: list[int], parts: np.ndarray, breaks: np.ndarray) -> list[Sublog]:
    new_codes = np.zeros(len(log.activities), np.int16)
    names = []
    for group in groups:
        codes = list(members(group))
        new_codes[codes] = np.arange(len(codes))
        names.append(tuple(log.activities[code] for code in codes))
    sizes = np.zeros(len(groups), np.int64)
    _count_parts(parts, sizes)
    stops = np.cumsum(sizes)
    dealt, origins = np.empty(stops[-1], np.int16), np.empty(stops[-1], np.int32)
    _deal(log.codes, log.offsets, parts, breaks, new_codes, stops - sizes, dealt, origins)
    return [
        _distinct(activities, dealt[start:stop], origins[start:stop], log.weights)
        for activities, start, stop in zip(names, stops - sizes, stops, strict=True)
    ]


def _distinct(
    activities: tuple[str, ...], codes: np.ndarray, origins: np.ndarray, old_weights: np.ndarray
) -> Sublog:
    starts = np.flatnonzero(origins >= 0)
    offsets, weights = np.append(starts, len(codes)), old_weights.take(origins.take(starts))
    slots = np.zeros(2 << len(starts).bit_length(), np.int32)
    count = _merge_equal(codes, offsets, weights, slots)
    # Copies, so that a waiting sublog does not hold its parent's memory.
    kept = (codes[: offsets[count]], offsets[: count + 1], weights[:count])
    codes, offsets, weights = (array.copy() for array in kept)
    return Sublog(activities, codes, offsets, weights, 0)
