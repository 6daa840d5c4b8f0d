"""Checks of arrays that come from a file. Kernels do not check bounds."""

from typing import Any

import numpy as np


def ensure(condition: Any, what: str) -> None:
    if not np.all(condition):
        raise ValueError(f"{what} are not valid")


def ensure_array(array: np.ndarray, type: Any, shape: tuple[int | None, ...], what: str) -> None:
    """None in `shape` stands for any length."""
    ensure(array.dtype == type and array.ndim == len(shape) and array.flags.c_contiguous, what)
    ensure([wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)], what)


def ensure_finite(array: np.ndarray, type: Any, shape: tuple[int | None, ...], what: str) -> None:
    ensure_array(array, type, shape, what)
    ensure(np.isfinite(array), what)
