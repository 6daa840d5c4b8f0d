"""A view's query as three parts: work on each row, one aggregate, and work on its groups."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn, Protocol

import pyarrow as pa

from workbench.engine.aql import clauses, plan
from workbench.engine.aql.binder import bind_query
from workbench.engine.aql.catalog import Catalog, Reference
from workbench.engine.aql.execution import Execution
from workbench.engine.aql.parser import parse
from workbench.engine.aql.plan import Output
from workbench.engine.errors import QueryError
from workbench.engine.expressions import syntax
from workbench.engine.expressions.functions.registry import NEVER_THE_SAME
from workbench.engine.tables.database import Session
from workbench.engine.tables.source import Scan, Source, normalise_field

_ROW_BY_ROW = (plan.Filter, plan.Extend, plan.Unnest, plan.Lookup)
_LATER = "Keep the groups in the view, and do the rest in a query on it."


class Shape(NamedTuple):
    """`rows` is the step that reads the table. `output` is the whole query."""

    rows: plan.Scan
    aggregate: plan.Aggregate
    output: Output

    @property
    def columns(self) -> list[str]:
        return self.rows.scan.schema.names


class Query(Protocol):
    """`table` names what it reads, and `mentioned` has all that may be columns of that."""

    table: syntax.Name
    mentioned: set[str]

    def bind(self, schema: pa.Schema, execution: Execution) -> Shape: ...


class Unread(Scan):
    """Stands for the table, whose rows reach a view only as changes."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = pa.schema(map(normalise_field, schema))
        self.row_count = None

    def select(self, session: Session, columns: Sequence[str], *, numbered: bool) -> NoReturn:
        self.read()

    def read(self) -> NoReturn:
        raise QueryError("A view reads its table only once, for its COLLECT.", hint=_LATER)


class _UnreadTable(Source):
    def __init__(self, schema: pa.Schema) -> None:
        self._schema = schema

    @property
    def names(self) -> Sequence[str]:
        return self._schema.names

    def scan(self, columns: Sequence[str]) -> Scan:
        return Unread(pa.schema(map(self._schema.field, columns)))


class _OneTable(Catalog):
    def __init__(self, name: str, schema: pa.Schema, binds: Catalog) -> None:
        super().__init__({name: _UnreadTable(schema)}, binds.binds)
        self.constant = binds.constant  # type: ignore[method-assign]

    def open(self, reference: Reference) -> Source:
        if reference.kind != "table" or reference.name not in self.tables:
            message = f"A view reads one table, and would miss changes to `{reference.name}`."
            raise QueryError(message, hint="Group by the key, and join in a query on the view.")
        return self.tables[reference.name]


class CollectQuery:
    def __init__(self, text: str, catalog: Catalog) -> None:
        self._query = parse(text)
        sources = (node.source for node in self._query.walk() if isinstance(node, clauses.For))
        named = [source for source in sources if isinstance(source, syntax.Name)]
        if not named:
            hint = "Start it with `FOR row IN name`, and give that table in `tables=`."
            raise QueryError("The view does not name the table that it reads.", hint=hint)
        self.table = min(named, key=lambda name: name.span)
        self.mentioned: set[str] = set()
        # Bound values are read now, as their variables may change later.
        self._binds = Catalog({}, {})
        for node in self._query.walk():
            match node:
                case syntax.Call() if node.function in NEVER_THE_SAME:
                    message = f"{node.function} would give a view another value each time."
                    raise QueryError(message, node.span, hint=_LATER)
                case syntax.Bind():
                    self._binds.binds = {**self._binds.binds, node.name: catalog.bound(node.name)}
                case syntax.Attribute():
                    self.mentioned.add(node.name)
                case clauses.Assignment(value=None):
                    self.mentioned.add(node.name.name)

    def bind(self, schema: pa.Schema, execution: Execution) -> Shape:
        output = bind_query(self._query, _OneTable(self.table.name, schema, self._binds), execution)
        for step in output.plan.walk():
            if isinstance(step, plan.Aggregate) and any(map(_is_the_table, step.walk())):
                rows, *others = step.input.walk()
                if not _is_the_table(rows) or any(type(it) not in _ROW_BY_ROW for it in others):
                    message = "Before its COLLECT, a view can only filter, compute and unnest."
                    raise QueryError(message, hint=_LATER)
                assert isinstance(rows, plan.Scan)
                return Shape(rows, step, output)
        hint = "For rows rather than aggregates, query the table itself."
        raise QueryError("A view needs a COLLECT over its table.", hint=hint)


def _is_the_table(step: plan.Plan) -> bool:
    return isinstance(step, plan.Scan) and isinstance(step.scan, Unread)
