"""What the parsers of both languages make of lark's tokens."""

from lark import Token

from workbench.engine.errors import QueryError, Span
from workbench.engine.expressions.syntax import Node

MOST_INTEGER_DIGITS = 38


def span_of(first: Token | Node, last: Token | Node | None = None) -> Span:
    last = first if last is None else last
    start = first.start_pos if isinstance(first, Token) else first.span.start
    end = last.end_pos if isinstance(last, Token) else last.span.end
    return Span(start or 0, end or 0)


def number_in(token: Token) -> int | float:
    text = token.lower()
    has_base = text.startswith(("0x", "0b"))
    if has_base and len(text) <= 130:
        return int(text, 0)
    if text.isdigit() and len(text) <= MOST_INTEGER_DIGITS:
        return int(text)
    if has_base or float(text) == float("inf"):
        raise QueryError("This number is too large.", span_of(token))
    return float(text)
