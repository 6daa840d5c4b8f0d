"""A cube's rows at one moment, and the questions that they answer."""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.cubes import inference
from workbench.engine.cubes.fields import (
    Field,
    Levels,
    Member,
    columns_of,
    find,
    label_of,
    make_fields,
    period_of,
)
from workbench.engine.cubes.finer import FinerResults
from workbench.engine.cubes.hierarchy import Hierarchy
from workbench.engine.cubes.measures import Measure, Measures, named_measures, parse_measure
from workbench.engine.cubes.queries import Key, Question, Table, Writer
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
        # In a cube that follows a view, these may still be named after their last row has gone.
        self.named_before: set[tuple[str, Member]] = set()
        self._members: dict[str, dict[Member, None]] = {}
        self._by_label: dict[str, dict[str, Member]] = {}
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
        return Cell(self._chosen(filters or {}), self._chosen(exclude or {}))

    def _chosen(self, given: object) -> dict[str, tuple[Member, ...]]:
        if not isinstance(given, Mapping):
            hint = 'Write it like `{"region": ["north"]}`.'
            raise CubeError(f"{given!r:.40} does not say which field it is a member of.", hint=hint)
        chosen = {}
        for name, listed in given.items():
            field = self.field(name)
            members = list(dict.fromkeys(self.member(field, one) for one in as_members(listed)))
            # An element beneath another that is chosen must not count twice.
            chosen[name] = tuple(field.hierarchy.outermost(members) if field.hierarchy else members)
        return chosen

    def field(self, name: str) -> Field:
        levels = [field.name for field in self.fields.values() if field.dimension == name]
        if levels and name not in self.fields:
            message = f"`{name}` is a dimension, and this needs one of its fields."
            raise CubeError(message, hint=f"They are: {', '.join(levels)}.")
        return find(name, self.fields, "field")

    def member(self, field: Field, given: Any) -> Member:
        """A member from itself, from its label, or for a period from a date in it."""
        known = self.members(field.name) if field.hierarchy is None else field.hierarchy
        if field.period and isinstance(given, datetime.date):
            given = period_of(field.period, given)
        if isinstance(given, Hashable) and (
            given in known or (field.name, given) in self.named_before
        ):
            self.named_before.add((field.name, given))
            return given
        if field.name not in self._by_label:
            choices = known.members if isinstance(known, Hierarchy) else known
            self._by_label[field.name] = {label_of(member): member for member in choices}
        by_label = self._by_label[field.name]
        if str(given) not in by_label:
            hint = suggest(str(given), by_label, "members")
            raise CubeError(f"`{field.name}` has no member {given!r}.", hint=hint)
        return by_label[str(given)]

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

    def group(self, keys: Sequence[str], measure: Measure, cell: Cell) -> pa.Table:
        """A measure by keys that are any AQL over a row `r`, and need not be fields."""
        # No field has a name that starts with a null character.
        fields = [Field(f"\0{at}", "", "", aql) for at, aql in enumerate(keys)]
        table = Table({**self.table.fields, **{field.name: field.aql for field in fields}})
        question = Question([*map(Key, fields)], [tuple(range(len(keys)))], [measure], cell)
        writer = self.writer()
        names = ", ".join(f"k{at}" for at in range(len(keys)))
        query = "\n".join([*writer.collect(question, table), f"RETURN {{ {names}, m0 }}"])
        return self._scan(query, writer).to_arrow()

    def _scan(self, query: str, writer: Writer) -> Result:
        self.scans += 1
        return self._run(query, self._facts, writer.binds)
