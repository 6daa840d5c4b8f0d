"""The options of a window, checked."""

import datetime
import math
import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from workbench.engine.errors import StreamError, suggest


@dataclass(frozen=True, slots=True)
class Options:
    size: int  # rows, or nanoseconds
    matches: int
    is_timed: bool
    match_type: str
    consecutive: bool
    restarts: bool

    @classmethod
    def read(
        cls,
        window_size: Any,
        number_of_matches: Any,
        window_type: object,
        match_type: object,
        consecutive: object,
        reset_strategy: object,
    ) -> Self:
        is_timed = _choice("window_type", window_type, "size", "time") == "time"
        match_type = _choice("match_type", match_type, "standard", "match_recognise", "every")
        restarts = _choice("reset_strategy", reset_strategy, "restart", "no_restart") == "restart"
        if not isinstance(consecutive, bool):
            word = _choice("consecutive", consecutive, "consecutive", "non_consecutive")
            consecutive = word == "consecutive"

        size = _nanoseconds(window_size) if is_timed else _count(window_size)
        if size is None or size <= 0:
            unit = "number of seconds or timedelta" if is_timed else "whole number of rows"
            raise StreamError(f"`window_size` must be a positive {unit}, not {window_size!r}.")
        if number_of_matches is None and match_type == "every":
            number_of_matches = 1
        matches = _count(number_of_matches)
        if matches is None:
            raise StreamError(
                f"`number_of_matches` must be a whole number, not {number_of_matches!r}.",
                hint="It is how many accepted rows make the window fire. With 0 it only stores.",
            )
        return cls(size, matches, is_timed, match_type, consecutive, restarts)

    def __str__(self) -> str:
        size = f"{self.size / 1e9:g} s" if self.is_timed else f"size {self.size:,}"
        words = [size, self.match_type, f"fires at {self.matches:,}"]
        if not self.matches:
            return f"{size}, only stores"
        if self.match_type != "every":
            words.append("consecutive" if self.consecutive else "non_consecutive")
            words.append("restart" if self.restarts else "no_restart")
        return ", ".join(words)


def _count(value: object) -> int | None:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= 0:
        return int(value)
    return None


def _choice(option: str, value: object, *choices: str) -> str:
    """Each choice may also be in camel case, as in `noRestart`."""
    for choice in choices:
        first, _, second = choice.partition("_")
        if isinstance(value, str) and value in (choice, first + second.title()):
            return choice
    hint = suggest(str(value), choices, "choices")
    raise StreamError(f"`{option}` cannot be {value!r}.", hint=hint)


def _nanoseconds(size: object) -> int | None:
    """Of a timedelta or a number of seconds. None for anything else."""
    if isinstance(size, datetime.timedelta):
        return size // datetime.timedelta(microseconds=1) * 1000
    if isinstance(size, bool | np.timedelta64) or not isinstance(size, numbers.Real):
        return None
    return round(float(size) * 10**6) * 1000 if math.isfinite(size) else None
