"""From an expression's syntax to its typed tree. A language adds names and aggregates."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench.engine.errors import QueryError, Span, suggest
from workbench.engine.expressions import arithmetic, comparisons, literals, logic, syntax, tree
from workbench.engine.expressions.conversions import (
    a_kind,
    filter_array,
    make_array,
    map_array,
)
from workbench.engine.expressions.functions import SCALARS, arrays, objects
from workbench.engine.expressions.functions.registry import (
    Fixed,
    Function,
    WrongArgument,
    as_array,
    as_integer,
    as_number,
)
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Expr
from workbench.engine.tables import types

_OPERATOR_FUNCTIONS = {"..": "RANGE", "LIKE": "LIKE", "=~": "REGEX_TEST"}
_NEGATED_OPERATORS = {"NOT LIKE": "LIKE", "!~": "=~"}
_LARGEST_COUNT = 2**61

_OTHER_SPELLINGS = {
    "COALESCE": "NOT_NULL",
    "IFNULL": "NOT_NULL",
    "MEAN": "AVG",
    "STD": "STDDEV",
    "VAR": "VARIANCE",
    "LEN": "LENGTH",
    "NUNIQUE": "COUNT_DISTINCT",
    "QUANTILE": "PERCENTILE",
    "YEAR": "DATE_YEAR",
    "MONTH": "DATE_MONTH",
    "DAY": "DATE_DAY",
    "HOUR": "DATE_HOUR",
    "NOW": "DATE_NOW",
    "LN": "LOG",
    "STRFTIME": "DATE_FORMAT",
}


@contextlib.contextmanager
def pointing_at(span: Span) -> Iterator[None]:
    """Give errors that have no place yet this one."""
    try:
        yield
    except QueryError as error:
        error.span = error.span or span
        raise


class ExpressionBinder(ABC):
    def __init__(self) -> None:
        self.current: Expr | None = None
        self._element: Expr = tree.NULL

    @abstractmethod
    def resolve(self, node: Node) -> Expr:
        """Bind a name, a bound value, or a node that only this language has."""

    @abstractmethod
    def evaluate(self, expr: Expr) -> Expr:
        """The constant value of an expression that has no variables."""

    @abstractmethod
    def function_names(self) -> Sequence[str]: ...

    def bind(self, node: Node) -> Expr:
        try:
            return self._bind(node)
        except QueryError as error:
            error.span = error.span or node.span
            raise

    def _bind(self, node: Node) -> Expr:
        match node:
            case syntax.Literal():
                return literals.from_literal(node.value)
            case syntax.Name(name="CURRENT") if self.current is not None:
                return self.current
            case syntax.Element():
                return self._element
            case syntax.Attribute():
                with pointing_at(node.name_span):
                    return objects.attribute(self.bind(node.base), node.name)
            case syntax.Index():
                return self._index(node)
            case syntax.Unary(operator="!"):
                return logic.negate(self.condition(node.operand))
            case syntax.Unary():
                return arithmetic.signed(node.operator, self.bind(node.operand))
            case syntax.Binary():
                return self.binary(node)
            case syntax.Logical():
                return logic.short_circuit(node.operator, list(map(self.bind, node.operands)))
            case syntax.Conditional():
                branches = self.bind(node.then), self.bind(node.otherwise)
                return logic.choose(self.condition(node.condition), *branches, "The value of `? :`")
            case syntax.ArrayLiteral():
                return make_array(list(map(self.bind, node.items)))
            case syntax.ObjectLiteral():
                return tree.make_object({self._key(k): self.bind(v) for k, v in node.entries})
            case syntax.Call():
                return self.call(node)
            case syntax.Expansion():
                return self.expand(node, self.bind(node.array))
            case syntax.Quantified():
                return self._quantified(node)
            case syntax.ArrayTest():
                return self._array_test(node)
        return self.resolve(node)

    def condition(self, node: Node) -> Expr:
        """Whether a value is truthy. The operands of AND and OR may then differ in type."""
        if isinstance(node, syntax.Logical):
            operands = list(map(self.condition, node.operands))
            return logic.all_of(operands) if node.operator == "AND" else logic.any_of(operands)
        return logic.truthy(self.bind(node))

    def constant(self, node: Node, what: str) -> Any:
        """The Python value of something that must be the same for all rows."""
        value = self.bind(node)
        if value.variables:
            raise QueryError(f"{what} must be the same for all rows.", node.span)
        try:
            return literals.to_python(value)
        except LookupError:
            with pointing_at(node.span):
                return literals.to_python(self.evaluate(value))

    def count(self, node: Node, what: str) -> int:
        value = self.constant(node, what)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or value < 0:
            shown = "null" if value is None else repr(value)
            raise QueryError(f"{what} needs a whole number from 0 up, not {shown}.", node.span)
        return min(value, _LARGEST_COUNT)

    def limit(self, node: syntax.Limit) -> tuple[int, int | None]:
        if node.skip is None:
            return 0, self.count(node.count, "LIMIT")
        unlimited = tree.is_null_constant(self.bind(node.count))
        return self.count(node.skip, "LIMIT"), None if unlimited else self.count(
            node.count, "LIMIT"
        )

    def arguments(
        self, function: Function[Any], nodes: Sequence[Node], first: int = 0
    ) -> list[Any]:
        """Read the arguments of a call, from position `first` on."""
        function.check_count(len(nodes))
        return [self._argument(function, at, nodes[at]) for at in range(first, len(nodes))]

    def _argument(self, function: Function[Any], position: int, node: Node) -> Any:
        reader = function.reader(position)
        if not isinstance(reader, Fixed):
            with pointing_at(node.span):
                return read(function.name, reader, self.bind(node))
        value = self.constant(node, f"This argument of {function.name}")
        if not isinstance(value, reader.accepted):
            raise QueryError(f"{function.name} needs {reader.wanted} here.", node.span)
        return value

    def call(self, node: syntax.Call) -> Expr:
        if node.function not in SCALARS:
            meant = _OTHER_SPELLINGS.get(node.function, node.function)
            hint = suggest(meant, self.function_names())
            message = f"There is no function named `{node.name.name}`."
            raise QueryError(message, node.name.span, hint=hint)
        return self._call_scalar(SCALARS[node.function], node.arguments)

    def _call_scalar(self, function: Function[Expr], nodes: Sequence[Node]) -> Expr:
        arguments = self.arguments(function, nodes)
        try:
            return function.build(*arguments)
        except WrongArgument as wanted:
            raise QueryError(f"{function.name} needs {wanted}.") from None

    def binary(self, node: syntax.Binary) -> Expr:
        operator = _NEGATED_OPERATORS.get(node.operator, node.operator)
        if operator in _OPERATOR_FUNCTIONS:
            function = SCALARS[_OPERATOR_FUNCTIONS[operator]]
            value = self._call_scalar(function, (node.left, node.right))
            return value if operator == node.operator else logic.negate(value)
        left, right = self.bind(node.left), self.bind(node.right)
        if operator in arithmetic.OPERATIONS:
            return arithmetic.calculate(operator, left, right)
        return comparisons.compare(operator, left, right)

    def _key(self, node: Node) -> str:
        key = self.constant(node, "The name of an attribute")
        if not isinstance(key, (str, int)):
            raise QueryError("The name of an attribute must be a string.", node.span)
        return str(key)

    def _index(self, node: syntax.Index) -> Expr:
        base, index = self.bind(node.base), self.bind(node.index)
        if types.NULL in (base.type, index.type):
            return tree.NULL
        if types.is_array(base.type):
            with pointing_at(node.index.span):
                return arrays.element_at(base, read("An array's index", as_integer, index))
        if not types.is_object(base.type):
            hint = "Cut text with SUBSTRING." if base.type == types.STRING else ""
            raise QueryError(f"`[...]` needs an array, not {a_kind(base.type)}.", hint=hint)
        if index.variables:
            return objects.attribute_named_by(base, index)
        with pointing_at(node.index.span):
            return objects.attribute(base, self._key(node.index))

    def _with_current[T](self, element: Expr, bind: Callable[[Node], T], node: Node) -> T:
        outer, self.current = self.current, element
        try:
            return bind(node)
        finally:
            self.current = outer

    def project(self, node: syntax.Expansion, element: Expr) -> Expr:
        """What an expansion makes of one element."""
        if node.projection is not None:
            element = self._with_current(element, self.bind, node.projection)
        outer, self._element = self._element, element
        try:
            return self.bind(node.rest)
        finally:
            self._element = outer

    def _matching(self, array: Expr, condition: Node | None) -> Expr:
        if condition is None:
            return array
        return filter_array(array, lambda item: self._with_current(item, self.condition, condition))

    def expand(self, node: syntax.Expansion, array: Expr) -> Expr:
        array = arrays.flatten(arrays.or_empty(read("`[*]`", as_array, array)), node.flatten)
        array = self._matching(array, node.condition)
        if node.limit is not None:
            skip, count = self.limit(node.limit)
            length = None if count is None else tree.integer(count)
            array = arrays.slice_array(array, tree.integer(skip), length)
        return map_array(array, lambda element: self.project(node, element))

    def _quantified(self, node: syntax.Quantified) -> Expr:
        array = read(node.quantifier.kind, as_array, self.bind(node.array))
        value = self.bind(node.value)

        def test(shared: Expr) -> Expr:
            matches = filter_array(shared, lambda x: comparisons.compare(node.operator, x, value))
            return self._fits(node.quantifier, matches, shared)

        return tree.share(array, test)

    def _array_test(self, node: syntax.ArrayTest) -> Expr:
        def test(shared: Expr) -> Expr:
            return self._fits(node.quantifier, self._matching(shared, node.condition), shared)

        return tree.share(read("`[?]`", as_array, self.bind(node.array)), test)

    def _fits(self, quantifier: syntax.Quantifier, matches: Expr, array: Expr) -> Expr:
        """Whether the matches are as many as asked for. A null array never has enough."""
        found = arrays.length(matches)
        count = quantifier.count
        if count is None:
            wanted = {"ANY": tree.integer(1), "ALL": arrays.length(array), "NONE": tree.integer(0)}
            return comparisons.compare(
                "<=" if quantifier.kind == "NONE" else ">=", found, wanted[quantifier.kind]
            )
        low, high = count, count
        if isinstance(count, syntax.Binary) and count.operator == "..":
            low, high = count.left, count.right

        def within(shared: Expr) -> Expr:
            fewest, most = (read("A count", as_number, self.bind(end)) for end in (low, high))
            enough = comparisons.compare(">=", shared, fewest)
            if quantifier.kind == "AT LEAST":
                return enough
            return logic.all_of([enough, comparisons.compare("<=", shared, most)])

        return tree.share(found, within)


def read(user: str, reader: Callable[[Expr], Expr], value: Expr) -> Expr:
    """Check and convert a value for the function or operator `user`."""
    try:
        return reader(value)
    except WrongArgument as wanted:
        raise QueryError(f"{user} needs {wanted}, not {a_kind(value.type)}.") from None
