"""Checks of the options of `wb.automl`."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.errors import ModelError, suggest
from workbench.engine.models.metrics import METRICS


class Request(NamedTuple):
    """The arguments of `wb.automl`, once they are checked."""

    target: str
    columns: list[str] | None
    time: str | None
    by: list[str]
    task: str | None
    metric: str | None
    algorithms: list[str] | None
    ensemble: bool
    polynomial: bool | None
    folds: int | None
    seed: int


def names_of(given: Any, option: str) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    return list(dict.fromkeys(name_of(name, option) for name in names))


def name_of(given: Any, option: str) -> str:
    if not isinstance(given, str | numbers.Integral):
        raise ModelError(f"`{option}` needs a name, not {given!r:.40}.")
    return str(given)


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
