"""Results at a fine grain, from which coarser and more filtered ones are worked out."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from workbench.engine.cubes.fields import from_finer_period
from workbench.engine.cubes.measures import COUNT_ROWS, Call, Measure
from workbench.engine.cubes.queries import Condition, Question, Table, Writer
from workbench.engine.errors import LimitError, QueryError
from workbench.engine.tables.result import Result

# Finer groups are worth keeping if there are this many rows to each.
ROWS_A_GROUP = 8
# Fields that the next question may need join the groups, while there are at most this many.
MOST_GROUPS_AHEAD = 200_000
MOST_KEPT = 32
MOST_PREPARED_CALLS = 8


class Finer(NamedTuple):
    groups: Result
    table: Table

    def serves(
        self, names: Sequence[str], calls: Sequence[Call], tests: Sequence[Condition]
    ) -> bool:
        fields, partials, applied = self.table.fields, self.table.partials or {}, self.table.applied
        needed = {*names, *(test.field for test in tests if test not in applied)}
        return needed <= fields.keys() and partials.keys() >= set(calls) and applied <= set(tests)


class FinerResults:
    """`scan` runs a query on all the rows, and `most_groups` bounds the groups of some fields."""

    def __init__(
        self,
        table: Table,
        row_count: int,
        most_kept: int,
        scan: Callable[[str, Writer], Result],
        most_groups: Callable[[Iterable[str]], int],
    ) -> None:
        self._table = table
        self._room = min(row_count // ROWS_A_GROUP, most_kept)
        self._scan = scan
        self._most_groups = most_groups
        self._kept: deque[Finer] = deque(maxlen=MOST_KEPT)

    def find(self, question: Question, writer: Writer) -> Finer | None:
        """Groups that can answer the question, made now if need be. None where only rows can."""
        partials = [call.partials() for measure in question.measures for call in measure.calls]
        if None in partials:
            return None
        calls = list(dict.fromkeys(call for listed in partials for call in listed or ()))
        keys = (*question.keys, *writer.weighted(question))
        names = list(dict.fromkeys(key.field.name for key in keys))
        tests = writer.conditions(question.cell)
        if usable := [finer for finer in self._kept.copy() if finer.serves(names, calls, tests)]:
            return min(usable, key=lambda finer: len(finer.groups))
        if self._most_groups(names) > self._room:
            return None

        # The next click is likely to change a filter, open a heading or go back.
        latest = self._kept[-1].table.fields if self._kept else ()
        likely = (*(test.field for test in tests), *question.likely, *latest)
        names = self._widened(names, likely, min(self._room, MOST_GROUPS_AHEAD))
        applied = [test for test in tests if test.field not in names]
        return self._group(names, calls, applied, writer)

    def with_all_members(self, name: str) -> Finer | None:
        """The fewest groups that have a field, and that no filter has been applied to."""
        usable = [finer for finer in self._kept.copy() if finer.serves([name], [], [])]
        return min(usable, key=lambda finer: len(finer.groups), default=None)

    def prepare(self, fields: Sequence[str], measures: Iterable[Measure], writer: Writer) -> None:
        """Group by as many of these fields as pays, before anything is asked."""
        calls = [part for m in measures for call in m.calls for part in call.partials() or ()]
        calls = list(dict.fromkeys([*COUNT_ROWS.calls, *calls]))[:MOST_PREPARED_CALLS]
        self._group(self._widened([], fields, self._room), calls, [], writer)

    def _widened(self, names: list[str], others: Iterable[str], most_groups: int) -> list[str]:
        for name in others:
            if name not in names and self._most_groups([*names, name]) <= most_groups:
                names = [*names, name]
        return names

    def _group(
        self, names: list[str], calls: list[Call], applied: list[Condition], writer: Writer
    ) -> Finer | None:
        # A date's fields are in order, coarsest first. Only the finest need be a key.
        periods = [field for field in writer.fields.values() if field.period]
        finest = {field.column: field for field in periods if field.name in names}
        coarser = [
            field
            for at, field in enumerate(periods)
            if finest.get(field.column) in periods[at + 1 :]
        ]
        names = [name for name in names if writer.fields[name] not in coarser]
        keys = {name: f"f{at}" for at, name in enumerate(names)}
        totals = {call: f"p{at}" for at, call in enumerate(calls)}
        lines = [
            *writer.rows(applied, self._table),
            "COLLECT " + ", ".join(f"{keys[name]} = {self._table.fields[name]}" for name in names),
            "AGGREGATE " + ", ".join(f"{totals[call]} = {call.on_rows()}" for call in calls),
            f"RETURN {{ {', '.join([*keys.values(), *totals.values()])} }}",
        ]
        try:
            groups = self._scan("\n".join(lines), writer)
        except QueryError, LimitError:  # an average of timestamps, or levels that do not nest
            return None
        fields = {name: f"r.{column}" for name, column in keys.items()}
        for field in coarser:
            fields[field.name] = from_finer_period(field, fields[finest[field.column].name])
        partials = {call: f"r.{column}" for call, column in totals.items()}
        self._kept.append(finer := Finer(groups, Table(fields, partials, frozenset(applied))))
        return finer
