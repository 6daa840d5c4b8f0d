"""The AQL behind a cube's numbers."""

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.cubes.fields import Field, Member
from workbench.engine.cubes.measures import Call, Measure
from workbench.engine.cubes.selection import Cell

# A hierarchy's key for all that its filter keeps, and a ranked key for the members not listed.
EVERYTHING = OTHERS = -1


@dataclass(frozen=True)
class Key:
    """With `listed` (a hierarchy's elements, or the top members) the key is a place in it."""

    field: Field
    listed: Sequence[Member] | None = None


@dataclass(frozen=True)
class Question:
    """`sets` has the positions of each grouping set's keys. The first set has them all.

    `likely` names fields that the next question may need.
    """

    keys: Sequence[Key]
    sets: Sequence[tuple[int, ...]]
    measures: Sequence[Measure]
    cell: Cell
    likely: Sequence[str] = ()


class Condition(NamedTuple):
    field: str
    operator: str
    members: frozenset[Member]


@dataclass(frozen=True)
class Table:
    """Rows, or with `partials` finer groups. `fields` has the AQL for each field's member."""

    fields: Mapping[str, str]
    partials: Mapping[Call, str] | None = None
    applied: frozenset[Condition] = frozenset()


def filter_weights(field: Field, cell: Cell) -> dict[Member, float] | None:
    """How much each member counts under the elements that a filter keeps."""
    if field.hierarchy is None or field.name not in cell.filters:
        return None
    total: dict[Member, float] = {}
    for element in cell.filters[field.name]:
        for member, weight in field.hierarchy.weights(element).items():
            total[member] = total.get(member, 0) + weight
    return total


@dataclass
class Writer:
    """Writes AQL over a table named `source`. Lists go to `binds`, or without them inline."""

    fields: Mapping[str, Field]
    members: Callable[[str], Collection[Member]]
    binds: dict[str, Any] | None = field(default_factory=dict)

    def conditions(self, cell: Cell) -> list[Condition]:
        found = []
        for operator, chosen in (("IN", cell.filters), ("NOT IN", cell.exclude)):
            for name, members in chosen.items():
                if (hierarchy := self.fields[name].hierarchy) is not None:
                    members = tuple(below for top in members for below in hierarchy.weights(top))
                    if operator == "IN" and set(self.members(name)) <= set(members):
                        continue
                found.append(Condition(name, operator, frozenset(members)))
        return found

    def weighted(self, question: Question) -> list[Key]:
        """The hierarchies that rows must be joined to: those on an axis, and weighted filters."""
        joined = {key.field.name: key for key in question.keys if key.field.hierarchy}
        for name in question.cell.filters.keys() - joined.keys():
            weights = filter_weights(self.fields[name], question.cell) or {}
            if weights and any(weights.get(member, 1) != 1 for member in self.members(name)):
                joined[name] = Key(self.fields[name], ())
        return sorted(joined.values(), key=lambda key: key.field.name)

    def rows(self, conditions: Sequence[Condition], table: Table) -> list[str]:
        lines = ["FOR r IN source"]
        for name, operator, members in conditions:
            if (name, operator, members) not in table.applied:
                listed = self._value(sorted(members, key=str))
                lines.append(f"  FILTER {table.fields[name]} {operator} {listed}")
        return lines

    def collect(self, question: Question, table: Table) -> list[str]:
        """Clauses that leave the keys in `k0`, `k1`, ... and the measures in `m0`, `m1`, ..."""
        lines = self.rows(self.conditions(question.cell), table)
        links = {}
        for at, key in enumerate(self.weighted(question)):
            link = links[key.field.name] = f"link{at}"
            lines.append(
                f"  FOR {link} IN {self._value(self._links(key, question.cell), records=True)}"
            )
            lines.append(f"    FILTER {link}.member == {table.fields[key.field.name]}")
        weight = " * ".join(f"{link}.weight" for link in links.values())

        def key_aql(key: Key) -> str:
            if key.field.name in links:
                return f"{links[key.field.name]}.element"
            member = table.fields[key.field.name]
            return (
                member
                if key.listed is None
                else f"POSITION({self._value(key.listed)}, {member}, true)"
            )

        def call_aql(call: Call) -> str:
            return (
                call.on_rows(weight)
                if table.partials is None
                else call.on_partials(table.partials, weight)
            )

        definitions = ", ".join(f"k{at} = {key_aql(key)}" for at, key in enumerate(question.keys))
        others = [", ".join(f"k{at}" for at in kept) for kept in question.sets[1:]]
        sets = ", ".join(f"({keys})" for keys in (definitions, *others))
        totals = [
            f"m{at} = {measure.aql(call_aql)}" for at, measure in enumerate(question.measures)
        ]
        return [
            *lines,
            f"  COLLECT GROUPING SETS ({sets})",
            "  AGGREGATE " + ",\n    ".join(totals),
        ]

    def _links(self, key: Key, cell: Cell) -> list[dict[str, Any]]:
        hierarchy, members = key.field.hierarchy, self.members(key.field.name)
        assert hierarchy is not None
        everything = filter_weights(key.field, cell) or dict.fromkeys(members, 1)
        by_element = [
            (EVERYTHING, everything),
            *enumerate(map(hierarchy.weights, key.listed or ())),
        ]
        present = set(members)
        links = [
            {
                "element": element,
                "member": member,
                "weight": int(weight) if weight % 1 == 0 else weight,
            }
            for element, weights in by_element
            for member, weight in weights.items()
            if member in present
        ]
        return links or [{"element": EVERYTHING, "member": None, "weight": 1}]

    def _value(self, value: Sequence[Any], *, records: bool = False) -> str:
        if self.binds is None:
            return literal(list(value))
        name = f"list{len(self.binds)}"
        self.binds[name] = pa.Table.from_pylist(value) if records else list(value)
        return f"@{name}"


def literal(value: Any) -> str:
    """AQL reads JSON as it is, but has no word for infinity."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and math.isinf(value):
        return f"{math.copysign(1e308, value)} * 10"
    return json.dumps(value, ensure_ascii=False)
