"""From an expression's syntax to its typed tree. A language adds names and aggregates."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench.engine.errors import QueryError, Span, suggest
from workbench.engine.expressions import (
    arithmetic,
    comparisons,
    literals,
    logic,
    syntax,
    tree,
    tuples,
)
from workbench.engine.expressions.conversions import (
    MixedTypesError,
    a_kind,
    filter_array,
    make_array,
    map_array,
)
from workbench.engine.expressions.functions import SCALARS, arrays, domain, kinds, objects
from workbench.engine.expressions.functions.registry import (
    MODEL,
    Fixed,
    Function,
    WrongArgument,
    as_array,
    as_integer,
    as_number,
)
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tree import Expr, apply
from workbench.engine.tables import types

_OPERATOR_FUNCTIONS = {"..": "RANGE", "LIKE": "LIKE", "=~": "REGEX_TEST"}
_NEGATED_OPERATORS = {"NOT LIKE": "LIKE", "!~": "=~"}
_PREDICATES = ("CONTAINS", "LIKE", "REGEX_TEST")
_LARGEST_COUNT = 2**61

_OTHER_SPELLINGS = {
    "DATE_UTCTOLOCAL": "DATE_FORMAT",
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

    def possible_names(self, name: Expr) -> list[str]:
        """Every value of a text, or of an array of texts, that names attributes."""
        raise QueryError("The name of an attribute must be the same for all rows here.")

    def bind(self, node: Node) -> Expr:
        try:
            return self._bind(tuples.without_array(node))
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
                return self._logical(node)
            case syntax.Conditional():
                return self._conditional(node)
            case syntax.ArrayLiteral():
                return make_array(list(map(self.bind, node.items)))
            case syntax.ObjectLiteral():
                return self._object(node)
            case syntax.Call():
                return self.call(node)
            case syntax.Expansion():
                return self.expand(node, self.bind(node.array))
            case syntax.Quantified():
                return self._quantified(node)
            case syntax.ArrayTest():
                return self._array_test(node)
        value = self.resolve(node)
        if isinstance(value, tree.BoundModel):
            raise QueryError("A model is not a value.", hint="Write `PREDICT(@model, row)`.")
        return value

    def model(self, function: str, node: Node) -> Any:
        """The model that an argument names."""
        if isinstance(node, syntax.Bind):
            with pointing_at(node.span):
                if isinstance(value := self.resolve(node), tree.BoundModel):
                    return value.model
        hint = 'Bind one from `wb.automl`, a back end, or `registry["name"]`.'
        raise QueryError(f"{function} needs {MODEL.wanted} here.", node.span, hint=hint)

    def condition(self, node: Node) -> Expr:
        """Whether a value is truthy. The operands of AND and OR may then differ in type."""
        if isinstance(node, syntax.Logical):
            operands = list(map(self.condition, node.operands))
            return logic.all_of(operands) if node.operator == "AND" else logic.any_of(operands)
        if isinstance(node, syntax.Conditional):
            then, otherwise = self.condition(node.then), self.condition(node.otherwise)
            return logic.choose(self.condition(node.condition), then, otherwise)
        return logic.truthy(self.bind(node))

    def _settled(self, condition: Expr) -> bool | None:
        """The value of a condition that is the same for all rows."""
        if condition.variables or condition.volatile:
            return None
        return bool(literals.to_python(self.evaluate(condition)))

    def _conditional(self, node: syntax.Conditional) -> Expr:
        condition = self.condition(node.condition)
        then, otherwise = self.bind(node.then), self.bind(node.otherwise)
        try:
            return logic.choose(condition, then, otherwise, "The value of `? :`")
        except MixedTypesError:
            if (holds := self._settled(condition)) is None:
                raise
            return then if holds else otherwise

    def _logical(self, node: syntax.Logical) -> Expr:
        is_or = node.operator == "OR"
        bind_leading = self._if_truthy if is_or else self.bind
        operands = [*map(bind_leading, node.operands[:-1]), self.bind(node.operands[-1])]
        with contextlib.suppress(MixedTypesError):
            return logic.short_circuit(node.operator, operands)
        # An operand that can never be the value may have any type.
        possible: list[Expr] = []
        for operand in operands[:-1]:
            truth = self._settled(logic.truthy(operand))
            if truth == is_or:
                return logic.short_circuit(node.operator, [*possible, operand])
            if truth is None:
                possible.append(operand)
        return logic.short_circuit(node.operator, [*possible, operands[-1]])

    def _if_truthy(self, node: Node) -> Expr:
        """A value that matters only where it is truthy, as `a && b` does in `a && b || c`."""
        if not (isinstance(node, syntax.Logical) and node.operator == "AND"):
            return self.bind(node)
        conditions = list(map(self.condition, node.operands[:-1]))
        last = self.bind(node.operands[-1])
        if last.type == types.BOOL:
            return logic.all_of([*conditions, logic.is_true(last)])
        return logic.choose(logic.all_of(conditions), last, tree.NULL)

    def constant(self, node: Node, what: str) -> Any:
        """The Python value of something that must be the same for all rows."""
        return self._constant(self.bind(node), node, what)

    def _constant(self, value: Expr, node: Node, what: str) -> Any:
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
        skip = self.count(node.skip, "LIMIT")
        if tree.is_null_constant(self.bind(node.count)):
            return skip, None
        return skip, self.count(node.count, "LIMIT")

    def arguments(
        self, function: Function[Any], nodes: Sequence[Node], first: int = 0
    ) -> list[Any]:
        """Read the arguments of a call, from position `first` on."""
        function.check_count(len(nodes))
        return [self._argument(function, at, nodes[at]) for at in range(first, len(nodes))]

    def _argument(self, function: Function[Any], position: int, node: Node) -> Any:
        reader = function.reader(position)
        if reader is MODEL:
            return self.model(function.name, node)
        if isinstance(reader, Fixed):
            return self._fixed(function, reader, self.bind(node), node)
        with pointing_at(node.span):
            try:
                return read(function.name, reader, self.bind(node))
            except MixedTypesError as error:
                if not isinstance(node, syntax.ArrayLiteral):
                    raise
                message = error.message.replace("An array", f"An array for {function.name}", 1)
                raise QueryError(message, error.span, hint=error.hint) from None

    def _fixed(self, function: Function[Any], reader: Fixed, given: Expr, node: Node) -> Any:
        value = self._constant(given, node, f"This argument of {function.name}")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, reader.accepted):
            raise QueryError(f"{function.name} needs {reader.wanted} here.", node.span)
        return value

    def call(self, node: syntax.Call) -> Expr:
        if node.function in domain.DECLARED:
            function = domain.load(node.function)
            return self.computed(node, function.build(*self.arguments(function, node.arguments)))
        if node.function not in SCALARS:
            meant = _OTHER_SPELLINGS.get(node.function, node.function)
            hint = suggest(meant, self.function_names())
            message = f"There is no function named `{node.name.name}`."
            raise QueryError(message, node.name.span, hint=hint)
        if node.function == "ZIP" and len(node.arguments) == 2:
            names, values = self.arguments(SCALARS["ZIP"], node.arguments)
            return self._zip(names, values, node.arguments[0])
        if node.function == "TO_BOOL" and len(node.arguments) == 1:
            return self.condition(node.arguments[0])
        return self._call_scalar(SCALARS[node.function], tuples.spread(node).arguments)

    def computed(self, node: syntax.Call, computation: domain.Computation) -> Expr:
        """A call of a domain function."""
        return computation.as_expr(node)

    def _call_scalar(self, function: Function[Expr], nodes: Sequence[Node]) -> Expr:
        function.check_count(len(nodes))
        arguments: list[Any] = []
        for at, node in enumerate(nodes):
            reader = function.reader(at)
            if not isinstance(reader, Fixed):
                arguments.append(self._argument(function, at, node))
                continue
            value = self.bind(node)
            if tree.is_null_constant(value) and not isinstance(None, reader.accepted):
                return tree.FALSE if function.name in _PREDICATES else tree.NULL
            if value.variables and reader.vary is not None:
                arguments.append(read(function.name, reader.vary, value))
            else:
                arguments.append(self._fixed(function, reader, value, node))
        try:
            return function.build_each_case(arguments)
        except WrongArgument as wanted:
            raise QueryError(f"{function.name} needs {wanted}.") from None

    def binary(self, node: syntax.Binary) -> Expr:
        operator = _NEGATED_OPERATORS.get(node.operator, node.operator)
        if operator in _OPERATOR_FUNCTIONS:
            function = SCALARS[_OPERATOR_FUNCTIONS[operator]]
            value = self._call_scalar(function, (node.left, node.right))
            return value if operator == node.operator else logic.negate(value)
        if operator in ("IN", "NOT IN") and (ends := _range_ends(node.right)):
            first, last = (read("A range", as_integer, self.bind(end)) for end in ends)
            within = comparisons.in_whole_range(self.bind(node.left), first, last)
            return within if operator == "IN" else logic.negate(within)
        left, right = self.bind(node.left), self.bind(node.right)
        if operator in arithmetic.OPERATIONS:
            return arithmetic.calculate(operator, left, right)
        try:
            return comparisons.compare(operator, left, right)
        except QueryError as error:
            if isinstance(node.left, syntax.Unary) and node.left.operator == "!":
                error.hint = f"NOT binds tighter than `{operator}`. Write `NOT (a {operator} b)`."
            elif isinstance(node.left, syntax.Binary) and left.type == types.BOOL:
                error.hint = "Comparisons do not chain. Write `low < x AND x < high`."
            raise

    def _key(self, key: Expr, node: Node) -> str:
        name = self._constant(key, node, "The name of an attribute")
        if not isinstance(name, (str, int)):
            raise QueryError("The name of an attribute must be a string.", node.span)
        return str(name).lower() if isinstance(name, bool) else str(name)

    def _object(self, node: syntax.ObjectLiteral) -> Expr:
        fields: dict[str, Expr] = {}
        for key_node, value_node in node.entries:
            key, value = self.bind(key_node), self.bind(value_node)
            if not key.variables:
                fields[self._key(key, key_node)] = value
                continue
            key = kinds.as_text(key)
            with pointing_at(key_node.span):
                for name in self.possible_names(key):
                    is_named = comparisons.equal(key, tree.text(name))
                    fields[name] = logic.choose(is_named, value, fields.get(name, tree.NULL))
        return tree.make_object(fields)

    def _zip(self, names: Expr, values: Expr, node: Node) -> Expr:
        if tree.is_null_constant(names):
            return tree.NULL
        if names.variables:
            return objects.zip_by_row(self.possible_names(names), names, values)
        known = self._constant(names, node, "The names")
        return objects.zip_known(known, values)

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
            return objects.attribute(base, self._key(index, node.index))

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

    def map_elements(self, array: Expr, change: Callable[[Expr], Expr], node: Node) -> Expr:
        """`change` of each element, where `change` binds a part of `node`."""
        return map_array(array, change)

    def _matching(self, array: Expr, condition: Node | None) -> Expr:
        if condition is None:
            return array

        def mark(element: Expr) -> Expr:
            return self._with_current(element, self.condition, condition)

        marks = self.map_elements(array, mark, condition)
        if tree.op_of(marks) == "map":
            return apply("list_filter({0}, {1})", array.type, *marks.args)
        sql = "CASE WHEN {0} IS NOT NULL THEN list_where({0}, {1}) END"
        return apply(sql, array.type, array, marks)

    def expand(self, node: syntax.Expansion, array: Expr) -> Expr:
        array = arrays.flatten(arrays.or_empty(read("`[*]`", as_array, array)), node.flatten)
        array = self._matching(array, node.condition)
        if node.limit is not None:
            skip, count = self.limit(node.limit)
            length = None if count is None else tree.integer(count)
            array = arrays.slice_array(array, tree.integer(skip), length)
        return self.map_elements(array, lambda element: self.project(node, element), node)

    def _quantified(self, node: syntax.Quantified) -> Expr:
        array = read(node.quantifier.kind, as_array, self.bind(node.array))
        value = self.bind(node.value)

        def test(shared: Expr) -> Expr:
            matches = filter_array(shared, lambda x: comparisons.compare(node.operator, x, value))
            return self._fits(node.quantifier, matches, shared)

        return tree.share(array, test)

    def _array_test(self, node: syntax.ArrayTest) -> Expr:
        array = read("`[?]`", as_array, self.bind(node.array))
        return self._fits(node.quantifier, self._matching(array, node.condition), array)

    def _fits(self, quantifier: syntax.Quantifier, matches: Expr, array: Expr) -> Expr:
        """Whether the matches are as many as asked for. A null array never has enough."""
        found = arrays.length(matches)
        count = quantifier.count
        if count is None:
            wanted = {"ANY": tree.integer(1), "ALL": arrays.length(array), "NONE": tree.integer(0)}
            operator = "<=" if quantifier.kind == "NONE" else ">="
            return comparisons.compare(operator, found, wanted[quantifier.kind])
        low, high = _range_ends(count) or (count, count)

        def within(shared: Expr) -> Expr:
            fewest, most = (read("A count", as_number, self.bind(end)) for end in (low, high))
            enough = comparisons.compare(">=", shared, fewest)
            if quantifier.kind == "AT LEAST":
                return enough
            return logic.all_of([enough, comparisons.compare("<=", shared, most)])

        return tree.share(found, within)


def _range_ends(node: Node) -> tuple[Node, Node] | None:
    if isinstance(node, syntax.Binary) and node.operator == "..":
        return node.left, node.right
    return None


def read[T](user: str, reader: Callable[[Expr], T], value: Expr) -> T:
    """Check and convert a value for the function or operator `user`."""
    try:
        return reader(value)
    except WrongArgument as wanted:
        raise QueryError(f"{user} needs {wanted}, not {a_kind(value.type)}.") from None
