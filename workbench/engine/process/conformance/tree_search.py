"""Optimal alignments by dynamic programming on a process tree, whatever its concurrency.

Each node sees only the events whose labels it has, and gets a table with the best score of each
stretch `[i, j)` of them. A score is the cost less the stretch's length: a synchronous move counts
-1, a model move 1 and a log move nothing. So a longer stretch never scores worse.
"""

import functools
from typing import Self

import numpy as np

from workbench.engine.columns.kernels import kernel, part_of_kernel, signed, unsigned
from workbench.engine.process.conformance.blocks import (
    CHOICE,
    LEAF,
    LOOP,
    NOTHING,
    PARALLEL,
    SEQUENCE,
    Node,
)
from workbench.engine.process.conformance.runs import (
    KIND_BITS,
    LOG,
    MODEL,
    NO_LABEL,
    SILENT,
    SYNCHRONOUS,
    Rows,
    Runs,
    run_in_chunks,
)

EVENTS_A_CALL = 2048
# A word whose tables need more cells is left to another method.
MOST_CELLS = 1 << 26
WORST = 1 << 29
# The tree. A node is ANCHORED if all of its stretches start at its first event.
OPERATOR, LEFT, RIGHT, LABEL, ANCHORED = range(5)
# A node's layout for one word: its number of events, where they are listed, where its ranks (how
# many of the parent's first k events are its own) are listed, and its table's start and height.
SIZE, EVENTS, RANKS, TABLE, HEIGHT = range(5)
# In a loop, the stretches that end just before its first child. They have a second table.
REPEATS = LOOP + 1


@part_of_kernel
def _lay_out(
    tree: np.ndarray, has: np.ndarray, word: np.ndarray, layout: np.ndarray, lists: np.ndarray
) -> int:
    """Give each node its events, and return the number of cells that the tables need."""
    root = len(tree) - 1
    layout[root, SIZE], layout[root, EVENTS] = len(word), 0
    for event in range(len(word)):
        lists[event] = event
    used, cells = len(word), 0
    for node in range(root, -1, -1):
        size, events = layout[node, SIZE], layout[node, EVENTS]
        layout[node, TABLE] = cells
        layout[node, HEIGHT] = 1 if tree[node, ANCHORED] else size + 1
        cells += layout[node, HEIGHT] * (size + 1) * (2 if tree[node, OPERATOR] == LOOP else 1)
        if tree[node, OPERATOR] <= NOTHING:
            continue
        for child in (tree[node, LEFT], tree[node, RIGHT]):
            ranks, own, count = used, used + size + 1, 0
            for at in range(size):
                lists[ranks + at] = count
                if has[child, word[lists[events + at]]]:
                    lists[own + count] = lists[events + at]
                    count += 1
            lists[ranks + size] = count
            layout[child, SIZE], layout[child, EVENTS], layout[child, RANKS] = count, own, ranks
            used = own + count
    return cells


