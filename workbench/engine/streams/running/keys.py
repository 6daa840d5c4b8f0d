"""A number from 1 for each key, which is the index of its record."""

from collections.abc import Sequence

import numpy as np

from workbench.engine.columns.hashing import Numbering
from workbench.engine.expressions import tree
from workbench.engine.expressions.tree import Expr
from workbench.engine.streams.running import lowering
from workbench.engine.streams.running.words import Feeds


class Keys:
    """`parts` are lowered expressions, whose words make a key."""

    def __init__(self, values: Sequence[Expr], feeds: Feeds) -> None:
        lowered = [feeds.key(lowering.identity(value)) for value in values]
        self.parts = [part for part, _ in lowered] or [tree.integer(1)]
        self._texts = [texts for _, texts in lowered]
        self._singles = [Numbering() if texts is None else None for texts in self._texts]
        self._pairs = [Numbering() for _ in lowered[1:]]

    @property
    def is_ready(self) -> bool:
        """Whether the first part is the key's number already."""
        return not self._pairs and not any(single is not None for single in self._singles)

    def __len__(self) -> int:
        """The largest number so far."""
        if self.is_ready:
            return 1 + sum(len(texts or ()) for texts in self._texts)
        return len([*self._singles, *self._pairs][-1] or ())

    def number(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        numbers, *others = (
            words if single is None else single.number_integers(words)
            for words, single in zip(parts, self._singles, strict=True)
        )
        for other, pairs in zip(others, self._pairs, strict=True):
            numbers = pairs.number_integers(numbers.astype(np.int64) << 32 | other)
        return numbers
