"""Distinct activity sequences with their weights: all that mining and checking need of a log."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Traces:
    """Trace `t` is `codes[offsets[t] : offsets[t + 1]]`, and `weights[t]` cases follow it.

    A code is a position in `activities`, all of which occur. The heaviest trace comes first, and
    equal weights go by their codes. `codes` is int32, and the other arrays int64.
    """

    activities: tuple[str, ...]
    codes: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, sequences: Iterable[Sequence[str]]) -> Self:
        """
        >>> traces = Traces.of(["ac", "ab", "ac"])
        >>> traces.names(0), traces.weights.tolist()
        (['a', 'c'], [2, 1])
        """
        counts = Counter(map(tuple, sequences))
        distinct = sorted(counts, key=lambda trace: (-counts[trace], trace))
        activities = tuple(sorted({name for trace in distinct for name in trace}))
        code_of = {name: code for code, name in enumerate(activities)}
        return cls(
            activities,
            np.array([code_of[name] for trace in distinct for name in trace], np.int32),
            np.cumsum([0, *map(len, distinct)], dtype=np.int64),
            np.array([counts[trace] for trace in distinct], np.int64),
        )

    def __len__(self) -> int:
        return len(self.weights)

    def names(self, trace: int) -> list[str]:
        codes = self.codes[self.offsets[trace] : self.offsets[trace + 1]]
        return [self.activities[code] for code in codes.tolist()]
