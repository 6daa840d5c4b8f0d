"""A cube's rows at one moment, and the questions that they answer."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.cubes import inference
from workbench.engine.cubes.fields import Field, Levels, Member, columns_of, find, make_fields
from workbench.engine.cubes.finer import FinerResults
from workbench.engine.cubes.measures import Measure, Measures, named_measures, parse_measure
from workbench.engine.cubes.queries import Question, Table, Writer
from workbench.engine.cubes.selection import Cell, as_members
from workbench.engine.errors import CubeError, QueryError, suggest
from workbench.engine.tables import types
from workbench.engine.tables.result import Result
from workbench.engine.workspace import Workspace

# With fewer rows, reading them all is quick enough.
FEWEST_ROWS_PREPARED = 200_000
FEW_MEMBERS = 200


def _narrowed(table: pa.Table, fields: Iterable[Field]) -> pa.Table:
    """The table with its integer dimensions in as few bytes as they need, to be read faster."""
    for name in {field.column for field in fields if table[field.column].type == types.INTEGER}:
        low, high = (end or 0 for end in pc.min_max(table[name]).as_py().values())
        narrow = np.min_scalar_type(-1 - max(-low, high))
        if narrow.itemsize < 8 and narrow.kind == "i":
            column = table[name].cast(pa.from_numpy_dtype(narrow), safe=False)
            table = table.set_column(table.schema.get_field_index(name), name, column)
    return table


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
        self._facts = Result(_narrowed(table, self.fields.values()))
        self.scans = 0
        self._members: dict[str, dict[Member, None]] = {}
        self._finer = FinerResults(self.table, len(self.rows), self._scan, self.most_groups)
        for name, measure in self.measures.items():
            self._check(name, measure)
        for field in self.fields.values():
            self._check_elements(field)
        if len(self.rows) >= FEWEST_ROWS_PREPARED:
            self._finer.prepare(self._small_fields(table), self.measures.values(), self.writer())

    def _small_fields(self, table: pa.Table) -> list[str]:
        """The fields that are likely to go on an axis, smallest first."""
        names = [
            name
            for name, field in self.fields.items()
            if field.period == "month"
            or (not field.period and inference.has_few_values(table[field.column], FEW_MEMBERS))
        ]
        return sorted(names, key=lambda name: len(self.members(name)))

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
            member = find(name, self.fields, "field").aql
            query = f"FOR r IN source COLLECT member = {member} RETURN member"
            self._members[name] = dict.fromkeys(self._run(query, self._facts).to_list())
        return self._members[name]

    def most_groups(self, names: Iterable[str]) -> int:
        """The levels of one dimension are taken to nest."""
        sizes: dict[str, int] = {}
        for name in names:
            dimension = self.fields[name].dimension
            sizes[dimension] = max(sizes.get(dimension, 1), len(self.members(name)))
        return math.prod(sizes.values())

    def cell(self, filters: Mapping[str, Any] | None, exclude: Mapping[str, Any] | None) -> Cell:
        def checked(given: object, option: str) -> dict[str, tuple[Member, ...]]:
            if not isinstance(given, Mapping):
                hint = f'Write `{option}={{"region": ["north"]}}`.'
                raise CubeError(f"`{option}` needs members for each field.", hint=hint)
            return {name: self._known(name, members) for name, members in given.items()}

        return Cell(checked(filters or {}, "filters"), checked(exclude or {}, "exclude"))

    def _known(self, name: str, given: object) -> tuple[Member, ...]:
        field = find(name, self.fields, "field")
        hierarchy, members = field.hierarchy, as_members(given)
        known = self.members(name) if hierarchy is None else hierarchy
        if field.period:  # a year may be given as a number, and a day as a date
            members = tuple(None if member is None else str(member) for member in members)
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
        finer = self._finer.find(question, writer)
        names = [f"k{at}" for at in range(len(question.keys))]
        names += [f"m{at}" for at in range(len(question.measures))]
        lines = writer.collect(question, self.table if finer is None else finer.table)
        query = "\n".join([*lines, f"RETURN {{ GROUPING_ID(), {', '.join(names)} }}"])
        if finer is None:
            return self._scan(query, writer).to_arrow()
        return self._run(query, finer.groups, writer.binds).to_arrow()

    def _scan(self, query: str, writer: Writer) -> Result:
        self.scans += 1
        return self._run(query, self._facts, writer.binds)
