"""Binding a query again in another process, from the answers that the client's binding got."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from workbench.engine import databases
from workbench.engine.aql import clauses
from workbench.engine.aql.binder import bind_query
from workbench.engine.aql.catalog import Catalog, Outline, Reference
from workbench.engine.aql.parser import parse
from workbench.engine.aql.plan import Output
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.expressions import syntax, tree
from workbench.engine.expressions.tree import Expr
from workbench.engine.remote import constants
from workbench.engine.remote.plans import Numbered
from workbench.engine.remote.task import Binding, malformed
from workbench.engine.tables import types
from workbench.engine.tables.pushdown import DeferredScan
from workbench.engine.tables.source import Scan, Source


def record(text: str, catalog: Catalog, found: Sequence[Expr], numbered: Numbered) -> Binding:
    """`found` has the values of the subqueries that have run."""
    nodes = list(parse(text).walk())
    names = {node.name for node in nodes if isinstance(node, syntax.Name)}
    for node in nodes:
        if isinstance(node, clauses.For) and isinstance(node.source, syntax.Literal):
            start, end = node.source.span  # it may be a database's URL
            text = text[:start] + databases.starred(text[start:end]) + text[end:]
    bound = catalog.constants
    models = {name: each.model for name, each in bound.items() if isinstance(each, tree.BoundModel)}
    return Binding(
        text,
        tuple(catalog.outlines),
        tuple(filter(catalog.has_table, names)),
        tuple(name for kind, name in catalog.versions if kind == "bind"),
        {name: constants.encode(value) for name, value in bound.items() if name not in models},
        tuple(map(constants.encode, found)),
        models,
        numbered.fingerprint,
    )


def can_be_replayed(text: str) -> bool:
    """A traversal reads its tables as it is bound."""
    return not any(isinstance(node, clauses.Traversal) for node in parse(text).walk())


def replay(binding: Binding, memo: ColumnMemo) -> Numbered:
    """The first plan whose value the binding does not have. No table or file is opened."""
    if not can_be_replayed(binding.text):
        raise malformed()
    try:
        output = bind_query(parse(binding.text), _Recorded(binding), _Answers(binding, memo))
    except _Reached as reached:
        output = reached.output
    numbered = Numbered(output)
    if numbered.fingerprint != binding.fingerprint:
        raise malformed()
    return numbered


class _Reached(Exception):
    def __init__(self, output: Output) -> None:
        self.output = output


class _Answers:
    def __init__(self, binding: Binding, memo: ColumnMemo) -> None:
        self._waiting = iter(binding.constants)
        self.memo = memo

    def constant(self, output: Output, *, needed_to_plan: bool) -> Expr:
        if (value := next(self._waiting, None)) is None:
            raise _Reached(output)
        return constants.decode(value)


class _Outlined(Source):
    def __init__(self, outline: Outline) -> None:
        self._outline = outline

    @property
    def names(self) -> Sequence[str]:
        return self._outline.names

    def scan(self, columns: Sequence[str]) -> Scan:
        scan: Scan = DeferredScan(self._outline.schema, _never_read)
        scan.is_partitioned = self._outline.is_partitioned
        scan.row_count = 0 if self._outline.is_empty else None
        return scan


def _never_read(_: object) -> NoReturn:
    raise malformed()


class _Recorded(Catalog):
    def __init__(self, binding: Binding) -> None:
        super().__init__({}, {})
        self._binding = binding
        self._waiting = iter(binding.outlines)
        self.constants = _bound_values(binding)

    def source(self, reference: Reference) -> Source:
        if (outline := next(self._waiting, None)) is None:
            raise malformed()
        return _Outlined(outline)

    def has_table(self, name: str) -> bool:
        return name in self._binding.tables

    def bound(self, name: str) -> Any:
        """Loops ask this only to tell a table from an array, and any text stands for a table."""
        return "" if name in self._binding.table_binds else None


def _bound_values(binding: Binding) -> dict[str, Expr]:
    models: Mapping[str, Expr] = {
        name: tree.BoundModel(types.NULL, model=model) for name, model in binding.models.items()
    }
    return {**models, **{name: constants.decode(value) for name, value in binding.binds.items()}}