@part_of_kernel
def _fill(tree: np.ndarray, layout: np.ndarray, lists: np.ndarray, cells: np.ndarray) -> None:
    def row_of(child: int, start: int) -> int:
        rank = lists[layout[child, RANKS] + start]
        return layout[child, TABLE] + rank * (layout[child, SIZE] + 1)

    def extend(row: int, score: int, child: int, start: int, size: int) -> None:
        """Improve a row with a score up to `start` and the child from there, while that gains."""
        source, ranks = row_of(child, start), layout[child, RANKS]
        least = cells[source + layout[child, SIZE]]
        for stop in range(start, size + 1):
            # Unsigned indices spare numba's test for negative ones.
            cell, rank = unsigned(row + stop), lists[unsigned(ranks + stop)]
            gain = cells[unsigned(source + rank)]
            cells[cell] = min(cells[cell], score + gain)
            if gain == least:
                break

    def adds_nothing(operator: int, idle: int, busy: int) -> bool:
        neutral = cells[layout[idle, TABLE]] == 0
        if operator == CHOICE:
            neutral = cells[layout[idle, TABLE]] >= cells[layout[busy, TABLE]]
        return neutral and layout[idle, SIZE] == 0

    for node in range(len(tree)):
        operator, left, right = tree[node, OPERATOR], tree[node, LEFT], tree[node, RIGHT]
        size, height = layout[node, SIZE], layout[node, HEIGHT]
        if NOTHING < operator < LOOP:
            idle, busy = (left, right) if layout[right, SIZE] else (right, left)
            if layout[busy, SIZE] == size and adds_nothing(operator, idle, busy):
                layout[node, TABLE] = layout[busy, TABLE]
                continue
        for start in range(height):
            row = layout[node, TABLE] + start * (size + 1)
            if operator <= NOTHING:
                visible = tree[node, LABEL] != NO_LABEL
                cells[row + start] = visible
                for stop in range(start + 1, size + 1):
                    cells[row + stop] = -1 if visible else 0
                continue
            one, other = row_of(left, start), row_of(right, start)
            ones, others = layout[left, RANKS], layout[right, RANKS]
            if operator in (CHOICE, PARALLEL):
                for stop in range(start, size + 1):
                    first = cells[unsigned(one + lists[unsigned(ones + stop)])]
                    second = cells[unsigned(other + lists[unsigned(others + stop)])]
                    both = min(first, second) if operator == CHOICE else first + second
                    cells[unsigned(row + stop)] = both
                continue

            # A later split is worth trying only if the score up to it is better.
            best = before = WORST
            for stop in range(start, size + 1):
                cells[unsigned(row + stop)] = WORST
            if operator == SEQUENCE:
                for split in range(start, size + 1):
                    if cells[unsigned(one + lists[unsigned(ones + split)])] < before:
                        before = cells[one + lists[ones + split]]
                        extend(row, before, right, split, size)
                    cells[unsigned(row + split)] = best = min(best, cells[unsigned(row + split)])
                continue
            repeats = row + height * (size + 1)
            for stop in range(start, size + 1):
                cells[unsigned(repeats + stop)] = 0
            for split in range(start, size + 1):
                end, repeat = unsigned(row + split), unsigned(repeats + split)
                while cells[repeat] < before or cells[end] < best:
                    if cells[repeat] < before:
                        before = cells[repeat]
                        extend(row, before, left, split, size)
                    if cells[end] < best:
                        best = cells[end]
                        extend(repeats, best, right, split, size)
                cells[end], cells[repeat] = best, before


@part_of_kernel
def _trace_back(
    tree: np.ndarray, layout: np.ndarray, lists: np.ndarray, cells: np.ndarray
) -> list[tuple[int, int]]:
    """The model's steps in causal order, each with a time: `2e + 1` with event e, `2e` before."""

    def own_score(node: int, table: int, start: int, stop: int) -> int:
        row = table * layout[node, HEIGHT] + start
        return cells[layout[node, TABLE] + row * (layout[node, SIZE] + 1) + stop]

    def rank(child: int, at: int) -> int:
        return signed(lists[layout[child, RANKS] + at])

    def score(child: int, start: int, stop: int) -> int:
        return own_score(child, 0, rank(child, start), rank(child, stop))

    def task(child: int, start: int, stop: int, time: int) -> tuple[int, int, int, int, int]:
        return child, tree[child, OPERATOR], rank(child, start), rank(child, stop), time

    root = len(tree) - 1
    moves = [(0, 0) for _ in range(0)]
    pending = [(root, tree[root, OPERATOR], 0, layout[root, SIZE], 0)]
    while pending:
        node, operator, start, stop, time = pending.pop()
        left, right, events = tree[node, LEFT], tree[node, RIGHT], layout[node, EVENTS]
        best = own_score(node, 1 if operator == REPEATS else 0, start, stop)
        if operator == LEAF:
            if best < 0:
                moves.append((2 * lists[events + start] + 1, left << KIND_BITS | SYNCHRONOUS))
            else:
                moves.append((time, left << KIND_BITS | (MODEL if best else SILENT)))
        elif operator == CHOICE:
            chosen = left if score(left, start, stop) == best else right
            pending.append(task(chosen, start, stop, time))
        elif operator == PARALLEL:
            pending.append(task(right, start, stop, time))
            pending.append(task(left, start, stop, time))
        elif operator != NOTHING and (operator != REPEATS or best < 0):
            last, split = (left if operator == LOOP else right), start
            while True:
                if operator == SEQUENCE:
                    before = score(left, start, split)
                else:
                    before = own_score(node, 1 if operator == LOOP else 0, start, split)
                if before + score(last, split, stop) == best:
                    break
                split += 1
            later = 2 * lists[events + split - 1] + 2 if split > start else time
            pending.append(task(last, split, stop, later))
            if operator == SEQUENCE:
                pending.append(task(left, start, split, time))
            else:
                pending.append((node, REPEATS if operator == LOOP else LOOP, start, split, time))
    return moves


