"""EPL text to syntax trees, one a rule."""

import dataclasses
import decimal
import functools
import itertools
import re
from importlib import resources
from typing import Any, NamedTuple

import lark
from lark import Token

from workbench.engine.errors import LimitError, QueryError, Span
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tokens import number_in, span_of
from workbench.engine.streams.epl import clauses
from workbench.engine.streams.epl.keywords import MICROSECONDS
from workbench.engine.streams.epl.syntax_errors import explain_syntax_error

LONGEST_TEXT = 200_000

_OPERATORS = {"==": "=", "<>": "!="}
_SHORT_QUANTIFIERS = {"+": (1, None), "*": (0, None), "?": (0, 1)}


@functools.lru_cache(maxsize=256)
def parse(text: str) -> tuple[clauses.Rule, ...]:
    if len(text) > LONGEST_TEXT:
        raise LimitError(
            f"The rule is longer than {LONGEST_TEXT:,} characters.",
            hint="Pass long lists as bound values, like `IN (@ids)`.",
        )
    try:
        parts: Any = _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise explain_syntax_error(text, error) from None
    # Each rule reaches to the `;` after it.
    ends = [span_of(part).start for part in parts[1:]]
    pairs = itertools.zip_longest(parts, ends, fillvalue=len(text))
    return tuple(
        dataclasses.replace(rule, span=Span(rule.span.start, end))
        for rule, end in pairs
        if isinstance(rule, clauses.Rule)
    )


def parse_duration(text: str) -> int | None:
    """Microseconds, or None for text that is no duration.

    >>> parse_duration("1.5 minutes")
    90000000
    """
    match = re.fullmatch(r"\s*([0-9]{0,30}\.?[0-9]{1,30})\s*([a-z]+)\s*", text.lower())
    if match is None or match[2] not in MICROSECONDS:
        return None
    return round(decimal.Decimal(match[1]) * MICROSECONDS[match[2]])


@functools.cache
def _parser() -> lark.Lark:
    grammar = (resources.files(__package__) / "epl.lark").read_text(encoding="utf-8")
    grammar = grammar.replace("UNITS", "|".join(MICROSECONDS))
    return lark.Lark(grammar, start="script", parser="lalr", transformer=_TreeBuilder())


def _unquote(token: Token) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in "'\"" else str(token)


class _Clause(NamedTuple):
    field: str
    keyword: Token
    value: Any


def _clause(field: str) -> Any:
    return lambda self, keyword, value: _Clause(field, keyword, value)


def _listing(field: str) -> Any:
    return lambda self, keyword, *values: _Clause(field, keyword, values)


def _negated_if(keyword: Token | None, test: Node) -> Node:
    return test if keyword is None else syntax.Unary(test.span, "NOT", test)


