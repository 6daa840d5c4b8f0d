"""Each group's values in order, for the aggregates that cannot be undone by subtracting."""

import numpy as np

from workbench.engine.columns.kernels import address_of, kernel, part_of_kernel, pointer
from workbench.engine.errors import LimitError
from workbench.engine.jobs import current_job
from workbench.engine.streams.running import bags
from workbench.engine.streams.running.pools import HEADER_WORDS, Pool
from workbench.engine.streams.running.vocabulary import order
from workbench.engine.views.totals import with_room

# Of a bag, only the tree is used.
TREE_BYTES = 8 * bags.HEAD
# A group's extreme so far, and whether it has had one.
BEST, IS_SET = range(2)
# From this many changes on, sorting them saves more in cache misses than it costs.
WORTH_SORTING = 20_000


class OutOfStep(Exception):
    """A value was taken out that had not been put in."""


@kernel("boolean(int64, int64, int32[::1], int8[::1], int64[::1])")
def _change(
    nodes: int, trees: int, slots: np.ndarray, signs: np.ndarray, words: np.ndarray
) -> bool:
    for row, word in enumerate(words):
        if signs[row] > 0:
            bags.insert(nodes, trees + TREE_BYTES * slots[row], word, 0, 1, True)
    for row, word in enumerate(words):
        if signs[row] < 0:
            if not bags.contains(nodes, trees + TREE_BYTES * slots[row], word):
                return False
            bags.remove(nodes, trees + TREE_BYTES * slots[row], word)
    return True


@kernel("void(int64, int64, int64[::1], int64[::1], int64[::1])")
def _select(nodes: int, trees: int, slots: np.ndarray, ranks: np.ndarray, out: np.ndarray) -> None:
    for at, slot in enumerate(slots):
        size = bags.size(nodes, trees + TREE_BYTES * slot)
        if size:
            leaf = bags.leaf_at(nodes, trees + TREE_BYTES * slot, min(ranks[at], size - 1))
            out[at] = pointer(leaf, np.int64)[bags.VALUE]


@part_of_kernel
def _beats(word: int, best: int, direction: int, texts: int) -> bool:
    if texts:
        return order(texts, word, best) * direction > 0
    return word > best if direction > 0 else word < best


@kernel("void(int64[:, ::1], int32[::1], int8[::1], int64[::1], int64, int64)")
def improve(
    extremes: np.ndarray,
    slots: np.ndarray,
    signs: np.ndarray,
    words: np.ndarray,
    direction: int,
    texts: int,
) -> None:
    """Keep the greatest word, or with the direction -1 the least. `texts` is a dictionary."""
    for row, slot in enumerate(slots):
        is_first = not extremes[slot, IS_SET]
        if signs[row] > 0 and (
            is_first or _beats(words[row], extremes[slot, BEST], direction, texts)
        ):
            extremes[slot, BEST], extremes[slot, IS_SET] = words[row], 1


@kernel("void(int64, int64, int64[:, ::1], int64[::1], int64, int64)")
def _recover(
    nodes: int, trees: int, extremes: np.ndarray, slots: np.ndarray, direction: int, texts: int
) -> None:
    for slot in slots:
        tree = trees + TREE_BYTES * slot
        size = bags.size(nodes, tree)
        if not size or bags.contains(nodes, tree, extremes[slot, BEST]):
            continue
        end = bags.leaf_at(nodes, tree, size - 1 if direction > 0 else 0)
        best, rank = pointer(end, np.int64)[bags.VALUE], 0
        while texts and rank < size:  # the numbers of texts are in no order
            leaf = pointer(bags.leaf_at(nodes, tree, rank), np.int64)
            rank += leaf[bags.COUNT]
            if _beats(leaf[bags.VALUE], best, direction, texts):
                best = leaf[bags.VALUE]
        extremes[slot, BEST] = best


class Multisets:
    def __init__(self) -> None:
        header = np.zeros(HEADER_WORDS, np.int64)
        self._pool = Pool(header, bags.NODE_WORDS, current_job().memory_limit)
        self._nodes = address_of(header)
        self._trees = np.zeros((1, bags.HEAD), np.int64)

    def change(self, groups: int, slots: np.ndarray, signs: np.ndarray, words: np.ndarray) -> None:
        self._trees = with_room(self._trees, groups)
        if len(words) >= WORTH_SORTING:
            rising = np.argsort(words)
            slots, signs, words = slots[rising], signs[rising], words[rising]
        try:
            if not _change(self._nodes, address_of(self._trees), slots, signs, words):
                raise OutOfStep
        except MemoryError:
            message = "The values that the view keeps would pass the memory limit."
            hint = "MIN, MAX, percentiles and distinct counts keep each group's distinct values."
            raise LimitError(message, hint=hint) from None

    def distinct(self, slots: np.ndarray) -> np.ndarray:
        return self._trees[slots, bags.DISTINCT]

    def at(self, slots: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """The word of each group that has `ranks` others before it, or else its last."""
        words = np.zeros(len(slots), np.int64)
        _select(self._nodes, address_of(self._trees), slots, ranks, words)
        return words

    def recover(self, extremes: np.ndarray, slots: np.ndarray, direction: int, texts: int) -> None:
        """Find the extremes again that have been taken out."""
        _recover(self._nodes, address_of(self._trees), extremes, slots, direction, texts)
