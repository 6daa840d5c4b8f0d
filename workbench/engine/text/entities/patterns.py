"""Patterns over tokens, where each token is a set of classes, held as the bits of one word.

A pattern is steps that spaces separate, and brackets mark the part that it finds: in
`title dot? [ name{1,2} ]` the title is only context. A step such as `a|b&c&!d` takes a token that
is in `a` or `b`, in `c`, and not in `d`.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.columns.kernels import kernel

_OFFSET, _ANY, _ALL, _NONE, _SKIP, _RULE, _LENGTH = range(7)
_STEP = re.compile(r"([^?{]+)(\?|\{(\d+),(\d+)\})?")

type _Test = tuple[int, int, int]


class Matches(NamedTuple):
    firsts: np.ndarray
    lasts: np.ndarray
    rules: np.ndarray


class Patterns:
    """Each pattern comes with the classes that no token may have within what it finds.

    >>> patterns = Patterns([("title [ name{1,2} ]", 0)], {"title": 1, "name": 2})
    >>> found = patterns.find(np.array([2, 1, 2, 2, 2]), np.array([0, 5]))
    >>> found.firsts.tolist(), found.lasts.tolist()
    ([2], [3])
    """

    def __init__(self, rules: Sequence[tuple[str, int]], bits: Mapping[str, int]) -> None:
        self._bits = bits
        # Each pattern is written out for every length, into one tree of shared beginnings.
        tree: dict = {}
        for rule, (pattern, breaks) in enumerate(rules):
            parts = [self._spellings(part) for part in re.split(r"[\[\]]", pattern)]
            for before, found, after in itertools.product(*parts):
                inner = [(some, every, none | breaks) for some, every, none in found[1:]]
                path = [*enumerate([found[0], *inner, *after]), *enumerate(before, -len(before))]
                node = tree
                for offset, test in path:
                    node = node.setdefault((offset, *test), {})
                node.setdefault(None, (rule, len(found)))
        rows: list[list[int]] = []
        _flatten(tree, rows)
        self._nodes = np.array(rows, np.int64)

    def _spellings(self, steps: str) -> list[list[_Test]]:
        choices = []
        for step in steps.split():
            test, repeat, fewest, most = _STEP.findall(step)[0]
            counts = range(int(fewest), int(most) + 1) if most else (0, 1) if repeat else (1,)
            choices.append([[self._test(test)] * count for count in counts])
        return [list(itertools.chain(*choice)) for choice in itertools.product(*choices)]

    def _test(self, step: str) -> _Test:
        some, every, none = -1, 0, 0
        for part in step.split("&"):
            bits = sum(self._bits[name] for name in part.lstrip("!").split("|"))
            if part.startswith("!"):
                none |= bits
            elif "|" in part:
                some = bits
            else:
                every |= bits
        return some, every, none

    def find(self, classes: np.ndarray, offsets: np.ndarray) -> Matches:
        """From the left, the longest match within a text. Of equal ones, the earlier pattern's."""
        out = np.empty((len(classes), 3), np.int64)
        count = _find(self._nodes, classes, offsets, out)
        return Matches(*out[:count].T.copy())


def _flatten(tree: dict, rows: list[list[int]]) -> None:
    """Each node is followed by those below it, and knows where they end."""
    for step, below in tree.items():
        if step is not None:
            rows.append(row := [*step, 0, *below.get(None, (-1, 0))])
            _flatten(below, rows)
            row[_SKIP] = len(rows)


@kernel("int64(int64[:, ::1], int64[::1], int64[::1], int64[:, ::1])")
def _find(nodes: np.ndarray, classes: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> int:
    count, starters, node = 0, 0, 0
    while node < len(nodes):
        starters |= nodes[node, _ALL] if nodes[node, _ANY] == -1 else nodes[node, _ANY]
        node = nodes[node, _SKIP]
    for text in range(len(offsets) - 1):
        at, stop = offsets[text], offsets[text + 1]
        while at < stop:
            node, rule, length = 0 if classes[at] & starters else len(nodes), -1, 0
            while node < len(nodes):
                place = at + nodes[node, _OFFSET]
                own = classes[place] if offsets[text] <= place < stop else 0
                has_all = own & nodes[node, _ALL] == nodes[node, _ALL]
                if not (own & nodes[node, _ANY] and has_all) or own & nodes[node, _NONE]:
                    node = nodes[node, _SKIP]
                    continue
                if (nodes[node, _LENGTH], rule) > (length, nodes[node, _RULE]):
                    rule, length = nodes[node, _RULE], nodes[node, _LENGTH]
                node += 1
            if length:
                out[count, 0], out[count, 1], out[count, 2] = at, at + length - 1, rule
                count += 1
            at += max(length, 1)
    return count
