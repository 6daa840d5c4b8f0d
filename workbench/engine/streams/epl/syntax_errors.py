"""The parser's errors, put in the user's words."""

import re

import lark

from workbench.engine.errors import QueryError, Span, suggest
from workbench.engine.streams.epl.keywords import CLAUSES, MICROSECONDS, PATTERNS

UNITS_HINT = "The units are ms, s, m, h and d, or those words in full."

_PIECE = re.compile(r"\w+|&&|\|\||->|.", re.DOTALL)
_HINTS = {
    "&&": "Write `AND`.",
    "||": "Write `OR`, or join text with CONCAT.",
    "!": "Write `NOT`.",
    "#": "A comment starts with `--`.",
    "`": 'Put a name in double quotes: `"unit price"`.',
    "FILTER": "Write `WHERE`.",
    "FOR": "A rule reads `SELECT ... FROM stream WHERE ...`.",
    "GROUP": "Write `GROUP BY field`.",
    "PARTITION": "Write `GROUP BY field`.",
    "ORDER": "A rule's rows come in event order. To sort them, query its result with AQL.",
    "LIMIT": "A rule has no LIMIT. Query its result with AQL.",
    "JOIN": "A rule has no JOIN. Join tables with AQL first, or join the windows of feeds.",
    "AFTER": "Write `AFTER MATCH SKIP PAST LAST` or `AFTER MATCH SKIP TO NEXT`.",
    "ON": "Write `ON MATCH ALERT`, or `ACTION alert('channel')`.",
    "CREATE": "Write `CREATE RULE name AS` first in a rule, and separate rules with `;`.",
}
# Mistakes that show in the text up to and including the piece that the parser refused.
_HINTS_BY_CONTEXT = {
    r"[(,]\s*(SEQ|SEQUENCE|AND|OR|NOT|REPEAT)\s*\(": "Patterns do not nest. Chain two rules.",
    r"(\bSELECT|,)\s*FROM\s+\w+": "A value is missing before FROM.",
    r"\bGROUP\s+BY\s[\w\s,.]*[(+*/-]": "GROUP BY takes fields. Compute a key in a rule of its own.",
    r"\bCREATE\s+RULE\s+\w+\s+\w+": "Write `AS` after the rule's name.",
}
_UNCLOSED = {"'": "string", '"': "name"}
_MARKS = {"CLOSE": ")", "RSQB": "]", "CLOSE_CURLY": "}", "COMMA": ",", "LPAR": "(", "END": "END"}


def explain_syntax_error(text: str, error: lark.UnexpectedInput) -> QueryError:
    expected = set(error.interactive_parser.choices())
    if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
        end = len(text.rstrip()) if error.token.end_pos is None else error.token.end_pos
        hint = _wanted(error.interactive_parser.accepts())
        return QueryError("The rule ends too early.", Span(end, end), hint=hint)

    start = error.pos_in_stream or 0
    match = _PIECE.match(text, start)
    piece = match[0] if match else ""
    span = Span(start, start + len(piece))
    if piece in _UNCLOSED and isinstance(error, lark.UnexpectedCharacters):
        return QueryError(f"This {_UNCLOSED[piece]} is never closed.", span)
    after_number = re.search(r"(?<![\w.])[0-9.]+\s*$", text[max(0, start - 40) : start])
    known = piece.upper() in _HINTS or suggest(piece, CLAUSES)
    if after_number and piece.isalpha() and not (known and "$END" in expected):
        hint = f"{suggest(piece, MICROSECONDS)} {UNITS_HINT}".lstrip()
        return QueryError(f"There is no time unit named `{piece[:40]}`.", span, hint=hint)
    hint = _hint(piece, error.interactive_parser.accepts(), text[: span.end])
    return QueryError(f"Syntax error at `{piece[:40]}`.", span, hint=hint)


def _hint(piece: str, expected: set[str], so_far: str) -> str:
    for pattern, hint in _HINTS_BY_CONTEXT.items():
        if re.search(f"{pattern}$", so_far[-200:], re.IGNORECASE):
            return hint
    if "SEQ" in expected:
        return suggest(piece, PATTERNS, "patterns") if "AND" in expected else "STRICT needs SEQ."
    if piece.upper() in _HINTS:
        return _HINTS[piece.upper()]
    if "HAVING" in expected and (nearest := suggest(piece, CLAUSES)):
        return nearest
    if "_AS" in expected and piece.isidentifier():
        return f"To name a value, write `AS {piece[:40]}`."
    return _wanted(expected)


def _wanted(expected: set[str]) -> str:
    if "SIGN" in expected and "NUMBER" in expected:
        return "A value is missing here."
    if "DURATION" in expected:
        return "A size is missing here, like `5 MINUTES`."
    if "SKIP" in expected:
        return "Expected `PAST LAST` or `TO NEXT`."
    if "NAME" in expected:
        return "A name is missing here."
    if "HAVING" in expected:
        return f"A clause should follow here: {', '.join(CLAUSES[2:])}."
    wanted = [f"`{mark}`" for terminal, mark in _MARKS.items() if terminal in expected]
    return f"Expected {' or '.join(wanted)}." if wanted else ""
