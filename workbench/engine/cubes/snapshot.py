"""A cube's rows at one moment, and the finer results that coarser ones are worked out from."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.cubes import inference
from workbench.engine.cubes.fields import Field, Levels, Member, columns_of, find, make_fields
from workbench.engine.cubes.measures import Call, Measure, Measures, named_measures, parse_measure
from workbench.engine.cubes.queries import Condition, Question, Table, Writer
from workbench.engine.cubes.selection import Cell, as_members
from workbench.engine.errors import CubeError, QueryError, suggest
from workbench.engine.tables.result import Result
from workbench.engine.workspace import Workspace

# Finer groups are worth keeping if there are this many rows to each.
ROWS_A_GROUP = 8
# A filtered field joins the finer groups, so that changing the filter is free, up to this many.
MOST_GROUPS_FOR_FILTERS = 50_000
MOST_KEPT = 32


class _Finer(NamedTuple):
    groups: Result
    table: Table


class Snapshot:
    """`scans` counts the queries that read all the rows."""

    def __init__(
        self,
        source: Any,
        dimensions: Mapping[str, Levels] | None,
        measures: Measures | None,
        workspace: Workspace,
    ) -> None:
        self._workspace = workspace
        self.rows = workspace.aql("FOR r IN source RETURN r", {"source": source}, cache=False)
        table = self.rows.to_arrow()
        columns = dict.fromkeys(table.column_names)
        for column in columns_of(dimensions or {}):
            find(column, columns, "column")
        if measures is None:
            measures = inference.infer_measures(table.schema, set(columns_of(dimensions or {})))
        self.texts = named_measures(measures, columns)
        self.measures = {
            name: parse_measure(name, text, columns) for name, text in self.texts.items()
        }
        if dimensions is None:
            dimensions = inference.infer_dimensions(table, set(self.measures))
        self.fields = make_fields(dimensions, table.schema)
        self.table = Table({name: field.aql for name, field in self.fields.items()})
        self.scans = 0
        self._members: dict[str, dict[Member, None]] = {}
        self._finer: list[_Finer] = []
        self._lock = threading.Lock()
        for name, measure in self.measures.items():
            self._check(name, measure)
        for field in self.fields.values():
            self._check_elements(field)

    def _check(self, name: str, measure: Measure) -> None:
        if name in self.fields:
            raise CubeError(f"`{name}` is both a field and a measure.", hint="Rename the measure.")
        query = f"FOR r IN source LIMIT 0 COLLECT AGGREGATE it = {measure.aql()}\nRETURN it"
        try:
            self._workspace.explain(query, {"source": self.rows})
        except QueryError as error:
            message = f"The measure `{name}` is wrong: {error.message}"
            raise CubeError(message, hint=error.hint) from None

    def _check_elements(self, field: Field) -> None:
        if field.hierarchy is not None:
            for member in self.members(field.name):
                if member is not None and member not in field.hierarchy:
                    message = (
                        f"`{member}` is in the column `{field.column}`, but not in its hierarchy."
                    )
                    raise CubeError(
                        message, hint=suggest(str(member), map(str, field.hierarchy.members))
                    )

    def _run(self, query: str, source: Result, binds: Mapping[str, Any] | None = None) -> Result:
        return self._workspace.aql(query, {"source": source}, binds, cache=False)

    def members(self, name: str) -> dict[Member, None]:
        """The members that have rows, in order."""
        if name not in self._members:
            query = f"FOR r IN source COLLECT member = {find(name, self.fields, 'field').aql} RETURN member"
            self._members[name] = dict.fromkeys(self._run(query, self.rows).to_list())
        return self._members[name]

    def most_groups(self, names: Iterable[str]) -> int:
        """The levels of one dimension are taken to nest."""
        sizes: dict[str, int] = {}
        for name in names:
            dimension = self.fields[name].dimension
            sizes[dimension] = max(sizes.get(dimension, 1), len(self.members(name)))
        return math.prod(sizes.values())

    def cell(self, filters: Mapping[str, Any] | None, exclude: Mapping[str, Any] | None) -> Cell:
        return Cell(
            *(
                {name: self._known(name, given[name]) for name in given or {}}
                for given in (filters or {}, exclude or {})
            )
        )

    def _known(self, name: str, given: object) -> tuple[Member, ...]:
        hierarchy = find(name, self.fields, "field").hierarchy
        known = self.members(name) if hierarchy is None else hierarchy
        members = as_members(given)
        for member in members:
            if member not in known:
                choices = self.members(name) if hierarchy is None else hierarchy.members
                hint = suggest(str(member), map(str, choices), "members")
                raise CubeError(f"`{name}` has no member {member!r}.", hint=hint)
        return members

    def writer(self, *, inline: bool = False) -> Writer:
        return Writer(self.fields, self.members, None if inline else {})

    def rows_in(self, cell: Cell) -> Result:
        writer = self.writer()
        lines = writer.rows(writer.conditions(cell), self.table)
        return self._run("\n".join([*lines, "RETURN r"]), self.rows, writer.binds)

    def answer(self, question: Question) -> pa.Table:
        """The columns are the grouping id, the keys, and the measures."""
        writer = self.writer()
        source, table = self._finer_for(question, writer) or (self.rows, self.table)
        self.scans += source is self.rows
        names = [f"k{at}" for at in range(len(question.keys))]
        names += [f"m{at}" for at in range(len(question.measures))]
        lines = [
            *writer.collect(question, table),
            f"RETURN {{ GROUPING_ID(), {', '.join(names)} }}",
        ]
        return self._run("\n".join(lines), source, writer.binds).to_arrow()

    def _finer_for(self, question: Question, writer: Writer) -> _Finer | None:
        partials = [call.partials() for measure in question.measures for call in measure.calls]
        if None in partials:
            return None
        calls = list(dict.fromkeys(call for listed in partials for call in listed or ()))
        names = list(
            dict.fromkeys(key.field.name for key in (*question.keys, *writer.weighted(question)))
        )
        conditions = writer.conditions(question.cell)

        def serves(table: Table) -> bool:
            needed = {*names, *(test.field for test in conditions if test not in table.applied)}
            has_all = needed <= table.fields.keys() and all(
                call in (table.partials or ()) for call in calls
            )
            return has_all and table.applied <= set(conditions)

        with self._lock:
            usable = [finer for finer in self._finer if serves(finer.table)]
        if usable:
            return min(usable, key=lambda finer: len(finer.groups))
        return self._group(names, calls, conditions)

    def _group(
        self, names: list[str], calls: list[Call], conditions: Sequence[Condition]
    ) -> _Finer | None:
        room = len(self.rows) // ROWS_A_GROUP
        if self.most_groups(names) > room:
            return None
        for name in sorted(
            {test.field for test in conditions} - set(names),
            key=lambda name: len(self.members(name)),
        ):
            if self.most_groups([*names, name]) <= min(room, MOST_GROUPS_FOR_FILTERS):
                names = [*names, name]
        applied = [test for test in conditions if test.field not in names]
        keys = {f"f{at}": self.fields[name].aql for at, name in enumerate(names)}
        totals = {f"p{at}": call.on_rows() for at, call in enumerate(calls)}
        writer = self.writer()
        collect = "COLLECT {} AGGREGATE {}".format(
            *(", ".join(map(" = ".join, part.items())) for part in (keys, totals))
        )
        lines = [
            *writer.rows(applied, self.table),
            collect,
            f"RETURN {{ {', '.join([*keys, *totals])} }}",
        ]
        try:
            groups = self._run("\n".join(lines), self.rows, writer.binds)
        except QueryError:  # an average of timestamps has no sum
            return None
        self.scans += 1
        table = Table(
            {name: f"r.{column}" for name, column in zip(names, keys, strict=True)},
            {call: f"r.{column}" for call, column in zip(calls, totals, strict=True)},
            frozenset(applied),
        )
        with self._lock:
            self._finer = [*self._finer[1 - MOST_KEPT :], _Finer(groups, table)]
        return _Finer(groups, table)
