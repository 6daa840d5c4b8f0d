"""Checks of the options of `wb.automl`."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.engine.errors import ModelError, suggest
from workbench.engine.models.families import BOOSTING, FAMILIES, LINEAR
from workbench.engine.models.lesson import Settings
from workbench.engine.models.metrics import METRICS
from workbench.engine.models.reporting import LOGISTIC

# Boosting grows a tree for each class in every round.
MOST_BOOSTED_CLASSES = 150


def names_of(given: Any, option: str, *, single: bool = False) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if not all(isinstance(name, str | int) for name in names) or (single and len(names) != 1):
        raise ModelError(
            f"`{option}` takes {'one name' if single else 'a name or a list of names'}."
        )
    return list(dict.fromkeys(map(str, names)))


def check_seconds(seconds: Any) -> None:
    is_number = isinstance(seconds, numbers.Real) and not isinstance(seconds, bool)
    if seconds is not None and not (is_number and 0 < seconds < math.inf):
        raise ModelError(f"`seconds` must be a number above 0, not {seconds!r:.40}.")


def check_count(count: Any, option: str, least: int, most: int) -> None:
    is_whole = isinstance(count, numbers.Integral) and not isinstance(count, bool)
    if not (is_whole and least <= count <= most):
        message = f"`{option}` must be a whole number from {least} to {most:,}, not {count!r:.40}."
        raise ModelError(message)


def check_choice(given: Any, known: Sequence[str], noun: str) -> None:
    if not isinstance(given, str) or given not in known:
        hint = suggest(str(given), known, "choices")
        raise ModelError(f"There is no {noun} `{given!s:.40}`.", hint=hint)


def task_of(metric: Any) -> str:
    check_choice(metric, [name for names in METRICS.values() for name in names], "metric")
    return next(task for task, names in METRICS.items() if metric in names)


def algorithms_of(given: Any, classes: int) -> list[str]:
    if given is None:
        return [name for name in FAMILIES if name != BOOSTING or classes <= MOST_BOOSTED_CLASSES]
    names = names_of(given, "algorithms")
    if not names:
        raise ModelError("`algorithms` is empty.", hint=suggest("", FAMILIES, "choices"))
    for name in names:
        check_choice(name, [*FAMILIES, LOGISTIC], "algorithm")
    return list(dict.fromkeys(LINEAR if name == LOGISTIC else name for name in names))


def fixed_settings(metric: str, polynomial: bool | None, classes: int) -> Settings:
    loss = "absolute" if metric in ("mae", "mape") else "squared"
    fixed: Settings = {"loss": None if classes else loss}
    return fixed if polynomial is None else fixed | {"polynomial": bool(polynomial)}
