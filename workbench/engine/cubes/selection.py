"""Which rows count: the members that are kept, and those that are left out."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from workbench.engine.cubes.fields import Member

type Members = Mapping[str, tuple[Member, ...]]


@dataclass(frozen=True)
class Cell:
    """The rows with one of the `filters` members, and none of the `exclude` ones, in each field."""

    filters: Members = field(default_factory=dict)
    exclude: Members = field(default_factory=dict)

    def within(self, filters: Members) -> Cell:
        return Cell({**self.filters, **filters}, self.exclude)

    def unfiltered(self, names: Collection[str]) -> Cell:
        parts = self.filters, self.exclude
        return Cell(*({name: part[name] for name in part if name not in names} for part in parts))

    def without(self, name: str, members: Iterable[Member]) -> Cell:
        return Cell(self.filters, {**self.exclude, name: (*self.exclude.get(name, ()), *members)})


def as_members(given: object) -> tuple[Member, ...]:
    """One member, or several."""
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    plain = (member.item() if isinstance(member, np.generic) else member for member in listed)
    return tuple(dict.fromkeys(None if member != member else member for member in plain))
