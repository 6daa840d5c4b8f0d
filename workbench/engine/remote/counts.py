"""Percentiles and distinct values, from tables of how often each group has each value.

Such a table has a group's keys, `value` and `count`. Null is a value too, so no group is missing.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine.aggregates import functions, quantiles
from workbench.engine.aggregates.functions import COUNT_ROWS, Measure
from workbench.engine.aql import plan
from workbench.engine.aql.execution import Execution
from workbench.engine.columns.offsets import offsets_of
from workbench.engine.expressions import logic
from workbench.engine.expressions.tree import Column, Expr, apply
from workbench.engine.remote.plans import scan_by_name
from workbench.engine.tables import types
from workbench.engine.tables.types import BOOL, INTEGER

# A round of narrowing cuts each partition's values into this many blocks.
BLOCKS = 256


def is_percentile(measure: Measure) -> bool:
    return measure.percent is not None


def is_counted(measure: Measure) -> bool:
    return measure.distinct or is_percentile(measure)


class _Around(NamedTuple):
    """For each group, the values on both sides of a percentile, and how near it is to the upper."""

    lower: pa.Array
    upper: pa.Array
    weights: np.ndarray
    totals: np.ndarray


class Counts:
    """One measure's work on such tables. Whatever it gives is sorted by the keys."""

    def __init__(self, measure: Measure, keys: Sequence[str], execution: Execution) -> None:
        self._measure = measure
        self._keys = keys
        self._execution = execution

    def merge(self, table: pa.Table, by: str = "value") -> pa.Table:
        rows, columns = scan_by_name(table)
        return self._added_up(rows, columns, columns[by]) if by in columns else self.tally(table)

    def finish(self, table: pa.Table, groups: int) -> pa.Array | pa.ChunkedArray:
        """A value a group. Only totals over no rows at all are groups that the table lacks."""
        if not len(table):
            nothing = {"count": 0, "list": []}.get(self._measure.function)
            return pa.array([nothing] * groups, self._type_in(table))
        if not is_percentile(self._measure):
            return self.tally(table)["count"]
        lower, upper, weights, totals = self._around(table, "value")
        if self._measure.function == "quantile_disc":
            return lower
        low, high = (end.to_numpy(zero_copy_only=False) for end in (lower, upper))
        with np.errstate(all="ignore"):  # NaN becomes null
            return quantiles.between(low, high, weights, totals)

    def _type_in(self, table: pa.Table) -> types.Type:
        """The measure's type as tables have it, where sums take 64 bits if they can."""
        if self._measure.function == "count":
            return INTEGER
        value = table["value"].type
        return value if is_percentile(self._measure) else types.array_of(value)

    def tally(self, table: pa.Table) -> pa.Table:
        """Counts of distinct values, which add up as long as no value is in two tables."""
        rows, columns = scan_by_name(table)
        measure = functions.total(columns["count"]).measure
        if "value" in columns:
            values = {"args": (columns["value"],), "type": self._type_in(table)}
            measure = dataclasses.replace(self._measure, **values)
        return self._grouped(rows, self._keys_in(columns), {"count": measure})

    def entries(self, table: pa.Table) -> np.ndarray:
        """How many of the table's rows each group has."""
        rows, columns = scan_by_name(table)
        groups = self._grouped(rows, self._keys_in(columns), {"entries": COUNT_ROWS})
        return groups["entries"].to_numpy()

    def blocks(self, table: pa.Table) -> pa.Table:
        """Runs of neighbouring values: their ends, their rows, and how many entries they had."""
        blocks = np.arange(len(table)) // max(1, len(table) // BLOCKS)
        rows, columns = scan_by_name(table.append_column("block", pa.array(blocks)))
        value = columns["value"]
        measures = {
            "low": Measure("min", value.type, (value,)),
            "high": Measure("max", value.type, (value,)),
            "count": functions.total(columns["count"]).measure,
            "entries": COUNT_ROWS,
        }
        known = plan.Filter(rows, logic.negate(logic.is_null(value)))
        return self._grouped(known, self._keys_in(columns) | {"block": columns["block"]}, measures)

    def bounds(self, blocks: pa.Table, most_entries: int) -> pa.Table:
        """For each large group, two values between which its percentile lies.

        Moving every value to its block's low end can only lower a percentile, and moving it to
        the high end can only raise it.
        """
        if not len(blocks):
            return blocks.select([*self._keys, "entries", "low", "high"])
        rows, columns = scan_by_name(blocks)
        entries = {"entries": functions.total(columns["entries"]).measure}
        groups = self._grouped(rows, self._keys_in(columns), entries)
        groups = groups.append_column("low", self._around(blocks, "low").lower)
        groups = groups.append_column("high", self._around(blocks, "high").upper)
        return groups.filter(groups["entries"].to_numpy() > most_entries)

    def clamp(self, table: pa.Table, bounds: pa.Table) -> pa.Table:
        """Values beyond a group's bounds count as those bounds, which keeps its percentile."""
        if not len(bounds):
            return table
        scan, columns = scan_by_name(table)
        rows: plan.Plan = scan
        ends = []
        for name in ("low", "high"):
            found, theirs = scan_by_name(bounds)
            sql = "{0} IS NOT DISTINCT FROM {1}"
            same = [apply(sql, BOOL, columns[key], theirs[key]) for key in self._keys]
            ends.append(Column(theirs[name].type))
            rows = plan.Lookup(rows, ends[-1], plan.Filter(found, logic.all_of(same)), theirs[name])
        value = columns["value"]
        sql = "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END"
        return self._added_up(rows, columns, apply(sql, ends[0].type, value, *ends))

    def _around(self, table: pa.Table, by: str) -> _Around:
        table = self.merge(table, by)
        values = table["value"].combine_chunks()
        is_known = values.is_valid().to_numpy(zero_copy_only=False)
        rows_before = offsets_of(table["count"].to_numpy() * is_known)
        starts = rows_before[offsets_of(self.entries(table))]
        totals = np.diff(starts)
        places, weights = quantiles.locate(self._measure, totals)

        def value_at(ranks: np.ndarray) -> pa.Array:
            entries = np.searchsorted(rows_before, starts[:-1] + ranks, side="right") - 1
            return values.take(pa.array(entries, mask=totals == 0))

        next_places = np.minimum(places + 1, totals - 1)
        return _Around(value_at(places), value_at(next_places), weights, totals)

    def _keys_in(self, columns: dict[str, Column]) -> dict[str, Expr]:
        return {name: columns[name] for name in self._keys}

    def _added_up(self, rows: plan.Plan, columns: dict[str, Column], value: Expr) -> pa.Table:
        total = {"count": functions.total(columns["count"]).measure}
        return self._grouped(rows, self._keys_in(columns) | {"value": value}, total)

    def _grouped(
        self, rows: plan.Plan, keys: dict[str, Expr], measures: dict[str, Measure]
    ) -> pa.Table:
        groups = plan.Aggregate(rows, (), {Column(key.type): key for key in keys.values()})
        values: dict[str, Expr] = dict(zip(keys, groups.keys, strict=True))
        values |= {name: groups.measure(measure) for name, measure in measures.items()}
        return self._execution.named(groups, values, groups.output_order())
