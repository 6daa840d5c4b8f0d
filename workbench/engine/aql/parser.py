"""AQL text to a syntax tree."""

import dataclasses
import functools
import re
from collections.abc import Callable
from importlib import resources
from typing import Any

import lark
from lark import Token

from workbench.engine.aql import clauses
from workbench.engine.aql.keywords import RESERVED
from workbench.engine.aql.syntax_errors import explain_syntax_error
from workbench.engine.errors import LimitError, QueryError
from workbench.engine.expressions import syntax
from workbench.engine.expressions.syntax import Node
from workbench.engine.expressions.tokens import number_in, span_of

LONGEST_QUERY = 1_000_000
MOST_CLAUSES = 200

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_CONSTANTS = {"NULL": None, "TRUE": True, "FALSE": False}


@functools.lru_cache(maxsize=256)
def parse(text: str) -> clauses.Query:
    if len(text) > LONGEST_QUERY:
        raise LimitError(
            f"The query is longer than {LONGEST_QUERY:,} characters.",
            hint="Pass long lists as bound values, like `@ids`.",
        )
    try:
        query: Any = _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise explain_syntax_error(text, error) from None
    return query


@functools.cache
def _parser() -> lark.Lark:
    grammar = (resources.files(__package__) / "aql.lark").read_text(encoding="utf-8")
    grammar = grammar.replace("RESERVED", "|".join(RESERVED))
    return lark.Lark(grammar, start="query", parser="lalr", transformer=_TreeBuilder())


def _words(token: str) -> str:
    return " ".join(token.upper().split())


