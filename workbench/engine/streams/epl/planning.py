"""From a rule's text to its outline, and from that to the plan with the result's columns."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from workbench.engine.aql.catalog import Catalog
from workbench.engine.errors import LimitError, QueryError, Span, WorkbenchError
from workbench.engine.expressions import syntax, tree
from workbench.engine.expressions.binder import pointing_at
from workbench.engine.expressions.tree import Expr
from workbench.engine.streams.epl import clauses, keywords
from workbench.engine.streams.epl.binder import Place, RuleBinder
from workbench.engine.streams.epl.fields import Layout, path_of
from workbench.engine.streams.epl.outline import Outline, outline_rule
from workbench.engine.streams.epl.parser import parse
from workbench.engine.streams.epl.plan import EVERY_STEP, Path, Plan
from workbench.engine.streams.epl.sql_logic import SqlBinder
from workbench.engine.tables import types

type Named = tuple[str, Expr, Span]


def outline_rules(text: str, bind: Mapping[str, Any] | None) -> list[Outline]:
    """Each rule of a text, with every mistake refused that shows without the events."""
    if not isinstance(text, str):
        raise WorkbenchError(f"A rule must be text, not a {type(text).__name__}.")
    if not isinstance(bind, Mapping | None):
        message = f"`bind` must be a dict of names, not a {type(bind).__name__}."
        raise WorkbenchError(message, hint='Write `bind={"name": value}`.')
    with located_in(text):
        rules = parse(text)
        catalog = Catalog({}, bind or {})
        for node in (node for rule in rules for node in rule.walk()):
            if isinstance(node, syntax.Bind):  # read now, as the variable may change later
                with pointing_at(node.span):
                    catalog.constant(node.name)
        catalog.binds = {}
        return [outline_rule(text, rule, SqlBinder(catalog)) for rule in rules]


def check_outline(outline: Outline, time: str, type: str) -> Plan:
    """Refuse the mistakes that show before the first event."""
    return plan_rule(outline, Layout(pa.schema({time: types.TIMESTAMP}), time, type, False))


def plan_rule(outline: Outline, layout: Layout) -> Plan:
    rule = outline.syntax
    with located_in(outline.text):
        binder = RuleBinder(outline, layout)
        where = tree.TRUE if rule.where is None else binder.condition(rule.where)
        keys = {_path(key): binder.bind(key) for key in rule.keys}
        steps = () if outline.pattern is None else outline.pattern.steps
        conditions = tuple(map(binder.step_condition, range(len(steps))))
        with binder.standing_in(Place("output")):
            binder.aliases = columns = _Columns(outline, layout, binder, keys).all()
            having = tree.TRUE if rule.having is None else binder.condition(rule.having)
    return Plan(
        outline,
        binder.time,
        binder.fields.paths,
        binder.readings,
        where,
        tuple(keys.values()),
        conditions,
        having,
        columns,
        {path: error.locate(outline.text) for path, error in binder.fields.unseen.items()},
        reads_everything=outline.window is None and any(map(_is_everything, _items(rule))),
    )


@contextlib.contextmanager
def located_in(text: str) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        error.hint = error.hint.replace("Name its parts with LET.", "Let one rule feed another.")
        # A field that no event has filled yet is null, and is not the operand at fault.
        error.message = re.sub(r"(?<=cannot take )null and | and null(?=\.$)", "", error.message)
        raise error.locate(text) from error.__cause__
    except RecursionError:
        raise LimitError("The rule nests too deeply.") from None


def _path(node: syntax.Node) -> Path:
    return path_of(node) or ()


def _items(rule: clauses.Rule) -> tuple[clauses.Item, ...]:
    return rule.items or (clauses.Item(rule.span, clauses.Everything(rule.span), None),)


def _is_everything(item: clauses.Item) -> bool:
    return isinstance(item.value, clauses.Everything)


class _Columns:
    """The result's columns: those that place a row in time, the keys, and the SELECT items."""

    def __init__(
        self, outline: Outline, layout: Layout, binder: RuleBinder, keys: dict[Path, Expr]
    ) -> None:
        self._outline, self._layout, self._binder, self._keys = outline, layout, binder, keys

    def all(self) -> dict[str, Expr]:
        binder, outline = self._binder, self._outline
        columns: dict[str, Expr] = {name: binder.bound(name) for name in outline.bounds}
        columns = columns or {self._layout.time: binder.latest(EVERY_STEP, binder.time)}
        for path, key in self._keys.items():
            columns["_".join(path)] = binder.latest(EVERY_STEP, key)
        leading = dict(columns)
        for position, item in enumerate(_items(outline.syntax), 1):
            for name, value, span in self._of_item(position, item):
                if leading.get(name) == value:
                    continue
                if name in columns:
                    message = f"Two columns are named `{name}`."
                    raise QueryError(message, span, hint="Rename one with AS.")
                columns[name] = value
        return columns

    def _of_item(self, position: int, item: clauses.Item) -> Iterator[Named]:
        if _is_everything(item):
            yield from self._everything(item.span)
            return
        name = item.alias.name if item.alias else _name_of(item.value) or f"col{position}"
        yield name, self._binder.bind(item.value), item.span

    def _everything(self, span: Span) -> Iterator[Named]:
        binder, pattern = self._binder, self._outline.pattern
        if self._outline.window is not None:
            yield "count", binder.count_events(EVERY_STEP), span
            return
        names = [name for name in self._layout.schema.names if (name,) not in self._keys]
        fields = {name: binder.fields.column((name,), span) for name in names}
        if pattern is None:
            yield from ((name, binder.latest(EVERY_STEP, fields[name]), span) for name in names)
            return
        for at, step in enumerate(pattern.steps):
            if step.negated:
                continue
            if step.syntax.quantifier is not None:
                yield f"{step.name}_count", binder.count_events(at), span
            for name in names:
                yield f"{step.name}_{name}", binder.latest(at, fields[name]), span


def _name_of(node: syntax.Node) -> str:
    if not (isinstance(node, syntax.Call) and node.function in keywords.AGGREGATES):
        return "_".join(_path(node))
    if len(node.arguments) != 1:
        return ""
    if isinstance(node.arguments[0], clauses.Everything):
        return "count"
    path = _path(node.arguments[0])
    return "_".join([node.function.lower(), *path]) if path else ""
