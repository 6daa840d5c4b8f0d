"""Raw columns as a matrix of floats, with NaN for a gap."""

import contextlib
import datetime
import decimal
import functools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import ModelError, suggest
from workbench.engine.models import spellings
from workbench.engine.tables import coding, types

NUMBER, INSTANT, CATEGORY = KINDS = ("number", "instant", "category")
# The codes of a category start with these two.
UNKNOWN, GAP, FIRST_CODE = 0, 1, 2
CALENDAR = ("month", "weekday", "hour", "day", "day_of_year")
TICKS_A_SECOND = {"us": 1e6, "ns": 1e9}
DAY = 86_400
MISSING_NAMED = 5
EPOCH = datetime.datetime(1970, 1, 1)
_EXPECTED = {NUMBER: "numbers", INSTANT: "dates or timestamps", CATEGORY: "categories"}


@dataclass(frozen=True)
class Input:
    """A column that a model reads. Instants become seconds on the clock of `zone`.

    `dayfirst` is the order of day and month in the text that the model learnt from, if it showed.
    """

    name: str
    kind: str
    categories: tuple[str, ...] = ()
    zone: str | None = None
    dayfirst: bool | None = None

    def read(self, column: pa.ChunkedArray) -> np.ndarray:
        column = coding.plain(column)
        if column.null_count == len(column):
            return np.full(len(column), GAP if self.kind == CATEGORY else np.nan, float)
        readers = {NUMBER: read_numbers, INSTANT: self._read_instants, CATEGORY: self._read_codes}
        try:
            return readers[self.kind](column)
        except TypeError:
            raise self._refusal(f"{types.kind_of(column.type)}s") from None
        except pa.ArrowInvalid:
            # Text that Arrow does not parse may be blank or spelt otherwise. If not, it is named.
            codes, texts = coding.encode(column, self.name)
            return self._read_spellings(texts)[codes]

    def read_one(self, value: Any) -> float:
        if type(value) is float and self.kind == NUMBER:
            return value
        if _is_gap(value):
            return GAP if self.kind == CATEGORY else math.nan
        try:
            if self.kind == CATEGORY:
                return self._codes.get(_as_text(value), UNKNOWN)
            if isinstance(value, str) and value.strip() in spellings.GAP_WORDS:
                return math.nan
            return _as_number(value) if self.kind == NUMBER else self._as_seconds(value)
        except spellings.EitherOrder:
            message = f"In `{self.name}`, {value!r:.40} could have the day or the month first."
            raise ModelError(message, hint="Write it like 2026-01-31, or pass a date.") from None
        except TypeError, ValueError, OverflowError:
            raise self._refusal(f"{value!r:.40}") from None

    @functools.cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.categories, FIRST_CODE)}

    @functools.cached_property
    def clock(self) -> datetime.tzinfo:
        return pa.scalar(0, pa.timestamp("s", self.zone or "UTC")).as_py().tzinfo

    def _read_spellings(self, texts: pa.Array) -> np.ndarray:
        """Distinct texts. All at once where they are spelt alike, and otherwise one by one."""
        if texts.type == types.STRING:
            with contextlib.suppress(ValueError):
                cells = spellings.without_gap_words(texts)
                if self.kind == NUMBER:
                    return read_numbers(pa.chunked_array([cells]))
                instants, _ = spellings.read_dates(cells, self.dayfirst)
                return self._read_instants(pa.chunked_array([instants]))
        return np.array([self.read_one(text) for text in texts.to_pylist()], float)

    def _read_codes(self, column: pa.ChunkedArray) -> np.ndarray:
        if not (column.type == types.STRING or types.is_number(column.type)):
            raise TypeError
        codes, values = coding.encode(column, self.name)
        return np.array([self.read_one(value) for value in values.to_pylist()], float)[codes]

    def _read_instants(self, column: pa.ChunkedArray) -> np.ndarray:
        if column.type in (types.STRING, types.DATE):
            column = column.cast(types.NAIVE_TIMESTAMP)
        if not types.is_timestamp(column.type):
            raise TypeError
        unit = column.type.unit
        if column.type.tz:
            column = pc.local_timestamp(column.cast(pa.timestamp(unit, self.zone or "UTC")))
        return read_numbers(column.cast(types.INTEGER)) / TICKS_A_SECOND[unit]

    def _as_seconds(self, value: Any) -> float:
        if isinstance(value, str):
            value = spellings.read_date(value.strip(), self.dayfirst)
        if isinstance(value, np.datetime64):
            value = pd.Timestamp(value)
        elif not isinstance(value, datetime.datetime):
            value = datetime.datetime.combine(value, datetime.time())
        if value.tzinfo is not None:
            value = value.astimezone(self.clock).replace(tzinfo=None)
        return (value - EPOCH).total_seconds()

    def _refusal(self, found: str) -> ModelError:
        message = f"The model needs {_EXPECTED[self.kind]} in `{self.name}`, not {found}."
        return ModelError(message)


