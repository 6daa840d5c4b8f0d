"""All that a remote query can name: the published tables, and the values that came with it."""

from workbench.engine.aql.catalog import Catalog, Reference
from workbench.engine.errors import QueryError, RemoteError, suggest
from workbench.engine.tables.source import Source
from workbench.engine.views.view import View


class ClosedCatalog(Catalog):
    """Text is never opened as a path or a URL, so the answer is the same whether it exists."""

    def snapshot(self) -> Catalog:
        return ClosedCatalog(dict(self.tables), dict(self.binds))

    def open(self, reference: Reference) -> Source:
        kind, name = reference
        if kind == "file" or (kind == "bind" and isinstance(self.bound(name), str)):
            raise QueryError(
                "A remote query cannot read files or databases, only the published tables.",
                hint="Write a table's name without quotes, or bind it to `@@name`.",
            )
        if kind == "table" and name not in self.tables:
            hint = suggest(name, self.table_names(), "tables")
            raise QueryError(f"There is no table named `{reference.shown}`.", hint=hint)
        return readable(super().open(reference))


def readable(source: Source) -> Source:
    """A view's errors quote its query, which may name tables that are not published."""
    if not isinstance(source, View):
        return source
    try:
        return source.result()
    except QueryError as error:
        raise RemoteError(f"The view `{source.name}` failed.") from error
