"""Which columns a model can learn from, and how it reads each."""

import contextlib
import re

import numpy as np
import pyarrow as pa

from workbench.engine.errors import ModelError
from workbench.engine.models import spellings
from workbench.engine.models.inputs import (
    CATEGORY,
    FIRST_CODE,
    GAP,
    INSTANT,
    NUMBER,
    UNKNOWN,
    Input,
)
from workbench.engine.tables import coding, types
from workbench.engine.tables.files.cells.dates import may_be_dates

FEW_CATEGORIES, MOST_CATEGORIES = 32, 100_000
# Text is an identifier when this share of the rows has a value of its own.
OWN_VALUES = 0.95
TEXTS_TRIED = 200
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|key|uuid)|rownames|unnamed: \d+)|.*[a-z](Id|ID)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
CONSTANT, IDENTIFIER = "it never changes", "nearly every row has its own value"
EITHER_ORDER = "its dates could have the day or the month first"


def choose_inputs(table: pa.Table) -> tuple[tuple[Input, ...], np.ndarray, dict[str, str]]:
    """The inputs, their values, and why each other column is left out. No target is looked at."""
    inputs, columns, ignored = [], [], {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        found = _consider(name, column)
        if isinstance(found, str):
            ignored[name] = found
        elif (found[1] == found[1][0]).all() or np.isnan(found[1]).all():
            ignored[name] = CONSTANT
        else:
            inputs.append(found[0])
            columns.append(found[1])
    if not inputs:
        reasons = [f"`{name}`: {reason}." for name, reason in list(ignored.items())[:5]]
        raise ModelError("There is no column to learn from.", hint=" ".join(reasons))
    return tuple(inputs), np.ascontiguousarray(np.array(columns).T), ignored


def _consider(name: str, column: pa.ChunkedArray) -> tuple[Input, np.ndarray] | str:
    type = types.normalise(column.type)
    if pa.types.is_nested(type) or type == types.BINARY:
        return f"it holds {types.kind_of(type)} values"
    is_code = pa.types.is_dictionary(column.type) or _ID_NAME.fullmatch(name)
    if type == types.STRING or (is_code and types.is_integer(type)):
        return _consider_categories(name, column)
    found = Input(
        name, INSTANT if types.is_instant(type) else NUMBER, zone=getattr(type, "tz", None)
    )
    return found, found.read(column)


def _consider_categories(name: str, column: pa.ChunkedArray) -> tuple[Input, np.ndarray] | str:
    codes, values = coding.without_unused(coding.encode(column, name))
    counts = np.bincount(codes) * values.is_valid().to_numpy(zero_copy_only=False)
    is_unique = (counts == 1).sum() >= OWN_VALUES * counts.sum() > 0
    reason = IDENTIFIER
    try:
        if found := _input_spelt(name, values, is_unique):
            with contextlib.suppress(ModelError):
                return found, found.read(pa.chunked_array([values]))[codes]
    except spellings.EitherOrder:
        reason = EITHER_ORDER
    if is_unique:
        return reason
    # Among many categories, one that occurs once teaches nothing.
    commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    kept = np.sort(commonest[counts[commonest] > (len(values) > FEW_CATEGORIES)])
    found = Input(name, CATEGORY, tuple(map(str, values.take(kept).to_pylist())))
    renumbered = np.where(values.is_null().to_numpy(zero_copy_only=False), GAP, UNKNOWN)
    renumbered[kept] = FIRST_CODE + np.arange(len(kept))
    return found, renumbered.astype(float)[codes]


def _input_spelt(name: str, values: pa.Array, is_unique: bool) -> Input | None:
    """What distinct texts may really be: dates, or amounts, as opposed to codes made of digits."""
    if types.normalise(values.type) != types.STRING:
        return None
    texts = spellings.without_gap_words(values).drop_null()
    sample = texts[:TEXTS_TRIED]
    if not len(sample):
        return None
    if all(map(_ISO_DATE.match, sample.to_pylist())):
        return Input(name, INSTANT)
    if may_be_dates(sample):
        try:
            return Input(name, INSTANT, dayfirst=spellings.read_dates(texts, None)[1])
        except spellings.EitherOrder:
            raise
        except ValueError:
            pass
    if _ID_NAME.fullmatch(name):
        return None
    return Input(name, NUMBER) if is_unique or has_fractions(texts) else None


def has_fractions(texts: pa.Array) -> bool:
    """Whether distinct texts, if they are numbers, are too many and too fine to be codes."""
    return len(texts) > FEW_CATEGORIES and any("." in it for it in texts[:TEXTS_TRIED].to_pylist())