def _is_gap(value: Any) -> bool:
    return not isinstance(value, (str, int)) and pd.isna(value) is True


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real | decimal.Decimal):
        raise TypeError
    # pandas turns whole numbers with gaps into floats.
    return str(math.floor(value) if float(value).is_integer() else value)


def _as_number(value: Any) -> float:
    if isinstance(value, int):
        return float(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value).total_seconds()
    if isinstance(value, datetime.time):
        return (datetime.datetime.combine(EPOCH, value, None) - EPOCH).total_seconds()
    if isinstance(value, np.datetime64 | bytes):
        raise TypeError
    return float(value)


def read_numbers(column: pa.ChunkedArray) -> np.ndarray:
    """Durations and times of day count seconds."""
    type = column.type
    if types.is_duration(type) or pa.types.is_time(type):
        return read_numbers(column.cast(types.INTEGER)) / TICKS_A_SECOND[type.unit]
    if not (types.is_number(type) or type in (types.BOOL, types.STRING)):
        raise TypeError
    if types.is_decimal(type):
        column = column.cast(types.STRING)  # the direct cast is not always the nearest float
    return column.cast(types.FLOAT, safe=False).to_numpy()


def require(names: Sequence[str], known: Sequence[str]) -> None:
    present = set(known)
    missing = [name for name in names if name not in present]
    if missing:
        named = ", ".join(f"`{name}`" for name in missing[:MISSING_NAMED])
        more = f" and {len(missing) - MISSING_NAMED:,} more" if missing[MISSING_NAMED:] else ""
        start = "There are no columns" if missing[1:] else "There is no column"
        hint = suggest(missing[0], map(str, known), "columns")
        raise ModelError(f"{start} {named}{more}.", hint=hint)


def read_table(inputs: Sequence[Input], table: pa.Table) -> np.ndarray:
    require([it.name for it in inputs], table.column_names)
    columns = np.empty((len(inputs), len(table)))
    for at, it in enumerate(inputs):
        if table.schema.get_field_index(it.name) < 0:
            raise ModelError(f"There are several columns named `{it.name}`.")
        columns[at] = it.read(table[it.name])
    return np.ascontiguousarray(columns.T)


def instants_among(inputs: Sequence[Input]) -> list[int]:
    return [at for at, it in enumerate(inputs) if it.kind == INSTANT]


def with_calendar(instants: list[int], values: np.ndarray) -> np.ndarray:
    """The values, followed by each part in `CALENDAR` of those columns. Parts count from 0."""
    if not instants:
        return values
    seconds = values[:, instants]
    gaps = np.isnan(seconds)
    count, rest = np.divmod(np.where(gaps, 0, seconds), DAY)
    days = count.astype(np.int64).view("M8[D]")
    months, years = days.astype("M8[M]"), days.astype("M8[Y]")
    month, day, day_of_year = (
        part.view(np.int64) for part in (months - years, days - months, days - years)
    )
    parts = np.array([month, (count + 3) % 7, rest / 3600, day, day_of_year])
    parts[:, gaps] = np.nan
    return np.ascontiguousarray(np.concatenate([values, *parts], axis=1))
