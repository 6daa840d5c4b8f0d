"""From the ways in which users name cases, variants and values to masks."""

import numbers
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import ProcessError, suggest
from workbench.engine.process.clock import Clock
from workbench.engine.process.events import Events, one_or_many
from workbench.engine.tables import types
from workbench.engine.tables.sources import as_source, is_table


def choose_cases(events: Events, given: Any) -> np.ndarray:
    """Ids that the log lacks choose nothing, so a table about a larger log will do."""
    kept = np.zeros(len(events.cases) + 1, bool)
    kept[events.case_numbers(case_ids(events, given))] = True
    return kept[:-1]


def case_ids(events: Events, given: Any) -> pa.Array | pa.ChunkedArray:
    if hasattr(given, "deviating"):
        hint = "Give `result.deviating()`. With `exclude=True`, that keeps the other cases."
        raise ProcessError("A conformance result has every case, so it chooses none.", hint=hint)
    if isinstance(given, pd.Series | pa.Array | pa.ChunkedArray) or not is_table(given):
        ids = _array(given, "The case ids")
    else:
        table = as_source(given)
        usual = ("case", *events.origin.columns.case[:1], *table.names[: len(table.names) == 1])
        name = next((name for name in usual if name in table.names), None)
        if name is None:
            hint = suggest("case", table.names, "columns")
            raise ProcessError("The table has no column `case`.", hint=hint)
        ids = table.scan([name]).read()[0]
    if ids.type == types.BOOL != events.cases.type:
        raise ProcessError("These are bools, not case ids.", hint="Give the rows that they select.")
    return ids


def _array(given: Any, what: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return given
    try:
        is_column = isinstance(given, pd.Series | np.ndarray)
        return pa.array(given if is_column else one_or_many(given), from_pandas=True)
    except pa.ArrowException, OverflowError:
        raise ProcessError(f"{what} must all be of one type.") from None


def choose_variants(events: Events, given: Any, top: Any, coverage: Any) -> np.ndarray:
    traces = events.traces
    if [given is None, top is None, coverage is None].count(False) != 1:
        raise ProcessError("Give one of `variants`, `top=` and `coverage=`.")
    if top is not None:
        if not isinstance(top, numbers.Integral) or top < 0:
            raise ProcessError(f"`top` must be a number of variants, not {top!r}.")
        return np.arange(len(traces)) < int(top)
    if coverage is not None:
        if not isinstance(coverage, numbers.Real) or not 0 <= float(coverage) <= 1:
            raise ProcessError(f"`coverage` must be a share from 0 to 1, not {coverage!r}.")
        covered_before = np.cumsum(traces.weights) - traces.weights
        return covered_before < round(float(coverage) * events.case_count, 6)

    variants = one_or_many(given)
    if variants and all(isinstance(step, str) for step in variants):
        variants = [variants]
    kept = np.zeros(len(traces), bool)
    for variant in variants:
        if not isinstance(variant, numbers.Integral):
            kept[_matching(events, [events.code_of(step) for step in one_or_many(variant)])] = True
        elif 1 <= int(variant) <= len(traces):
            kept[int(variant) - 1] = True
        else:
            raise ProcessError(f"There is no variant {variant}: the log has {len(traces):,}.")
    return kept


def _matching(events: Events, codes: list[int]) -> np.ndarray:
    traces = events.traces
    candidates = np.flatnonzero(np.diff(traces.offsets) == len(codes))
    for step, code in enumerate(codes):
        candidates = candidates[traces.codes[traces.offsets[candidates] + step] == code]
    return candidates


def with_attribute(events: Events, name: str, given: Any, low: Any, high: Any) -> np.ndarray:
    """For each event, whether its value passes. Only the value None matches a missing one."""
    if given is ... and low is None and high is None:
        raise ProcessError("Give the values to keep, or `at_least=` or `at_most=`.")
    codes, values = events.coded(name)
    passes = np.ones(len(values) + 1, bool)  # the last is for null
    if given is not ...:
        wanted = one_or_many(given)
        present = [_comparable(value, values, name) for value in wanted if not pd.isna(value)]
        passes[:-1] = _matches(values, _array(present, "The values"))
        passes[-1] = len(present) < len(wanted)
    for limit, compare in ((low, pc.greater_equal), (high, pc.less_equal)):
        if limit is not None:
            within = compare(values, _comparable(limit, values, name)).fill_null(False)
            passes &= np.append(within.to_numpy(zero_copy_only=False), False)
    return passes[codes]


def _matches(values: pa.Array, wanted: pa.Array) -> np.ndarray:
    if not len(wanted) or not len(values):
        return np.zeros(len(values), bool)
    if types.is_number(values.type) and types.is_float(wanted.type):
        values = values.cast(types.FLOAT, safe=False)
    return pc.is_in(values, wanted).to_numpy(zero_copy_only=False)


def _comparable(value: Any, values: pa.Array, name: str) -> Any:
    """The value, if it is of the attribute's kind. Text may spell a time."""
    if types.is_instant(values.type):
        type = values.type if types.is_timestamp(values.type) else types.NAIVE_TIMESTAMP
        return pa.scalar(Clock(type).parse_instant(value, name), type).cast(values.type)
    try:
        kind = types.kind_of(types.normalise(pa.scalar(value).type))
    except pa.ArrowException, OverflowError, TypeError:
        kind = ""
    if len(values) and kind != types.kind_of(values.type):
        message = f"`{name}` holds {types.kind_of(values.type)}s, and {value!r} is not one."
        raise ProcessError(message, hint=f"Its first value is {values[0].as_py()!r}.")
    return value
