"""The fields of a stream's events, as a rule's columns."""

from typing import NamedTuple

import pyarrow as pa

from workbench.engine.errors import QueryError, Span, suggest
from workbench.engine.expressions import syntax
from workbench.engine.expressions.conversions import a_kind
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Column, Variable
from workbench.engine.streams.epl.plan import Path
from workbench.engine.tables import types


class Layout(NamedTuple):
    """What is known of the events. Unless `complete`, later ones may have further fields."""

    schema: pa.Schema
    time: str
    type: str
    complete: bool


def path_of(node: Node) -> Path | None:
    """The names in `a.b.c`, or None for any other expression."""
    if isinstance(node, syntax.Attribute):
        base = path_of(node.base)
        return base and (*base, node.name)
    return (node.name,) if isinstance(node, syntax.Name) else None


class Fields:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._columns: dict[Path, Column] = {}
        self.unseen: dict[Path, QueryError] = {}

    @property
    def paths(self) -> dict[Variable, Path]:
        return {column: path for path, column in self._columns.items()}

    def has(self, name: str) -> bool:
        return name in self._layout.schema.names

    def column(self, path: Path, span: Span, *, hint: str = "") -> Column:
        if path not in self._columns:
            self._columns[path] = Column(self._type_of(path, span, hint), label=".".join(path))
        return self._columns[path]

    def _type_of(self, path: Path, span: Span, hint: str) -> types.Type:
        type = pa.struct(self._layout.schema)
        for depth, name in enumerate(path):
            if type != types.NULL and not types.is_object(type):
                message = (
                    f"`{'.'.join(path[:depth])}` is {a_kind(type)}, and has no field `{name}`."
                )
                raise QueryError(message, span)
            known = [] if type == types.NULL else type.names
            if name not in known:
                self._miss(path[: depth + 1], known, span, hint)
                return types.NULL
            type = type.field(name).type
        return type

    def _miss(self, path: Path, known: list[str], span: Span, hint: str) -> None:
        hint = hint or f"{suggest(path[-1], known, 'fields')} Text goes in 'single quotes'."
        message = f"The events have no field `{'.'.join(path)}`."
        error = QueryError(message, span, hint=hint.lstrip())
        if self._layout.complete:
            raise error
        self.unseen[path] = error
