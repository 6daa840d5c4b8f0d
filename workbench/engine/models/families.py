"""The algorithms, the settings that each may take, and which to try next."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.models import boosting, fitting, forests
from workbench.engine.models.budget import Deadline
from workbench.engine.models.encoding import BY_MEANS, BY_SUBSETS, ROBUST, STANDARD
from workbench.engine.models.lesson import Fitted, Lesson, Settings

LINEAR, BOOSTING = "linear", "gradient_boosting"
DRAWS_BEFORE_GIVING_UP = 300
# A family whose best loss is this many times the leader's is seldom tried again.
FAR_BEHIND = 1.15


class Family(NamedTuple):
    """`choices` are in order, so that neighbours are alike. The search starts at `first`."""

    fit: Callable[[Lesson, Settings, Deadline], Fitted]
    weight: float
    choices: Mapping[str, Sequence[Any]]
    first: tuple[Any, ...]


class Candidate(NamedTuple):
    algorithm: str
    settings: Settings


_PENALTIES = (1e-6, 1e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 3000)
_SHARES = (0.1, 0.2, 0.33, 0.5, 0.7, 1.0)
_FOREST = {"trees": (150,), "leaf_rows": (1, 2, 3, 5, 10, 20), "feature_share": _SHARES}
_DENSE: dict[str, Sequence[Any]] = {"scaling": (STANDARD, ROBUST), "polynomial": (False, True)}

FAMILIES = {
    LINEAR: Family(
        fitting.fit_linear,
        weight=3,
        choices={"penalty": _PENALTIES, **_DENSE},
        first=(1, STANDARD, False),
    ),
    BOOSTING: Family(
        boosting.fit_boosting,
        weight=8,
        choices={
            "rate": (0.02, 0.03, 0.05, 0.07, 0.1, 0.15),
            "rounds": (40, 70, 100, 150, 250, 400),
            "leaves": (2, 3, 4, 6, 10, 16, 31, 63, 127, 255),
            "leaf_rows": (2, 5, 10, 20, 40, 100),
            "penalty": (0.01, 0.1, 1, 5, 20),
            "feature_share": _SHARES[1:],
            "categories": (BY_MEANS, BY_SUBSETS),
            "loss": ("squared", "absolute"),
        },
        first=(0.1, 100, 31, 20, 0.1, 1.0, BY_SUBSETS, "squared"),
    ),
    "extra_trees": Family(
        functools.partial(forests.fit_forest, is_extra=True), 2, _FOREST, (150, 2, 0.7)
    ),
    "random_forest": Family(forests.fit_forest, 2, _FOREST, (150, 3, 0.33)),
    "nearest_neighbours": Family(
        fitting.fit_neighbours,
        weight=1,
        choices={
            "neighbours": (1, 3, 5, 8, 12, 20, 35, 60),
            "weighted": (False, True),
            "scaling": _DENSE["scaling"],
        },
        first=(8, True, STANDARD),
    ),
    "decision_tree": Family(
        forests.fit_forest,
        weight=0.5,
        choices={"depth": (2, 3, 4, 6, 8, 12, 20), "leaf_rows": (1, 5, 10, 20, 50)},
        first=(6, 10),
    ),
}
# Changes to the first settings that often pay, tried once every family has had its turn.
SECOND_TRIES: list[tuple[str, Settings]] = [
    (BOOSTING, {"rounds": 150, "leaves": 6, "feature_share": 0.33, "categories": BY_MEANS}),
    (LINEAR, {"penalty": 30, "scaling": ROBUST, "polynomial": True}),
    (BOOSTING, {"rate": 0.05, "penalty": 5, "feature_share": 0.5, "categories": BY_MEANS}),
    (LINEAR, {"penalty": 1e-3, "polynomial": True}),
]


class Proposer:
    """Gives each candidate once: the usual ones, then random ones and changes to the best.

    `fixed` settings hold wherever a family has them, and those fixed as None are left out.
    """

    def __init__(self, algorithms: Sequence[str], fixed: Settings, seed: int) -> None:
        self._algorithms, self._fixed = algorithms, fixed
        self._random = np.random.default_rng(seed)
        self._seen: set[str] = set()
        firsts = {
            name: dict(zip(family.choices, family.first, strict=True))
            for name, family in FAMILIES.items()
            if name in algorithms
        }
        seconds = [(name, firsts[name] | it) for name, it in SECOND_TRIES if name in firsts]
        self._opening = [Candidate(*it) for it in (*firsts.items(), *seconds)]

    def propose(self, best: Mapping[str, tuple[float, Settings]]) -> Candidate | None:
        """`best` has each family's lowest loss so far, and its settings."""
        for _ in range(DRAWS_BEFORE_GIVING_UP):
            algorithm, drawn = self._opening.pop(0) if self._opening else self._draw(best)
            settings = {name: self._fixed.get(name, value) for name, value in drawn.items()}
            candidate = Candidate(algorithm, {k: v for k, v in settings.items() if v is not None})
            if repr(candidate) not in self._seen:
                self._seen.add(repr(candidate))
                return candidate
        return None

    def _draw(self, best: Mapping[str, tuple[float, Settings]]) -> Candidate:
        random = self._random
        losses = np.array([best[name][0] if name in best else np.inf for name in self._algorithms])
        weights = np.array([FAMILIES[name].weight for name in self._algorithms], float)
        weights[losses.argmin()] *= 2
        weights[losses > losses.min() * FAR_BEHIND] /= 5
        algorithm = self._algorithms[random.choice(len(weights), p=weights / weights.sum())]
        near = best[algorithm][1] if algorithm in best and random.random() < 0.65 else {}
        settings = {}
        for name, choices in FAMILIES[algorithm].choices.items():
            at = int(random.integers(len(choices)))
            if near.get(name) in choices:
                step = random.choice([-2, -1, 0, 1, 2], p=[0.05, 0.2, 0.5, 0.2, 0.05])
                at = int(np.clip(choices.index(near[name]) + step, 0, len(choices) - 1))
            settings[name] = choices[at]
        return Candidate(algorithm, settings)


def for_more_rows(candidate: Candidate, growth: float) -> Candidate:
    """More rows carry larger trees."""
    if candidate.algorithm != BOOSTING:
        return candidate
    leaves = min(255, round(candidate.settings["leaves"] * growth**0.6))
    return Candidate(BOOSTING, candidate.settings | {"leaves": leaves})
