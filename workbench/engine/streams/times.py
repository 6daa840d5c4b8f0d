"""Events' times as ticks since 1970 in UTC, and how a stream or a replay finds them."""

import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.errors import StreamError, TableError, suggest
from workbench.engine.tables import coding, instants

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_NAIVE_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_FINE_TIMES = (pd.Timestamp, np.datetime64)
_NANOSECOND_YEARS = pd.Timestamp.min.year, pd.Timestamp.max.year
# Later than any tick, with room to add the longest duration. Nanoseconds end in the year 2160.
LAST_TICK = 6 * 10**18


class Clock(NamedTuple):
    """Which field has the time, which the type, and what a time given as a number counts."""

    time: str = "timestamp"
    type: str = "type"
    unit: str | None = None

    def checked(self) -> Clock:
        for option in ("time", "type"):
            if not isinstance(name := getattr(self, option), str):
                raise StreamError(f"`{option}` must be the name of a field, not {name!r}.")
        if self.unit is not None and self.unit not in instants.UNITS:
            raise StreamError(f'`unit` is "s", "ms", "us" or "ns", not {self.unit!r}.')
        return self

    def require_time(self, names: list[str]) -> None:
        if self.time not in names:
            hint = f"Name the one with the time in `time=`. {suggest(self.time, names, 'fields')}"
            raise StreamError(f"The events have no field `{self.time}`.", hint=hint.rstrip())

    def read_column(self, column: pa.ChunkedArray) -> instants.Times:
        try:
            times = instants.read_times(column, self.time, unit=self.unit, dayfirst=None)
        except TableError as error:
            if "dayfirst=" in error.hint:  # rules and streams have no such option
                error.hint = "Write the year first, as in `2026-03-02 10:00`."
            raise
        if len(times.unreadable):
            times = _with_other_iso_spellings(times, column)
        return times._replace(type=pa.timestamp(times.type.unit, "UTC"))

    def microseconds(self, value: Any) -> int:
        """Raises ValueError, with the reason, for a value that is no time."""
        if type(value) is str:
            try:
                value = datetime.datetime.fromisoformat(value)
            except ValueError:
                return self._as_a_column(value)
        if type(value) is datetime.datetime:
            return _since_epoch(value)
        if type(value) is pd.Timestamp and _NANOSECOND_YEARS[0] < value.year < _NANOSECOND_YEARS[1]:
            return value.value // 1000
        if isinstance(value, pd.Timestamp | np.datetime64) and not is_missing(value):
            return int(getattr(value, "asm8", value).astype("datetime64[us]").astype(np.int64))
        if isinstance(value, np.int64 | np.float64):
            value = value.item()
        if type(value) in (int, float) and self.unit is not None and abs(value) < LAST_TICK:
            ticks = value // 1000 if self.unit == "ns" else value * instants.UNITS[self.unit]
            if abs(ticks) < LAST_TICK:
                return round(ticks)
        return self._as_a_column(value)

    def nanoseconds(self, value: Any) -> int | None:
        """None for a value that is no time."""
        try:
            extra = pd.Timestamp(value).nanosecond if isinstance(value, _FINE_TIMES) else 0
            return None if is_missing(value) else self.microseconds(value) * 1000 + extra
        except ValueError:
            return None

    def _as_a_column(self, value: Any) -> int:
        try:
            times = self.read_column(pa.chunked_array([pa.array([value])]))
        except TableError as error:
            raise ValueError(f"{error.message} {error.hint}".replace("column", "field")) from None
        except pa.ArrowException, TypeError, OverflowError:
            times = None
        if times is None or len(times.missing) or len(times.unreadable):
            raise ValueError(f"The field `{self.time}` holds {value!r:.60}, which is no time.")
        return int(times.ticks[0]) // (1000 if times.type.unit == "ns" else 1)


def _with_other_iso_spellings(times: instants.Times, column: pa.ChunkedArray) -> instants.Times:
    """A column is read in one spelling, but events may mix times with and without a zone."""
    ticks, unreadable = times.ticks.copy(), []
    scale = 1000 if times.type.unit == "ns" else 1
    texts = coding.plain(column).take(times.unreadable).to_pylist()
    for row, text in zip(times.unreadable.tolist(), texts, strict=True):
        try:
            ticks[row] = _since_epoch(datetime.datetime.fromisoformat(text)) * scale
        except ValueError, OverflowError:
            unreadable.append(row)
    return times._replace(ticks=ticks, unreadable=np.array(unreadable, np.int64))


def _since_epoch(time: datetime.datetime) -> int:
    return (time - (_NAIVE_EPOCH if time.tzinfo is None else EPOCH)) // _MICROSECOND


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NaT or value is pd.NA or bool(value != value)


def as_datetime(microseconds: int) -> datetime.datetime:
    """The nearest time that Python can hold."""
    try:
        return EPOCH + microseconds * _MICROSECOND
    except OverflowError:
        limit = datetime.datetime.max if microseconds > 0 else datetime.datetime.min
        return limit.replace(tzinfo=datetime.UTC)


def time_array(ticks: np.ndarray, type: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(type, len(ticks), [None, pa.py_buffer(ticks)])
