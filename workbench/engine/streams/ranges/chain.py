"""Sorted batches end to end. Cutting and merging chains shares all that they do not reorder."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from workbench.engine.streams.ranges.batches import Batch

# Copying this many elements costs less than keeping track of another piece.
SMALL_PIECE = 2048


def join(batches: Sequence[Batch]) -> Batch:
    return batches[0] if len(batches) == 1 else type(batches[0]).join(batches)


class Chain:
    def __init__(self, pieces: Iterable[Batch] = ()) -> None:
        self.pieces = [piece for piece in pieces if len(piece)]
        self._starts = [0, *itertools.accumulate(map(len, self.pieces))]

    def __len__(self) -> int:
        return self._starts[-1]

    def key_at(self, position: int) -> Any:
        piece = bisect.bisect_right(self._starts, position) - 1
        return self.pieces[piece].key_at(position - self._starts[piece])

    def count_below(self, key: Any, *, inclusive: bool = False) -> int:
        search = bisect.bisect_right if inclusive else bisect.bisect_left
        return search(range(len(self)), key, key=self.key_at)

    def between(self, start: int, stop: int) -> Chain:
        stop = min(stop, len(self))
        if start >= stop:
            return Chain()
        first = bisect.bisect_right(self._starts, start) - 1
        last = bisect.bisect_left(self._starts, stop) - 1
        pieces = self.pieces[first : last + 1]
        pieces[-1] = pieces[-1].between(0, stop - self._starts[last])
        pieces[0] = pieces[0].between(start - self._starts[first], len(pieces[0]))
        return Chain(pieces)

    def cut(self, position: int) -> tuple[Chain, Chain]:
        return self.between(0, position), self.between(position, len(self))

    def to_list(self) -> list[Any]:
        return [item for piece in self.pieces for item in piece.to_list()]


def merge(older: Chain, newer: Chain, *, deduplicate: bool) -> Chain:
    """Of equal keys, the newer come last, or alone."""
    groups: list[list[Batch]] = []
    size = 0
    for piece in _merged_pieces(older, newer, deduplicate):
        if not groups or size + len(piece) > SMALL_PIECE:
            groups.append([])
            size = 0
        groups[-1].append(piece)
        size += len(piece)
    return Chain(map(join, groups))


def _merged_pieces(older: Chain, newer: Chain, deduplicate: bool) -> list[Batch]:
    if not older or not newer:
        return older.pieces + newer.pieces
    # Only the stretch between the greater of the first keys and the lesser of the last is mixed.
    low = max(older.key_at(0), newer.key_at(0))
    high = min(older.key_at(len(older) - 1), newer.key_at(len(newer) - 1))
    before, mixed, after = [], [], []
    for chain in (older, newer):
        head, rest = chain.cut(chain.count_below(low))
        middle, tail = rest.cut(rest.count_below(high, inclusive=True))
        before += head.pieces
        mixed.append(middle)
        after += tail.pieces
    return before + _mixed_pieces(mixed[0], mixed[1], deduplicate) + after


def _mixed_pieces(older: Chain, newer: Chain, deduplicate: bool) -> list[Batch]:
    if not older or not newer:
        return older.pieces + newer.pieces
    few, many = sorted((older, newer), key=len)
    if len(few) * SMALL_PIECE < len(many):
        # A few stragglers are cheaper to slip in between pieces than all the rest is to copy.
        pivot = few.key_at(len(few) // 2)
        if few.key_at(0) < pivot:
            halves = [chain.cut(chain.count_below(pivot)) for chain in (older, newer)]
            pairs = zip(*halves, strict=True)
            return [piece for a, b in pairs for piece in _merged_pieces(a, b, deduplicate)]
    return [join(older.pieces + newer.pieces).sorted(deduplicate=deduplicate)]
