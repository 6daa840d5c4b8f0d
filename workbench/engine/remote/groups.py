"""A COLLECT over partitions.

A partial result is a table of states with a row for each group of each grouping set, followed by
a table of counts for each measure that needs the values themselves.
"""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.aggregates.functions import COUNT_ROWS, total
from workbench.engine.aql import plan
from workbench.engine.aql.execution import Execution
from workbench.engine.aql.pending import every_step
from workbench.engine.aql.plan import Aggregate, Plan
from workbench.engine.expressions.tree import TRUE, Column, Expr
from workbench.engine.remote.counts import Counts, is_counted, is_percentile
from workbench.engine.remote.partials import Partial, partial_of
from workbench.engine.remote.plans import scan_by_name
from workbench.engine.tables.types import Type

type Piece = list[pa.Table]


def can_merge(whole: Aggregate) -> bool:
    return all(is_counted(each) or partial_of(each, whole) for each in whole.measures.values())


class Groups:
    def __init__(self, whole: Aggregate, execution: Execution) -> None:
        self._whole = whole
        self._execution = execution
        self._keys = {} if whole.sets is None else {"set": whole.grouping_id}
        self._keys |= {f"key{at}": column for at, column in enumerate(whole.keys)}
        self._partials: dict[Column, Partial] = {}
        self._counts: dict[Column, Counts] = {}
        for column, measure in whole.measures.items():
            if partial := partial_of(measure, whole):
                self._partials[column] = partial
            else:
                self._counts[column] = Counts(measure, list(self._keys), execution)
        self._counted = [whole.measures[column] for column in self._counts]

    @property
    def percentiles(self) -> int:
        return sum(map(is_percentile, self._counted))

    @property
    def counts_distinct(self) -> bool:
        return any(measure.function == "count" for measure in self._counted)

    @property
    def key_types(self) -> dict[str, Type]:
        return {name: column.type for name, column in self._keys.items()}

    def shuffle_keys(self, *, by_value: bool) -> list[dict[str, Type]]:
        """For each table of a piece. `by_value` spreads a group's distinct values out."""
        keys = [self.key_types]
        for measure in self._counted:
            spreads = by_value and measure.function == "count"
            keys.append(self.key_types | ({"value": measure.args[0].type} if spreads else {}))
        return keys

    def start(self, rows: Plan) -> Piece:
        whole = self._whole
        sets = None if whole.sets is None else tuple(dict.fromkeys(whole.sets))
        groups = dataclasses.replace(whole, input=rows, measures={}, sets=sets)
        if self._counts and (whole.volatile or any(step.volatile for step in every_step(rows))):
            groups = self._settled(groups)
        # Counted even if nothing asks, as a table needs a column.
        values: dict[str, Expr] = {**self._keys, "rows": groups.measure(COUNT_ROWS)}
        for at, partial in enumerate(self._partials.values()):
            values |= _named_states(at, partial.start(groups))
        arguments = [measure.args[0] for measure in self._counted]
        counts = {value: self._count(groups, value) for value in dict.fromkeys(arguments)}
        return [self._execution.named(groups, values), *(counts[value] for value in arguments)]

    def _settled(self, groups: Aggregate) -> Aggregate:
        """Draw the random numbers once, so that all tables of a piece have the same groups."""
        drawn = {Column(column.type): key for column, key in groups.keys.items()}
        columns = [*drawn, *(each for each in self._whole.used() if isinstance(each, Column))]
        names = {column: str(at) for at, column in enumerate(columns)}
        values: dict[str, Expr] = {name: column for column, name in names.items()}
        table = self._execution.named(plan.Extend(groups.input, drawn), values or {"row": TRUE})
        rows = dataclasses.replace(scan_by_name(table)[0], names=names)
        keys: dict[Column, Expr] = dict(zip(groups.keys, drawn, strict=True))
        return dataclasses.replace(groups, input=rows, keys=keys)

    def _count(self, groups: Aggregate, argument: Expr) -> pa.Table:
        value = Column(argument.type)
        sets = groups.sets and tuple((*kept, len(groups.keys)) for kept in groups.sets)
        keys = groups.keys | {value: argument}
        pairs = dataclasses.replace(groups, keys=keys, measures={}, sets=sets)
        values: dict[str, Expr] = {**self._keys, "value": value, "count": pairs.measure(COUNT_ROWS)}
        table = self._execution.named(pairs, values, pairs.output_order())
        if sets is None:
            return table
        return table.set_column(0, "set", pc.shift_right(table["set"], 1))  # the value's bit

    def merge(self, piece: Piece) -> Piece:
        groups, values, states = self._merging(piece[0])
        for at, merged in enumerate(states):
            values |= _named_states(at, merged)
        counts = zip(self._counts.values(), piece[1:], strict=True)
        return [self._execution.named(groups, values), *(each.merge(t) for each, t in counts)]

    def _merging(self, table: pa.Table) -> tuple[Aggregate, dict[str, Expr], list[list[Expr]]]:
        rows, columns = scan_by_name(table)
        groups = Aggregate(rows, (), {Column(columns[n].type): columns[n] for n in self._keys})
        values: dict[str, Expr] = dict(zip(self._keys, groups.keys, strict=True))
        values["rows"] = groups.measure(total(columns["rows"]).measure)
        states = []
        for at, partial in enumerate(self._partials.values()):
            own = [column for name, column in columns.items() if name.startswith(f"state{at}.")]
            states.append(partial.merge(groups, own))
        return groups, values, states

    def finish(self, piece: Piece) -> dict[Column, pa.ChunkedArray]:
        """The step's columns, from all the partial results of some groups."""
        groups, values, states = self._merging(piece[0])
        for at, (partial, merged) in enumerate(zip(self._partials.values(), states, strict=True)):
            values[str(at)] = partial.finish(merged)
        table = self._execution.named(groups, values, groups.output_order())
        found = {column: table[name] for name, column in self._keys.items()}
        found |= {column: table[str(at)] for at, column in enumerate(self._partials)}
        for (column, counts), entries in zip(self._counts.items(), piece[1:], strict=True):
            found[column] = counts.finish(entries, len(table))
        return self._with_repeated_sets(found)

    def _with_repeated_sets(
        self, found: dict[Column, pa.ChunkedArray]
    ) -> dict[Column, pa.ChunkedArray]:
        whole = self._whole
        times = collections.Counter(map(whole.id_of, whole.sets or ()))
        if len(times) == times.total():
            return found
        repeats = [times[id] for id in found[whole.grouping_id].to_pylist()]
        rows = np.repeat(np.arange(len(repeats)), repeats)
        return {column: values.take(rows) for column, values in found.items()}

    def tally(self, piece: Piece) -> Piece:
        each = zip(self._counts.values(), self._counted, piece[1:], strict=True)
        tallies = [
            counts.tally(table) if measure.function == "count" else table
            for counts, measure, table in each
        ]
        return [piece[0], *tallies]

    def sizes(self, piece: Piece) -> Piece:
        """For each percentile, one row with the entries of its largest group."""
        sizes = [counts.entries(piece[at]) for at, counts in self._of_percentiles().items()]
        return [pa.table({"entries": [each.max(initial=0)]}) for each in sizes]

    def blocks(self, piece: Piece) -> Piece:
        return [counts.blocks(piece[at]) for at, counts in self._of_percentiles().items()]

    def bounds(self, blocks: Piece, most_entries: int) -> Piece:
        pairs = zip(self._of_percentiles().values(), blocks, strict=True)
        return [counts.bounds(table, most_entries) for counts, table in pairs]

    def clamp(self, piece: Piece, bounds: Sequence[pa.Table]) -> Piece:
        clamped = list(piece)
        for (at, counts), table in zip(self._of_percentiles().items(), bounds, strict=True):
            clamped[at] = counts.clamp(piece[at], table)
        return clamped

    def _of_percentiles(self) -> dict[int, Counts]:
        """By their tables' places in a piece."""
        each = enumerate(zip(self._counts.values(), self._counted, strict=True), start=1)
        return {at: counts for at, (counts, measure) in each if is_percentile(measure)}


def _named_states(measure: int, states: Sequence[Expr]) -> dict[str, Expr]:
    return {f"state{measure}.{at}": state for at, state in enumerate(states)}