@lark.v_args(inline=True)
class _TreeBuilder(lark.Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def script(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    steps = arguments = script
    heading = named = _clause("name")
    stream, where, having = _clause("stream"), _clause("where"), _clause("having")
    window, pattern = _clause("window"), _clause("pattern")
    within, watermark = _clause("within"), _clause("watermark")
    items, keys, actions = _listing("items"), _listing("keys"), _listing("actions")

    def rule(self, *parts: _Clause) -> Node:
        given: dict[str, Any] = {}
        for field, keyword, value in parts:
            if field in given and field != "actions":
                message = f"The rule has {' '.join(keyword.upper().split())} twice."
                raise QueryError(message, span_of(keyword), hint="Separate rules with `;`.")
            given[field] = given.get(field, ()) + value if field == "actions" else value
        return clauses.Rule(span_of(parts[0].keyword), **given)

    def skip(self, keyword: Token, choice: Token) -> _Clause:
        name = syntax.Name(span_of(keyword, choice), choice.split()[1].upper())
        return _Clause("skip", keyword, name)

    def alert(self, keyword: Token, severity: Token | Node | None) -> _Clause:
        span = span_of(keyword, severity)
        arguments = [syntax.Literal(span, "default"), *([self._text(severity)] if severity else [])]
        action = clauses.Action(span, syntax.Name(span, "alert"), tuple(arguments))
        return _Clause("actions", keyword, (action,))

    def action(self, name: syntax.Name, arguments: Any, close: Token | None) -> Node:
        return clauses.Action(span_of(name, close), name, arguments or ())

    def item(self, value: Token | Node, alias: syntax.Name | None = None) -> Node:
        value = clauses.Everything(span_of(value)) if isinstance(value, Token) else value
        return clauses.Item(span_of(value, alias), value, alias)

    def sized_window(self, kind: syntax.Name, *rest: Any) -> Node:
        return clauses.Window(span_of(kind, rest[-1]), kind, rest[:-1])

    def older_window(self, kind: syntax.Name, size: Node) -> Node:
        return clauses.Window(span_of(kind, size), kind, (size,))

    def sequence(self, strict: Token | None, keyword: Token, steps: Any, close: Token) -> Node:
        return clauses.Pattern(span_of(keyword, close), "SEQ", steps, strict is not None)

    def members(self, keyword: Token, steps: Any, close: Token) -> Node:
        return clauses.Pattern(span_of(keyword, close), keyword.upper(), steps)

    def absence(self, keyword: Token, steps: Any, close: Token, after: Any) -> Node:
        first, *absent = steps if after is None else (after, *steps)
        for step in absent:
            if step.negated:
                raise QueryError("This step is already inside NOT(...).", step.span)
        absent = absent or [dataclasses.replace(first, name=None, copies_first=True)]
        negated = (dataclasses.replace(step, negated=True) for step in absent)
        return clauses.Pattern(span_of(keyword, close), "SEQ", (first, *negated))

    def repeat(self, keyword: Token, step: Any, least: Node, most: Any, close: Token) -> Node:
        if step.quantifier is not None:
            raise QueryError("A step inside REPEAT takes no quantifier.", step.quantifier.span)
        quantifier = clauses.Quantifier(span_of(least, most), least, most)
        step = dataclasses.replace(step, quantifier=quantifier)
        return clauses.Pattern(span_of(keyword, close), "SEQ", (step,))

    def step(self, negation: Any, head: Any, inner: Any, quantifier: Any, outer: Any) -> Node:
        name, kinds = head
        span = span_of(negation or name or kinds[0], quantifier or kinds[-1])
        is_any = any(isinstance(kind, Token) and kind.upper() == "ANY" for kind in kinds)
        texts = () if is_any else tuple(map(self._text, kinds))
        conditions = tuple(condition for condition in (inner, outer) if condition is not None)
        return clauses.Step(span, negation is not None, name, texts, conditions, quantifier)

    def step_where(self, keyword: Token, condition: Node) -> Node:
        return condition

    def named_head(self, label: Token, kinds: Any) -> Any:
        return self.name(label), kinds

    def plain_head(self, kinds: Any) -> Any:
        return None, kinds

    def kinds(self, *parts: Any) -> Any:
        return parts[::2]

    def label(self, token: Token) -> Token:
        return token

    def _text(self, label: Token | Node) -> Node:
        return self.string(label) if isinstance(label, Token) else label

    def short_quantifier(self, token: Token) -> Node:
        span, (least, most) = span_of(token), _SHORT_QUANTIFIERS[token]
        limit = None if most is None else syntax.Literal(span, most)
        return clauses.Quantifier(span, syntax.Literal(span, least), limit)

    def exact_quantifier(self, open: Token, count: Node, close: Token) -> Node:
        return self.range_quantifier(open, count, count, close)

    def range_quantifier(self, open: Token, least: Node, most: Any, close: Token) -> Node:
        return clauses.Quantifier(span_of(open, close), least, most)

    def logical(self, *parts: Any) -> Node:
        return syntax.Logical(span_of(parts[0], parts[-1]), parts[1].upper(), parts[::2])

    def not_(self, keyword: Token, operand: Node) -> Node:
        return syntax.Unary(span_of(keyword, operand), "NOT", operand)

    def unary(self, sign: Token, operand: Node) -> Node:
        return syntax.Unary(span_of(sign, operand), str(sign), operand)

    def binary(self, left: Node, operator: str, right: Node) -> Node:
        operator = _OPERATORS.get(operator, str(operator))
        return syntax.Binary(span_of(left, right), operator, left, right)

    def like(self, text: Node, negation: Token | None, pattern: Node) -> Node:
        return _negated_if(negation, self.binary(text, "LIKE", pattern))

    def between(self, value: Node, negation: Any, low: Node, _: Token, high: Node) -> Node:
        tests = self.binary(value, ">=", low), self.binary(value, "<=", high)
        return _negated_if(negation, syntax.Logical(span_of(value, high), "AND", tests))

    def among(self, value: Node, negation: Any, items: Any, last: Token | Node) -> Node:
        return _negated_if(negation, clauses.Among(span_of(value, last), value, items))

    def among_bound(self, value: Node, negation: Token | None, bind: Node) -> Node:
        return self.among(value, negation, (bind,), bind)

    def is_null(self, value: Node, negation: Token | None, null: Token) -> Node:
        return _negated_if(negation, syntax.Unary(span_of(value, null), "IS NULL", value))

    def case(self, keyword: Token, *parts: Any) -> Node:
        *branches, otherwise, end = parts
        span = span_of(keyword, end)
        result = otherwise or syntax.Literal(span, None)
        for _, condition, value in reversed(list(itertools.batched(branches, 3, strict=True))):
            result = syntax.Conditional(span, condition, value, result)
        return result

    def call(self, name: Token, distinct: Token | None, arguments: Any, close: Token) -> Node:
        function = self.name(name)
        if distinct is not None:
            if name.upper() != "COUNT":
                raise QueryError("Only COUNT takes DISTINCT.", span_of(distinct))
            function = syntax.Name(function.span, "DISTINCT_COUNT")
        return syntax.Call(span_of(name, close), function, arguments or ())

    def call_on_all(self, name: Token, star: Token, close: Token) -> Node:
        if name.upper() != "COUNT":
            raise QueryError("Only COUNT takes `*`.", span_of(star))
        return self.call(name, None, (clauses.Everything(span_of(star)),), close)

    def everything(self, star: Token) -> Node:
        return clauses.Everything(span_of(star))

    def object(self, open: Token, *parts: Any) -> Node:
        return syntax.ObjectLiteral(span_of(open, parts[-1]), parts[:-1])

    def entry(self, key: Token, value: Node | None) -> tuple[Node, Node]:
        return self.string(key), value or self.name(key)

    def parenthesised(self, value: Node, close: Token) -> Node:
        return value

    def attribute(self, base: Node, name: syntax.Name) -> Node:
        return syntax.Attribute(Span(base.span.start, name.span.end), base, name.name, name.span)

    def name(self, token: Token) -> syntax.Name:
        return syntax.Name(span_of(token), _unquote(token))

    def string(self, token: Token) -> Node:
        return syntax.Literal(span_of(token), _unquote(token))

    def constant(self, token: Token) -> Node:
        return syntax.Literal(span_of(token), {"TRUE": True, "FALSE": False}.get(token.upper()))

    def number(self, token: Token) -> Node:
        return syntax.Literal(span_of(token), number_in(token))

    def duration(self, token: Token) -> Node:
        microseconds = parse_duration(token)
        if microseconds is None or microseconds >= 2**62:
            raise QueryError("This duration is too long.", span_of(token))
        return clauses.Duration(span_of(token), microseconds)

    def bind(self, token: Token) -> Node:
        return syntax.Bind(span_of(token), token[1:])