@kernel("Tuple((i4[::1], i8[::1]))(i8[:, ::1], b1[:, ::1], i8, i4[::1], i8[::1])")
def _align(
    tree: np.ndarray, has: np.ndarray, copies: int, codes: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.full(len(offsets) - 1, -1, np.int64)
    layout = np.empty((len(tree), 5), np.int64)
    cells = np.empty(0, np.int32)
    steps = [np.int32(0) for _ in range(0)]
    for number in range(len(lengths)):
        word = codes[offsets[number] : offsets[number + 1]]
        lists = np.empty(3 * copies * len(word) + len(tree), np.int32)
        needed = _lay_out(tree, has, word, layout, lists)
        if needed > MOST_CELLS:
            continue
        if needed > len(cells):
            cells = np.empty(needed, np.int32)
        _fill(tree, layout, lists, cells)
        moves = _trace_back(tree, layout, lists, cells)

        # A counting sort by time, with one place for each event: a log move unless it is matched.
        places = np.zeros(2 * len(word) + 2, np.int64)
        for time, _ in moves:
            places[time + 1] += 1
        places[0] = len(steps)
        for time in range(len(places) - 1):
            places[time + 1] = places[time] + max(places[time + 1], time & 1)
        lengths[number] = places[-1] - len(steps)
        for _ in range(lengths[number]):
            steps.append(np.int32(LOG))
        for time, step in moves:
            steps[places[time]] = np.int32(step)
            places[time] += 1
    return np.array(steps), lengths


class TreeSearch:
    def __init__(self, tree: np.ndarray, has: np.ndarray) -> None:
        most_nodes_an_event = max(1, has.sum(axis=0).max())
        self._align = functools.partial(_align, tree, has, most_nodes_an_event)

    @classmethod
    def of(cls, nodes: list[Node], labels: np.ndarray) -> Self | None:
        """None if parallel branches share a label, as an event could then belong to either."""
        tree = np.array([(*node, NO_LABEL, True) for node in nodes], np.int64)
        # The last column, which NO_LABEL indexes, stays false.
        has = np.zeros((len(nodes), labels.max(initial=NO_LABEL) + 2), bool)
        for number, (operator, left, right) in enumerate(nodes):
            if operator == LEAF and labels[left] != NO_LABEL:
                tree[number, LABEL] = labels[left]
                has[number, labels[left]] = True
            elif operator > NOTHING:
                if operator == PARALLEL and (has[left] & has[right]).any():
                    return None
                has[number] = has[left] | has[right]
        if nodes[-1].operator == LEAF:  # only a parent keeps other events from a leaf
            return None
        for number, (operator, left, right) in reversed(list(enumerate(nodes))):
            if operator > NOTHING:
                anchored = tree[number, ANCHORED] and operator != LOOP
                tree[left, ANCHORED] = anchored
                tree[right, ANCHORED] = anchored and (operator != SEQUENCE or not has[left].any())
        return cls(tree, has)

    def align(self, words: Rows) -> Runs:
        return run_in_chunks("Aligning", words, EVENTS_A_CALL, self._align)
