"""Whether rows can meet a query's conditions, judging by their least and greatest values."""

import bisect
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.tables import types
from workbench.engine.tables.pushdown import Condition


class Extent(NamedTuple):
    """The ends are None where they are not known. They say nothing of nulls or NaN."""

    least: Any = None
    greatest: Any = None
    may_have_nulls: bool = True
    may_have_values: bool = True

    @staticmethod
    def of_value(value: pa.Scalar) -> Extent:
        try:
            return Extent(value.as_py(), value.as_py(), not value.is_valid, value.is_valid)
        except ValueError, OverflowError:  # Python cannot hold it
            return Extent()

    @staticmethod
    def of_column(chunk: Any) -> Extent:
        """From the statistics of a Parquet column chunk."""
        if (found := chunk.statistics) is None:
            return Extent()
        try:
            least, greatest = (found.min, found.max) if found.has_min_max else (None, None)
        except ValueError, OverflowError:
            least = greatest = None
        if not found.has_null_count:
            return Extent(least, greatest)
        return Extent(least, greatest, found.null_count > 0, found.null_count < chunk.num_values)


class Test:
    def __init__(self, condition: Condition, type: types.Type) -> None:
        self.column = condition.column
        self._operator = condition.operator
        self._may_be_nan = types.is_float(type)
        try:
            is_exact = not pa.types.is_time(type)
            self._values = sorted(condition.values.to_pylist()) if is_exact else None
        except ValueError, OverflowError:
            self._values = None

    def may_hold(self, extent: Extent) -> bool:
        takes_nulls = self._operator in ("is null", "not in")
        if takes_nulls and (extent.may_have_nulls or self._may_be_nan):
            return True
        if self._operator == "is null" or not extent.may_have_values:
            return False
        if self._operator == "is not null" or self._values is None or extent.least is None:
            return True
        try:
            return not self._rules_out(self._values, extent.least, extent.greatest)
        except TypeError:  # the file keeps the column in another form
            return True

    def _rules_out(self, values: list[Any], least: Any, greatest: Any) -> bool:
        if not least <= greatest:  # NaN
            return False
        match self._operator:
            case "<":
                return least >= values[0]
            case "<=":
                return least > values[0]
            case ">":
                return greatest <= values[0]
            case ">=":
                return greatest < values[0]
        is_among = bisect.bisect_left(values, least) < bisect.bisect_right(values, greatest)
        return not is_among if self._operator == "in" else is_among and least == greatest
