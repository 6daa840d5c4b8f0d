"""The parser's errors, put in the user's words."""

import re

import lark

from workbench.engine.aql.keywords import KEYWORDS, RESERVED, WRITES
from workbench.engine.errors import QueryError, Span, suggest

_PIECE = re.compile(r"\w+|/\*|<>|.", re.DOTALL)
_OTHER_SEARCH = re.compile(
    r"\b(?:OUTBOUND|INBOUND|ANY)\s+(K_SHORTEST_PATHS|K_PATHS|ALL_SHORTEST_PATHS)\b", re.IGNORECASE
)

_HINTS = {
    "=": "Compare with `==`.",
    "<>": "Write `!=`.",
    ";": "A query ends with its RETURN, and needs no `;`.",
    "&": "Write `AND` or `&&`.",
    "|": "Write `OR` or `||`.",
    "#": "A comment starts with `//`.",
    "^": "Write `POW(base, exponent)`.",
    "SELECT": "A query reads `FOR row IN table FILTER ... RETURN ...`.",
    "SEARCH": "SEARCH is not supported. Write `FILTER`.",
    "WHERE": "Write `FILTER`.",
    "HAVING": "Write `FILTER` after the `COLLECT`.",
    "GROUP": "Write `COLLECT key = ... AGGREGATE total = SUM(...)`.",
    "ORDER": "Write `SORT`.",
    "JOIN": "Write a second `FOR`, and a `FILTER` that matches its rows to the first.",
    **dict.fromkeys(
        ("LEFT", "OUTER"), "For a left join, write `LET b = FIRST(FOR b IN t FILTER ... RETURN b)`."
    ),
    "NULLS": "Null sorts first, or last with DESC. To move it, write `SORT x == null, x`.",
    "NONE": "A missing value is `null`.",
    "IS": "Write `== null` or `!= null`.",
    "AS": "Name values in an object: `RETURN { name: value }`.",
    "BETWEEN": "Write `x >= low AND x <= high`.",
    "OFFSET": "Write `LIMIT skip, count`.",
    "DISTINCT": "`DISTINCT` follows `RETURN`. To count, write `COUNT_DISTINCT(value)`.",
}
# Mistakes that show in the text up to and including the piece that the parser refused.
_HINTS_BY_CONTEXT = {
    r"\bCASE\s+\w+": "Write `condition ? this : that`.",
    r"\bIN\s*\([^()]*,": "An array is written in square brackets: `IN [a, b]`.",
    r"\bCOLLECT\s[^.]*\.": "Name each key, as in `COLLECT city = row.city`.",
    r"[{,]\s*\w+\.": "Name each value, as in `{ city: row.city }`.",
}
_UNCLOSED = {'"': "string", "'": "string", "`": "name", "/*": "comment"}
_CLOSERS = {"CLOSE": ")", "CLOSE_SQUARE": "]", "CLOSE_CURLY": "}"}


def explain_syntax_error(text: str, error: lark.UnexpectedInput) -> QueryError:
    expected = error.interactive_parser.accepts()
    if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
        end = len(text.rstrip()) if error.token.end_pos is None else error.token.end_pos
        return QueryError("The query ends too early.", Span(end, end), hint=_wanted(expected))

    start = error.pos_in_stream or 0
    match = _PIECE.match(text, start)
    piece = match[0] if match else ""
    span = Span(start, start + len(piece))
    word = piece.upper()
    if word in WRITES and "RETURN" in expected:
        return QueryError(f"Queries are read-only, so {word} is refused.", span)
    if word == "REPLACE" and "NUMBER" in expected:
        hint = "To replace text, write `SUBSTITUTE(text, old, new)`."
        return QueryError("REPLACE would write, and queries are read-only.", span, hint=hint)
    if word == "GRAPH" and "TABLE" in expected:
        hint = "Name the edge tables instead, as in `OUTBOUND start roads, ferries`."
        return QueryError("Named graphs (GRAPH) are not supported.", span, hint=hint)
    if search := _OTHER_SEARCH.search(text, max(start - 200, 0), span.end):
        hint = "Use SHORTEST_PATH, or a traversal with a FILTER on its last vertex."
        return QueryError(
            f"{search[1].upper()} is not supported.", Span(*search.span(1)), hint=hint
        )
    if piece in _UNCLOSED and isinstance(error, lark.UnexpectedCharacters):
        return QueryError(f"This {_UNCLOSED[piece]} is never closed.", span)
    if text[start - 1 : start + 1] == "<>":
        word = "<>"
    return QueryError(
        f"Syntax error at `{piece[:40]}`.", span, hint=_hint(word, expected, text[: span.end])
    )


def _hint(word: str, expected: set[str], so_far: str) -> str:
    for pattern, hint in _HINTS_BY_CONTEXT.items():
        if re.search(f"{pattern}$", so_far[-200:], re.IGNORECASE):
            return hint
    if word in _HINTS:
        return _HINTS[word]
    if word in RESERVED and "NAME" in expected and "NUMBER" not in expected:
        return f"{word} is a reserved word. To use it as a name, put it in backticks."
    if "$END" in expected:
        if word in RESERVED:
            return "RETURN ends a query. Put the other clauses before it."
        return "RETURN takes one value. For several columns write `RETURN { a: ..., b: ... }`."
    misspelling = "" if word in KEYWORDS else suggest(word, KEYWORDS)
    return misspelling or _wanted(expected)


def _wanted(expected: set[str]) -> str:
    closers = [f"`{text}`" for terminal, text in _CLOSERS.items() if terminal in expected]
    if "NUMBER" in expected:
        return "A value is missing here."
    if "_TO" in expected:
        return "SHORTEST_PATH reads `start TO goal edges`."
    if "WAY" in expected and not {"RETURN", "TABLE", "_TO"} & expected:
        return "A traversal needs OUTBOUND, INBOUND or ANY here."
    if "TABLE" in expected:
        return "An edge table is missing here."
    if "RETURN" in expected and not closers:
        return "A clause should follow here, and the last one must be RETURN."
    if "NAME" in expected or "WORD" in expected:
        return "A name is missing here."
    marks = {"IN": "IN", "EQUAL": "=", "COLON": ":", "COMMA": ",", "_AGGREGATE": "AGGREGATE"}
    if "SIGN" in expected:
        del marks["IN"]
    wanted = [f"`{text}`" for terminal, text in marks.items() if terminal in expected] + closers
    return f"Expected {' or '.join(wanted)}." if wanted else ""
