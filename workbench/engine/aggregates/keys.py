"""Grouping keys as codes, and several codes as one slot. Both sort as the keys do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aggregates.inputs import ZERO, Inputs
from workbench.engine.columns import codes
from workbench.engine.columns.kernels import NULL
from workbench.engine.columns.ranking import rank
from workbench.engine.expressions import program
from workbench.engine.expressions.program import Unsupported
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables import types
from workbench.engine.tables.types import INTEGER, Type

LARGEST_SLOT = 2**63 - 1
# This many slots cost little however few the rows are.
FEW_SLOTS = 1 << 12


@dataclass(frozen=True)
class Key:
    """`code` is from 0 to below `size`. Where `nullable`, 0 stands for null.

    `is_dense` says that few codes go unused.
    """

    code: Expr
    size: int
    nullable: bool
    values: Callable[[np.ndarray], pa.Array]
    is_dense: bool = True


def make_key(inputs: Inputs, expr: Expr, condition: Expr) -> Key:
    if pa.types.is_nested(expr.type) or expr.type == types.NULL:
        raise Unsupported
    if (domain := inputs.domain(expr)) is not None:
        code, values = domain.index, domain.values
        if expr != domain.column:
            results = inputs.evaluator.over(domain, expr)
            if types.is_float(expr.type):
                results = pc.add(results, 0.0)  # -0.0 is 0
            places, values = codes.encode_small(results)
            code = domain.look_up(pa.array(places), INTEGER)
        return Key(code, max(len(values), 1), values.null_count > 0, values.take)

    value = inputs.numeric(expr)
    if not types.is_float(expr.type):
        low, high = inputs.range_of(value)
        if high - low < max(inputs.rows, FEW_SLOTS):
            return _in_range(value, low, high, nullable=inputs.may_be_null(value))
    code, distinct = inputs.encode(program.ordered(value), condition)
    nullable = len(distinct) > 0 and distinct[0] == NULL
    return Key(code, max(len(distinct), 1), nullable, lambda at: to_array(distinct[at], expr.type))


def _in_range(value: Expr, low: int, high: int, *, nullable: bool) -> Key:
    def values(digits: np.ndarray) -> pa.Array:
        integers = digits.astype(np.int64) + (low - nullable)
        return to_array(np.where(digits == 0, NULL, integers) if nullable else integers, value.type)

    count = high - low + 1
    return Key(
        program.digit(value, low, count, nullable=nullable),
        count + nullable,
        nullable,
        values,
        False,
    )


def to_array(integers: np.ndarray, type: Type) -> pa.Array:
    """Values of a type, from the integers that stand for them in a register."""
    missing = integers == NULL if integers.min(initial=0) == NULL else None
    if types.is_float(type):
        return pa.array(program.from_ordered(integers), mask=missing).cast(type)
    array = pa.array(integers, mask=missing)
    return (array.cast(pa.int32()) if type == types.DATE else array).cast(type)


@dataclass(frozen=True)
class Slots:
    """`split` turns slots back into one array of codes a key."""

    slot: Expr
    size: int
    split: Callable[[np.ndarray], list[np.ndarray]]


def make_slots(inputs: Inputs, keys: Sequence[Key], condition: Expr, most: int) -> Slots:
    """Combine the keys' codes. Past `most` slots, only the combinations that occur get one."""
    slots = Slots(ZERO, 1, lambda _: [])
    for key in keys:
        if slots.size * key.size > LARGEST_SLOT:
            slots = _compact(inputs, slots, condition)
        slots = _with_key(slots, key)
    return _compact(inputs, slots, condition) if slots.size > most else slots


def _with_key(slots: Slots, key: Key) -> Slots:
    def split(combined: np.ndarray) -> list[np.ndarray]:
        earlier = combined // key.size
        return [*slots.split(earlier), (combined - earlier * key.size).astype(np.int32)]

    size = slots.size * key.size
    is_first = slots.slot is ZERO
    return Slots(
        key.code if is_first else program.combine(slots.slot, key.code, key.size, size), size, split
    )


def _compact(inputs: Inputs, slots: Slots, condition: Expr) -> Slots:
    column, distinct = inputs.encode(slots.slot, condition)
    return Slots(column, max(len(distinct), 1), lambda at: slots.split(distinct[at]))


def regroup(
    key_codes: Sequence[np.ndarray], sizes: Sequence[int], groups: int
) -> tuple[np.ndarray, int]:
    """The coarser group, by these keys alone, that each group falls in, and how many there are."""
    combined, size = np.zeros(groups, np.int64), 1
    for digits, radix in zip(key_codes, sizes, strict=True):
        if size * radix > LARGEST_SLOT:
            combined, size = rank(combined)[1].astype(np.int64), groups
        combined, size = combined * radix + digits, size * radix
    if size > 4 * groups:
        distinct, parents = rank(combined)
        return parents, len(distinct)
    occupied = np.zeros(size, np.bool_)
    occupied[combined] = True
    places = np.cumsum(occupied, dtype=np.int32)
    return places[combined] - 1, int(places[-1])
