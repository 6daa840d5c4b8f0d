"""What the names in a query refer to outside it: tables, files and bound values."""

import os
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from workbench.engine.databases import masked
from workbench.engine.errors import QueryError, TableError, suggest
from workbench.engine.expressions import literals
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables.source import Source
from workbench.engine.tables.sources import as_source, is_table


class Reference(NamedTuple):
    """How a query names a table: `kind` is "table", "file" or "bind"."""

    kind: str
    name: str

    @property
    def shown(self) -> str:
        """The name without passwords, as it may be a database's URL."""
        return masked(self.name)


class Outline(NamedTuple):
    """All that binding learns of a table that a loop reads. `schema` has the columns it reads."""

    names: tuple[str, ...]
    schema: pa.Schema
    is_empty: bool
    is_partitioned: bool


class Catalog:
    """`versions` has the version of each table at the moment that the query first asked for it.

    `outlines` has an entry for each loop over a table. `spread` may put a partitioned source in
    the place of one that was opened.
    """

    def __init__(self, tables: Mapping[str, Any], binds: Mapping[str, Any]) -> None:
        self.tables = tables
        self.binds = binds
        self.versions: dict[Reference, Hashable | None] = {}
        self.outlines: list[Outline] = []
        self.constants: dict[str, Expr] = {}
        self.spread: Callable[[Source], Source | None] = lambda _: None
        self._sources: dict[Reference, Source] = {}

    def snapshot(self) -> Catalog:
        """The names as they are now, whatever is assigned to them later."""
        return Catalog(dict(self.tables), dict(self.binds))

    def source(self, reference: Reference) -> Source:
        if reference not in self._sources:
            source = self.open(reference)
            self.versions[reference] = source.version
            self._sources[reference] = self.spread(source) or source
        return self._sources[reference]

    def open(self, reference: Reference) -> Source:
        kind, name = reference
        if kind == "file":
            return as_source(name)
        value = self.bound(name) if kind == "bind" else self._table(name)
        try:
            return as_source(value)
        except TableError as error:
            if type(error) is not TableError:
                raise
            hint = error.hint or f"To loop over a list of values, write `@{name}`."
            raise QueryError(f"`{name}` is not a table. {error.message}", hint=hint) from None

    def _table(self, name: str) -> Any:
        if name not in self.tables:
            hint = suggest(name, self.table_names(), "tables")
            hint = hint or "Pass it in `tables=`, or give a file's path in quotes."
            raise QueryError(f"There is no table named `{masked(name)}`.", hint=hint)
        return self.tables[name]

    def table_names(self) -> list[str]:
        return sorted(name for name in list(self.tables) if self.has_table(name))

    def has_table(self, name: str) -> bool:
        """Text is a table's path, unless it is also a value to bind, as in a notebook."""
        value = self.tables.get(name)
        if isinstance(value, str):
            return name not in self.binds
        return is_table(value) or isinstance(value, os.PathLike)

    def bound(self, name: str) -> Any:
        for key in (name, name.removeprefix("@")):
            if key in self.binds:
                return self.binds[key]
        hint = suggest(name, (key for key in self.binds if isinstance(key, str)))
        hint = hint or "Define a variable of that name in the notebook, or pass it in `bind=`."
        raise QueryError(f"There is no value for `@{name}`.", hint=hint)

    def constant(self, name: str) -> Expr:
        if name not in self.constants:
            self.constants[name] = literals.from_python(self.bound(name), f"@{name}")
        return self.constants[name]
