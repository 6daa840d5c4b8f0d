"""SQL's operators, with its three-valued logic, on the shared expression tree.

A condition becomes one of two plain tests: whether it is true, or whether it is false.
"""

import dataclasses
from collections.abc import Sequence

from workbench.engine.aql.catalog import Catalog
from workbench.engine.errors import QueryError
from workbench.engine.expressions import comparisons, literals, logic, syntax, tree
from workbench.engine.expressions.binder import ExpressionBinder, pointing_at
from workbench.engine.expressions.conversions import a_kind
from workbench.engine.expressions.functions import SCALARS, domain, kinds
from workbench.engine.expressions.functions.registry import NEVER_THE_SAME
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Constant, Expr, apply
from workbench.engine.streams.epl import clauses, keywords
from workbench.engine.streams.running.columns import constant_value
from workbench.engine.tables import types

_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def function_names() -> list[str]:
    scalars = (name for name in SCALARS if name not in NEVER_THE_SAME)
    return sorted({*keywords.AGGREGATES, "PREV", "COALESCE", *scalars, *domain.DECLARED})


class SqlBinder(ExpressionBinder):
    """Binds expressions without fields. A rule's binder adds them."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__()
        self.catalog = catalog

    def evaluate(self, expr: Expr) -> Expr:
        return constant_value(expr)

    def function_names(self) -> Sequence[str]:
        return function_names()

    def resolve(self, node: Node) -> Expr:
        match node:
            case syntax.Bind():
                return self.catalog.constant(node.name)
            case clauses.Duration():
                return Constant(types.DURATION, value=node.microseconds)
            case clauses.Everything():
                raise QueryError("Only COUNT and PREDICT take `*`.")
        raise QueryError("This must be a literal or a bound value.", hint="Text goes in 'quotes'.")

    def _bind(self, node: Node) -> Expr:
        if not _is_test(node):
            return super()._bind(node)
        unless_true = logic.choose(self._test(node, False), tree.FALSE, tree.NULL)
        return logic.choose(self._test(node, True), tree.TRUE, unless_true)

    def call(self, node: syntax.Call) -> Expr:
        if node.function in NEVER_THE_SAME:
            message = f"{node.function} would make a replay differ from the live run."
            raise QueryError(message, hint="Use the event's own time, or a bound value.")
        if node.function == "COALESCE" and node.arguments:
            return logic.coalesce(list(map(self.bind, node.arguments)), "The value of COALESCE")
        return super().call(node)

    def condition(self, node: Node) -> Expr:
        return self._test(node, True)

    def _test(self, node: Node, truth: bool) -> Expr:
        """Whether the condition is `truth`. Where it is NULL, both tests fail."""
        with pointing_at(node.span):
            match node:
                case syntax.Logical():
                    tests = [self._test(operand, truth) for operand in node.operands]
                    return (logic.all_of if (node.operator == "AND") == truth else logic.any_of)(
                        tests
                    )
                case syntax.Unary(operator="NOT"):
                    return self._test(node.operand, not truth)
                case syntax.Unary(operator="IS NULL"):
                    missing = logic.is_null(self.bind(node.operand))
                    return missing if truth else logic.negate(missing)
                case syntax.Binary(operator="LIKE"):
                    text, pattern = (kinds.as_text(self.bind(x)) for x in (node.left, node.right))
                    return _is(apply("{0} LIKE {1}", types.BOOL, text, pattern, op="like"), truth)
                case syntax.Binary() if node.operator in _OPPOSITE:
                    operator = node.operator if truth else _OPPOSITE[node.operator]
                    return compare(operator, self.bind(node.left), self.bind(node.right))
                case clauses.Among():
                    return self._among(node, truth)
            value = self.bind(node)
            if value.type not in (types.BOOL, types.NULL):
                hint = "Compare it with something, as in `x > 0` or `x = 'a' OR x = 'b'`."
                raise QueryError(f"A condition cannot be {a_kind(value.type)}.", hint=hint)
            return _is(value, truth)

    def _among(self, node: clauses.Among, truth: bool) -> Expr:
        value, tests = self.bind(node.value), []
        for item in node.items:
            other = self.bind(item)
            with pointing_at(item.span):
                if isinstance(other, tree.Values):
                    tests.append(_member(value, other, truth))
                else:
                    tests.append(compare("=" if truth else "!=", value, other))
        return logic.any_of(tests) if truth else logic.all_of(tests)


def compare(operator: str, left: Expr, right: Expr) -> Expr:
    """Whether a comparison is true, which it never is with NULL."""
    if tree.is_null_constant(left) or tree.is_null_constant(right):
        return tree.FALSE
    if operator not in ("=", "!="):
        return comparisons.compare(operator, left, right)
    sql, op = ("{0} = {1}", "equal") if operator == "=" else ("{0} <> {1}", "not_equal")
    return logic.is_true(apply(sql, types.BOOL, *comparisons.comparable(left, right), op=op))


def _member(value: Expr, array: tree.Values, truth: bool) -> Expr:
    if tree.is_null_constant(value) or (array.array.null_count and not truth):
        return tree.FALSE
    found = comparisons.member(value, dataclasses.replace(array, array=array.array.drop_null()))
    known = logic.negate(logic.is_null(value))
    return found if truth else logic.all_of([known, logic.negate(found)])


def _is(value: Expr, truth: bool) -> Expr:
    if tree.is_null_constant(value):
        return tree.FALSE
    return logic.is_true(value) if truth else compare("=", value, literals.from_literal(False))


def _is_test(node: Node) -> bool:
    operator = getattr(node, "operator", "")
    return isinstance(node, (syntax.Logical, clauses.Among)) or operator in (
        *_OPPOSITE,
        *("LIKE", "NOT", "IS NULL"),
    )
