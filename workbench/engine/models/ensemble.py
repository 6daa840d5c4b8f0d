"""Fitted algorithms, and their weighted mean."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.engine.columns import threads
from workbench.engine.columns.kernels import kernel
from workbench.engine.models.inputs import with_calendar
from workbench.engine.models.scorers import Scorer
from workbench.engine.models.terms import NANOSECONDS_A_TERM, Encoder

NANOSECONDS_A_CALL = 10_000
NANOSECONDS_A_TASK = 30_000_000


@kernel("void(f8[:, ::1], f8[::1], f8, b1, f8, f8[:, ::1])")
def _add_answers(
    scores: np.ndarray, base: np.ndarray, scale: float, softmax: bool, share: float, out: np.ndarray
) -> None:
    for row in range(len(scores)):
        highest, total = -math.inf, 0.0
        for at in range(len(base)):
            scores[row, at] = base[at] + scale * scores[row, at]
            highest = max(highest, scores[row, at])
        if softmax:
            for at in range(len(base)):
                scores[row, at] = math.exp(scores[row, at] - highest)
                total += scores[row, at]
        for at in range(len(base)):
            out[row, at] += share * (scores[row, at] / total if softmax else scores[row, at])


class Member(NamedTuple):
    """Its answers are `base + scale * scores`, or their softmax: a number, or one a class."""

    encoder: Encoder
    scorer: Scorer
    base: np.ndarray
    scale: float
    softmax: bool

    @property
    def cost(self) -> float:
        return self.scorer.cost + self.encoder.width * NANOSECONDS_A_TERM + NANOSECONDS_A_CALL


class Ensemble(NamedTuple):
    members: Sequence[Member]
    shares: Sequence[float]

    @property
    def cost(self) -> float:
        return sum(member.cost for member in self.members)

    def answer(self, values: np.ndarray) -> np.ndarray:
        """A row of answers for each row of values, which have their calendar parts."""
        answers = np.zeros((len(values), len(self.members[0].base)))
        if len(values) == 1:
            self._add(values, answers)
            return answers
        size = int(NANOSECONDS_A_TASK / self.cost) + 1
        parts = [slice(start, start + size) for start in range(0, len(values), size)]
        tasks = [functools.partial(self._add, values[part], answers[part]) for part in parts]
        # A task here takes as long as a morsel of a query, which is what the pool goes by.
        threads.run_all("Predicting", tasks, threads.MORSEL_ROWS * len(tasks))
        return answers

    def answer_inputs(self, instants: list[int], values: np.ndarray) -> np.ndarray:
        """For values without calendar parts. `instants` are the columns that have them."""
        return self.answer(with_calendar(instants, values))

    def _add(self, values: np.ndarray, answers: np.ndarray) -> None:
        for member, share in zip(self.members, self.shares, strict=True):
            scores = np.zeros(answers.shape)
            member.scorer.add(member.encoder.expand(values), scores)
            _add_answers(scores, member.base, member.scale, member.softmax, share, answers)
