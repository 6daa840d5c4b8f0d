"""Tests by which partitions and row groups are skipped. They speak of Delta's types."""

import functools
import operator
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.store.encoding import convert, delta_type
from workbench.engine.tables import types
from workbench.engine.tables.pushdown import Condition

MOST_TESTS = 32

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def all_of(tests: Iterable[pc.Expression]) -> pc.Expression:
    return functools.reduce(operator.and_, tests, pc.scalar(True))


def meeting(conditions: Sequence[Condition], columns: pa.Schema) -> pc.Expression:
    """True at least for the rows that meet a query's conditions."""
    return all_of(_test(each, columns.field(each.column).type) for each in conditions)


def within_range(rows: pa.Table) -> pc.Expression:
    """True at least for rows that equal one of these, which have no null."""
    flat = (field.name for field in rows.schema if not pa.types.is_nested(field.type))
    return all_of(_between(pc.field(name), rows[name]) for name in flat)


def _between(column: pc.Expression, values: pa.Array | pa.ChunkedArray) -> pc.Expression:
    least, most = pc.min_max(values).values()
    return (column >= least) & (column <= most)


def _test(condition: Condition, type: pa.DataType) -> pc.Expression:
    if type == types.NULL or pa.types.is_nested(type):
        return pc.scalar(True)
    column, values = pc.field(condition.column), convert(condition.values, delta_type(type))
    match condition.operator:
        case "is not null":
            return column.is_valid()
        case "in" if types.is_float(type):  # `isin` tells 0.0 from -0.0
            return _between(column, values)
        case "in":
            return _between(column, values) & column.isin(values)
        case "is null" | "not in" if types.is_float(type):  # statistics say nothing of NaN
            return pc.scalar(True)
        case "is null":
            return column.is_null()
        case "not in" if len(values) <= MOST_TESTS:  # only these skip partitions
            return all_of(column != value for value in values) | column.is_null()
        case "not in":
            return ~column.isin(values) | column.is_null()
    return _ORDERS[condition.operator](column, values[0])
