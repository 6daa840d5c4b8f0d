"""A cube's rows at one moment, and the questions that they answer."""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from workbench.engine.cubes import inference
from workbench.engine.cubes.facts import open_facts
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
from workbench.engine.cubes.measures import (
    COUNT_ROWS,
    Measure,
    Measures,
    named_measures,
    parse_measure,
)
from workbench.engine.cubes.queries import Key, Question, Table, Writer
from workbench.engine.cubes.selection import Cell, as_members
from workbench.engine.errors import CubeError, LimitError, QueryError, suggest
from workbench.engine.tables.result import Result
from workbench.engine.workspace import Workspace

# With fewer rows, reading them all is quick enough.
FEWEST_ROWS_PREPARED = 200_000
FEW_MEMBERS = 200
# On a cluster, a field with more members than this in the sample is counted before it is listed.
MANY_MEMBERS = 5_000


def _listing(member: str) -> str:
    return f"FOR r IN source COLLECT member = {member} RETURN member"


def _names(question: Question) -> str:
    keys = (f"k{at}" for at in range(len(question.keys)))
    return ", ".join([*keys, *(f"m{at}" for at in range(len(question.measures)))])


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
        self.facts = facts = open_facts(source, workspace)
        columns = dict.fromkeys(facts.schema.names)
        for column in columns_of(dimensions or {}):
            find(column, columns, "column")
        if measures is None:
            measures = inference.infer_measures(facts.schema, set(columns_of(dimensions or {})))
        self.texts = named_measures(measures, columns)
        self.measures = {
            name: parse_measure(name, text, columns) for name, text in self.texts.items()
        }
        if dimensions is None:
            self._sample, self.size = facts.sample(inference.possible_dimensions(facts.schema))
            dimensions = inference.infer_dimensions(self._sample, set(self.measures))
        else:
            self._sample, self.size = facts.sample(list(dict.fromkeys(columns_of(dimensions))))
        self.fields = make_fields(dimensions, facts.schema)
        self.table = Table({name: field.aql for name, field in self.fields.items()})
        facts.narrow(self.fields.values())
        self.scans = 0
        # In a cube that follows a view, these may still be named after their last row has gone.
        self.named_before: set[tuple[str, Member]] = set()
        self._members: dict[str, dict[Member, None]] = {}
        self._counts: dict[str, int] = {}
        self._by_label: dict[str, dict[str, Member]] = {}
        self._finer = FinerResults(
            self.table, self.size, facts.most_kept, self._scan, self.most_groups
        )
        for name, measure in self.measures.items():
            self._check(name, measure)
        if self.size >= FEWEST_ROWS_PREPARED:
            self._finer.prepare(self._small_fields(), self.measures.values(), self.writer())
        for field in self.fields.values():
            self._check_elements(field)

    def _small_fields(self) -> list[str]:
        """The fields that are likely to go on an axis, smallest first."""
        names = [
            name
            for name, field in self.fields.items()
            if field.period == "month"
            or (
                not field.period
                and inference.has_few_values(self._sample[field.column], FEW_MEMBERS)
            )
        ]
        return sorted(names, key=self.member_count)

    def _check(self, name: str, measure: Measure) -> None:
        if name in self.fields:
            raise CubeError(f"`{name}` is both a field and a measure.", hint="Rename the measure.")
        query = f"FOR r IN source LIMIT 0 COLLECT AGGREGATE it = {measure.aql()}\nRETURN it"
        try:
            self._workspace.explain(query, {"source": self.facts.schema.empty_table()})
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
            member, most = find(name, self.fields, "field").aql, self.facts.most_kept
            if self.facts.on_cluster and self.member_count(name) > most:
                raise LimitError(
                    f"`{name}` has over {most:,} members, too many to fetch from the cluster.",
                    hint="Query the table with AQL instead.",
                )
            if finer := self._finer.with_all_members(name):
                found = self._run(_listing(finer.table.fields[name]), finer.groups)
            else:
                found = self.facts.group(_listing(member))
            self._members[name] = dict.fromkeys(found.to_list())
        return self._members[name]

    def member_count(self, name: str) -> int:
        """On a cluster, a sample tells of a small field that has not been listed yet."""
        if name in self._members or not self.facts.on_cluster:
            return len(self.members(name))
        if name not in self._counts:
            member, count = self.fields[name].aql, self._sampled_members(name)
            if count > MANY_MEMBERS:
                query = f"FOR r IN source COLLECT AGGREGATE n = COUNT_DISTINCT({member}) RETURN n"
                (count,) = self.facts.group(query).to_list()
            self._counts[name] = count
        return self._counts[name]

    def _sampled_members(self, name: str) -> int:
        return len(self._run(_listing(self.fields[name].aql), Result(self._sample)))

    def has_members(self, name: str, most: int) -> bool:
        """Whether a field has several members, and at most so many."""
        most = min(most, self.facts.most_kept)
        if self.facts.on_cluster and self._sampled_members(name) > most:
            return False
        return self.member_count(name) <= most and 1 < len(self.members(name)) <= most

    def most_groups(self, names: Iterable[str]) -> int:
        """The levels of one dimension are taken to nest."""
        sizes: dict[str, int] = {}
        for name in names:
            dimension = self.fields[name].dimension
            sizes[dimension] = max(sizes.get(dimension, 1), self.member_count(name))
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

    def rows_in(self, cell: Cell, limit: int | None = None) -> Result:
        writer = self.writer()
        lines = writer.rows(writer.conditions(cell), self.table)
        lines += [] if limit is None else [f"LIMIT {limit:d}"]
        return self.facts.select("\n".join([*lines, "RETURN r"]), writer.binds)

    def count_in(self, cell: Cell) -> int:
        """How many rows `rows_in` has. Filters on hierarchies give no row twice."""
        counts = self.answer(Question([], [()], [COUNT_ROWS], cell)).columns[-1]
        return counts[0].as_py() or 0

    def answer(self, question: Question, limit: int | None = None) -> pa.Table:
        """The columns are the grouping id, the keys, and the measures.

        The caller has no use for more than `limit` groups, so a cluster need not send them.
        """
        writer = self.writer()
        finer = self._finer.find(question, writer)
        lines = writer.collect(question, self.table if finer is None else finer.table)
        if limit is not None and finer is None and self.facts.on_cluster:
            lines.append(f"LIMIT {limit:d}")
        query = "\n".join([*lines, f"RETURN {{ GROUPING_ID(), {_names(question)} }}"])
        if finer is None:
            return self._scan(query, writer).to_arrow()
        return self._run(query, finer.groups, writer.binds).to_arrow()

    def group(self, keys: Sequence[str], measures: Sequence[Measure], cell: Cell) -> pa.Table:
        """Measures by keys that are any AQL over a row `r`, and need not be fields."""
        # No field has a name that starts with a null character.
        fields = [Field(f"\0{at}", "", "", aql) for at, aql in enumerate(keys)]
        table = Table({**self.table.fields, **{field.name: field.aql for field in fields}})
        question = Question([*map(Key, fields)], [tuple(range(len(keys)))], measures, cell)
        writer = self.writer()
        query = "\n".join([*writer.collect(question, table), f"RETURN {{ {_names(question)} }}"])
        return self._scan(query, writer).to_arrow()

    def _scan(self, query: str, writer: Writer) -> Result:
        self.scans += 1
        return self.facts.group(query, writer.binds)
