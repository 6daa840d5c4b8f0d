"""Checks of the options that a graph's methods take."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.engine.errors import GraphError, suggest
from workbench.engine.graphs.ids import find


def one_of(value: Any, option: str, known: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in known:
        hint = suggest(str(value), known, "choices")
        raise GraphError(f"`{option}` cannot be {value!r:.40}.", hint=hint)
    return value


def flag(value: Any, option: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise GraphError(f"`{option}` must be True or False, not {value!r:.40}.")
    return bool(value)


def number(value: Any, option: str, least: float, below: float = math.inf) -> float:
    if not isinstance(value, numbers.Real) or not least <= float(value) < below:
        upwards = "up" if below == math.inf else f"to below {below:g}"
        raise GraphError(
            f"`{option}` must be a number from {least:g} {upwards}, not {value!r:.40}."
        )
    return float(value)


def whole_number(value: Any, option: str, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise GraphError(f"`{option}` must be a whole number from {least} up, not {value!r:.40}.")
    return int(value)


def jumps_of(personal: Any, ids: pa.Array) -> np.ndarray:
    """The chance of a jump to each vertex, from one vertex, several, or a mapping to weights."""
    if personal is None:
        return np.full(len(ids), 1 / max(len(ids), 1))
    if isinstance(personal, Mapping) or hasattr(personal, "items"):
        vertices = [vertex for vertex, _ in personal.items()]
        weights = [number(weight, f"personal[{it!r}]", 0) for it, weight in personal.items()]
    else:
        is_single = isinstance(personal, str | bytes) or not np.iterable(personal)
        vertices = [personal] if is_single else list(personal)
        weights = [1.0] * len(vertices)
    if not any(weights):
        raise GraphError("`personal` needs a vertex with a weight above 0.")
    jumps = np.bincount(find(ids, vertices), np.divide(weights, max(weights)), len(ids))
    return jumps / jumps.sum()