def _unquote(token: Token) -> str:
    if token[0] not in "\"'`":
        return str(token)

    def unescape(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPES.get(escape, escape)

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", unescape, token[1:-1], flags=re.DOTALL)
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise QueryError(
            "This text holds half of a `\\u` surrogate pair.", span_of(token)
        ) from None


def _traversal(
    head: list[Any],
    start: Node,
    goal: Node | None,
    tables: tuple[clauses.EdgeTable, ...],
    options: syntax.ObjectLiteral | None,
) -> clauses.Traversal:
    keyword, vertex, more_names, _, depths, direction = head
    edge, path = more_names or (None, None)
    directed = tuple(
        dataclasses.replace(table, direction=table.direction or _words(direction))
        for table in tables
    )
    span = span_of(keyword, tables[-1])
    return clauses.Traversal(span, vertex, edge, path, depths, start, goal, directed, None, options)


@dataclasses.dataclass(frozen=True)
class _Suffix:
    """Something written after a value. `attach` gives the two as one node."""

    attach: Callable[[Node], Node]
    expands: bool = False


@lark.v_args(inline=True)
class _TreeBuilder(lark.Transformer[Token, Any]):
    """One method for each rule of the grammar."""

    def query(self, *parts: Any) -> Node:
        # A leading WITH tells a cluster which tables to lock, and means nothing here.
        _, *written, keyword, distinct, value = parts
        body = [it for part in written for it in (part if isinstance(part, tuple) else [part])]
        if len(body) > MOST_CLAUSES:
            message = f"The query has more than {MOST_CLAUSES} clauses."
            raise QueryError(message, body[MOST_CLAUSES].span)
        span = span_of(body[0] if body else keyword, value)
        return clauses.Query(span, tuple(body), distinct is not None, value)

    def for_(self, keyword: Token, name: syntax.Name, _: Token, source: Node) -> Node:
        return clauses.For(span_of(keyword, source), name, source)

    def traversal(self, *parts: Any) -> Node | tuple[Node, Node]:
        *head, start, tables, prune, options = parts
        clause = _traversal(head, start, None, tables, options)
        if not isinstance(prune, clauses.Let):
            return dataclasses.replace(clause, prune=prune)
        # `PRUNE name = condition` also names the condition for the clauses that follow.
        return dataclasses.replace(clause, prune=prune.value), prune

    def shortest_path(self, *parts: Any) -> Node:
        *head, start, goal, tables, options = parts
        clause = _traversal(head, start, goal, tables, options)
        if clause.depths is not None:
            raise QueryError("SHORTEST_PATH takes no depth.", clause.depths.span)
        if clause.path is not None:
            message = "SHORTEST_PATH gives a vertex and an edge, and no path."
            raise QueryError(message, clause.path.span, hint="Its rows are the path.")
        return clause

    def edge_table(self, direction: Token | None, token: Token) -> clauses.EdgeTable:
        build = {"STRING": self.string, "BIND": self.bind}.get(token.type, self.name)
        return clauses.EdgeTable(span_of(token), _words(direction or ""), build(token))

    def prune(self, condition: Node) -> Node:
        return condition

    def filter(self, keyword: Token, condition: Node) -> Node:
        return clauses.Filter(span_of(keyword, condition), condition)

    def sort(self, keyword: Token, keys: tuple[syntax.Sorting, ...]) -> Node:
        return clauses.Sort(span_of(keyword, keys[-1]), keys)

    def limit(self, keyword: Token, first: Node, second: Node | None) -> Node:
        if second is None:
            return syntax.Limit(span_of(keyword, first), None, first)
        return syntax.Limit(span_of(keyword, second), first, second)

    def collect(
        self,
        keyword: Token,
        grouping: clauses.Grouping | None,
        aggregates: tuple[clauses.Let, ...] | None,
        into: clauses.Into | None,
        options: Node | None,
    ) -> Node:
        span = span_of(keyword)
        if grouping is None and aggregates is None and into is None:
            raise QueryError("COLLECT needs keys, AGGREGATE, INTO or WITH COUNT INTO.", span)
        grouping = grouping or clauses.Grouping(span, "KEYS", ((),))
        return clauses.Collect(span, grouping, aggregates or (), into)

    def collect_count(
        self,
        keyword: Token,
        grouping: clauses.Grouping | None,
        name: syntax.Name,
        options: Node | None,
    ) -> Node:
        count = syntax.Call(name.span, syntax.Name(name.span, "COUNT"), ())
        aggregates = (clauses.Let(name.span, name, count),)
        return self.collect(keyword, grouping, aggregates, None, options)

    def window(
        self, keyword: Token, first: Node, second: Node | None, aggregates: tuple[clauses.Let, ...]
    ) -> Node:
        key, bounds = (None, first) if second is None else (first, second)
        return clauses.Window(span_of(keyword), key, bounds, aggregates)

    def assignment(self, name: syntax.Name, value: Node) -> Node:
        return clauses.Let(span_of(name, value), name, value)

    def sorting(self, key: Node, direction: Token | None) -> Node:
        descending = direction is not None and _words(direction) == "DESC"
        return syntax.Sorting(key.span, key, descending)

    def items(self, *items: Any) -> tuple[Any, ...]:
        return items

    aggregates = sortings = keys = bound_entry = collections = more_names = edges = items

    def plain_keys(self, keys: tuple[clauses.Assignment, ...]) -> Node:
        return clauses.Grouping(span_of(keys[0], keys[-1]), "KEYS", (keys,))

    def expanded_keys(self, kind: Token, keys: tuple[clauses.Assignment, ...], _: Token) -> Node:
        return clauses.Grouping(span_of(kind), _words(kind), (keys,))

    def listed_sets(self, keyword: Token, *sets: Any) -> Node:
        return clauses.Grouping(span_of(keyword), "SETS", sets[:-1])

    def key_set(self, keys: tuple[Node, ...] | None, _: Token) -> tuple[Node, ...]:
        return keys or ()

    def key(self, name: syntax.Name, value: Node | None) -> Node:
        return clauses.Assignment(name.span, name, value)

    def into(self, name: syntax.Name, projection: Node | None) -> Node:
        return clauses.Into(name.span, name, projection, None)

    def into_keep(self, name: syntax.Name, *kept: syntax.Name) -> Node:
        return clauses.Into(name.span, name, None, kept)

    def conditional(self, condition: Node, then: Node, otherwise: Node) -> Node:
        return syntax.Conditional(span_of(condition, otherwise), condition, then, otherwise)

    def or_(self, *operands: Node) -> Node:
        return syntax.Logical(span_of(operands[0], operands[-1]), "OR", operands)

    def and_(self, *operands: Node) -> Node:
        return syntax.Logical(span_of(operands[0], operands[-1]), "AND", operands)

    def quantified(
        self, array: Node, quantifier: syntax.Quantifier, operator: Token, value: Node
    ) -> Node:
        return syntax.Quantified(span_of(array, value), array, quantifier, _words(operator), value)

    def quantifier(self, kind: Token, count: Node | None = None, _: Token | None = None) -> Node:
        return syntax.Quantifier(span_of(kind), _words(kind), count)

    def binary(self, left: Node, operator: Token, right: Node) -> Node:
        return syntax.Binary(span_of(left, right), _words(operator), left, right)

    def unary(self, operator: Token, operand: Node) -> Node:
        symbol = "!" if operator.type == "NOT" else str(operator)
        return syntax.Unary(span_of(operator, operand), symbol, operand)

    def parenthesised(self, inner: Node, _: Token) -> Node:
        return inner

    def path(self, base: Node, *suffixes: _Suffix) -> Node:
        # An expansion takes all that follows it, so the innermost is finished last.
        open_expansions = []
        for suffix in suffixes:
            base = suffix.attach(base)
            if suffix.expands:
                open_expansions.append(base)
                base = syntax.Element(base.span)
        for expansion in reversed(open_expansions):
            assert isinstance(expansion, syntax.Expansion)
            base = dataclasses.replace(expansion, span=span_of(expansion, base), rest=base)
        return base

    def attribute_suffix(self, word: Token) -> _Suffix:
        name = _unquote(word)
        return _Suffix(
            lambda base: syntax.Attribute(span_of(base, word), base, name, span_of(word))
        )

    def bound_suffix(self, bind: Node) -> _Suffix:
        return _Suffix(lambda base: syntax.Index(span_of(base, bind), base, bind))

    def index_suffix(self, _: Token, index: Node, close: Token) -> _Suffix:
        def attach(base: Node) -> Node:
            if isinstance(index, syntax.Literal) and isinstance(index.value, str):
                return syntax.Attribute(span_of(base, close), base, index.value, index.span)
            return syntax.Index(span_of(base, close), base, index)

        return _Suffix(attach)

    def expansion_suffix(
        self,
        stars: Token,
        condition: Node | None,
        limit: syntax.Limit | None,
        projection: Node | None,
        close: Token,
    ) -> _Suffix:
        def attach(base: Node) -> Node:
            span = span_of(base, close)
            flatten = stars.count("*") - 1
            rest = syntax.Element(span)
            return syntax.Expansion(span, base, flatten, condition, limit, projection, rest)

        return _Suffix(attach, expands=True)

    def test_suffix(
        self, opening: Token, count: Node | None, condition: Node | None, close: Token
    ) -> _Suffix:
        if isinstance(count, syntax.Quantifier):
            quantifier = count
        else:
            quantifier = syntax.Quantifier(span_of(opening), "EXACTLY" if count else "ANY", count)
        return _Suffix(
            lambda base: syntax.ArrayTest(span_of(base, close), base, quantifier, condition)
        )

    def condition(self, _: Token, value: Node) -> Node:
        return value

    projection = condition

    def number(self, token: Token) -> Node:
        return syntax.Literal(span_of(token), number_in(token))

    def string(self, token: Token) -> Node:
        return syntax.Literal(span_of(token), _unquote(token))

    def constant(self, token: Token) -> Node:
        return syntax.Literal(span_of(token), _CONSTANTS[_words(token)])

    def name(self, token: Token) -> syntax.Name:
        return syntax.Name(span_of(token), _unquote(token))

    def bind(self, token: Token) -> Node:
        return syntax.Bind(span_of(token), token[1:])

    def array(self, opening: Token, items: tuple[Node, ...] | None, close: Token) -> Node:
        return syntax.ArrayLiteral(span_of(opening, close), items or ())

    def object(self, *parts: Any) -> Node:
        return syntax.ObjectLiteral(span_of(parts[0], parts[-1]), parts[1:-1])

    def named_entry(self, key: Token, value: Node) -> tuple[Node, Node]:
        return self.string(key), value

    def computed_entry(self, _: Token, key: Node, __: Token, value: Node) -> tuple[Node, Node]:
        return key, value

    def short_entry(self, name: syntax.Name) -> tuple[Node, Node]:
        return syntax.Literal(name.span, name.name), name

    def call_entry(self, call: syntax.Call) -> tuple[Node, Node]:
        if call.function != "GROUPING_ID":
            hint = f"Write `name: {call.name.name}(...)`."
            raise QueryError("This attribute needs a name.", call.span, hint=hint)
        return syntax.Literal(call.span, "grouping_id"), call

    def call(self, name: Token, inside: Any, close: Token, over: syntax.Over | None) -> Node:
        if isinstance(inside, Token) and _words(name) != "COUNT":
            raise QueryError("Only COUNT takes `*`.", span_of(inside))
        if not isinstance(inside, tuple):
            inside = (inside,) if isinstance(inside, Node) else ()
        return syntax.Call(span_of(name, over or close), self.name(name), inside, over)

    def over(
        self,
        keyword: Token,
        partition: tuple[Node, ...] | None,
        order: tuple[syntax.Sorting, ...] | None,
        frame: syntax.Frame | None,
        close: Token,
    ) -> Node:
        return syntax.Over(span_of(keyword, close), partition or (), order or (), frame)

    def frame(self, unit: Token, start: syntax.Bound, end: syntax.Bound | None = None) -> Node:
        end = end or syntax.Bound(start.span, "CURRENT ROW", None)
        return syntax.Frame(span_of(unit, end), _words(unit), start, end)

    def bound(self, first: Token | Node, side: Token | None = None) -> Node:
        if isinstance(first, Token):
            return syntax.Bound(span_of(first), _words(first).removeprefix("UNBOUNDED "), None)
        assert side is not None
        return syntax.Bound(span_of(first, side), _words(side), first)
