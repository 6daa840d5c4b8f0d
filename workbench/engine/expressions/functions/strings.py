"""String functions. Positions count characters from 0."""

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import QueryError
from workbench.engine.expressions import logic, tree
from workbench.engine.expressions.conversions import fields_of, make_array, map_array, unless_null
from workbench.engine.expressions.functions.kinds import as_text
from workbench.engine.expressions.functions.registry import (
    STRICT_FLAG,
    as_integer,
    as_is,
    define,
)
from workbench.engine.expressions.tree import Constant, Expr, apply, slots
from workbench.engine.tables import types
from workbench.engine.tables.types import BOOL, INTEGER, STRING

WHITESPACE = tree.text(" \t\r\n")
NOTHING = tree.text("")
TEXTS = types.array_of(STRING)


def as_texts(value: Expr) -> Expr:
    """A string, or an array of strings."""
    if not types.is_array(value.type):
        return as_text(value)
    if isinstance(value, tree.Array):
        return tree.Array(TEXTS, tuple(map(as_text, value.args)))
    return map_array(value, as_text)


@define("CONCAT", as_is)
def concat(value: Expr, *others: Expr) -> Expr:
    if not others:
        return concat_separator(NOTHING, value)
    parts = [as_text(part) for part in (value, *others)]
    return apply(f"concat({slots(len(parts))})", STRING, *parts)


@define("CONCAT_SEPARATOR", as_text, as_is)
def concat_separator(separator: Expr, value: Expr, *others: Expr) -> Expr:
    parts = [as_text(part) for part in (value, *others)] if others else [as_texts(value)]
    sql = f"concat_ws(coalesce({{0}}, ''), {slots(len(parts), first=1)})"
    return apply(sql, STRING, separator, *parts)


@define("LOWER", as_text)
def lower(text: Expr) -> Expr:
    return apply("lower({0})", STRING, text)


@define("UPPER", as_text)
def upper(text: Expr) -> Expr:
    # DuckDB would write the rare capital sharp s.
    return apply("upper(replace({0}, 'ß', 'SS'))", STRING, text)


@define("TRIM", as_text, as_is)
def trim(text: Expr, characters: Expr = WHITESPACE) -> Expr:
    if types.is_number(characters.type):
        sql = (
            "CASE WHEN {2} = 1 THEN ltrim({0}, {1}) WHEN {2} = 2 THEN rtrim({0}, {1})"
            " WHEN {2} IS NOT NULL THEN trim({0}, {1}) END"
        )
        return apply(sql, STRING, text, WHITESPACE, characters)
    return apply("trim({0}, {1})", STRING, text, as_text(characters))


@define("LTRIM", as_text)
def trim_left(text: Expr, characters: Expr = WHITESPACE) -> Expr:
    return apply("ltrim({0}, {1})", STRING, text, characters)


@define("RTRIM", as_text)
def trim_right(text: Expr, characters: Expr = WHITESPACE) -> Expr:
    return apply("rtrim({0}, {1})", STRING, text, characters)


def as_length(value: Expr) -> Expr:
    sql = "CASE WHEN {0} < 0 THEN 0 WHEN {0} > 2147483647 THEN 2147483647 ELSE {0} END"
    return apply(sql, INTEGER, as_integer(value))


@define("LEFT", as_text, as_length)
def left(text: Expr, length: Expr) -> Expr:
    return apply("left({0}, {1})", STRING, text, length)


@define("RIGHT", as_text, as_length)
def right(text: Expr, length: Expr) -> Expr:
    return apply("right({0}, {1})", STRING, text, length)


@define("SUBSTRING", as_text, as_integer, as_length)
def substring(text: Expr, start: Expr, length: Expr | None = None) -> Expr:
    sql = "CASE WHEN {1} < 0 THEN greatest(length({0}) + {1}, 0) ELSE {1} END"
    first = as_length(apply(sql, INTEGER, text, start))
    if length is None:
        return apply("substring({0}, {1} + 1)", STRING, text, first)
    return apply("substring({0}, {1} + 1, {2})", STRING, text, first, length)


@define("CHAR_LENGTH", as_text)
def char_length(text: Expr) -> Expr:
    return apply("length({0})", INTEGER, text)


@define("CONTAINS", as_text, as_text, STRICT_FLAG)
def contains(text: Expr, part: Expr, give_position: bool = False) -> Expr:
    if give_position:
        return find_first(text, part)
    return logic.is_true(apply("contains({0}, {1})", BOOL, text, part))


@define("STARTS_WITH", as_text, as_texts, as_integer)
def starts_with(text: Expr, prefix: Expr, matches: Expr | None = None) -> Expr:
    if prefix.type == STRING:
        return logic.is_true(apply("starts_with({0}, {1})", BOOL, text, prefix))
    sql = "len(list_filter({1}, lambda prefix: starts_with({0}, prefix))) >= {2}"
    return logic.is_true(apply(sql, BOOL, text, prefix, matches or tree.integer(1)))


@define("FIND_FIRST", as_text, as_text, as_length)
def find_first(text: Expr, part: Expr, start: Expr | None = None, end: Expr | None = None) -> Expr:
    if start is None:
        return apply("strpos({0}, {1}) - 1", INTEGER, text, part)
    if end is not None:
        text = apply("left({0}, {1} + 1)", STRING, text, end)
    found = find_first(substring(text, start), part)
    return apply("CASE WHEN {0} < 0 THEN -1 ELSE {0} + {1} END", INTEGER, found, start)


@define("SPLIT", as_text, as_texts, as_length)
def split(text: Expr, separator: Expr, limit: Expr | None = None) -> Expr:
    if separator.type == STRING:
        parts = unless_null(separator, apply("string_split({0}, {1})", TEXTS, text, separator))
    else:
        never = r"'[^\s\S]'"
        sql = f"string_split_regex({{0}}, CASE WHEN len({{2}}) = 0 THEN {never} ELSE {{1}} END)"
        parts = apply(sql, TEXTS, text, _any_pattern(separator), separator)
    return parts if limit is None else apply("list_slice({0}, 1, {1})", TEXTS, parts, limit)


def _any_pattern(texts: Expr) -> Expr:
    sql = "array_to_string(list_transform({0}, lambda part: regexp_escape(part)), '|')"
    return apply(sql, STRING, texts)


@define("SUBSTITUTE", as_text, as_is, as_is, as_length)
def substitute(
    text: Expr, search: Expr, replacement: Expr | None = None, limit: Expr | None = None
) -> Expr:
    if types.is_object(search.type):
        mapping = fields_of(search)
        limit = None if replacement is None else as_length(replacement)
        search = make_array([tree.text(key) for key in mapping])
        replacement = make_array([as_text(value) for value in mapping.values()])
    search, replacement = as_texts(search), as_texts(replacement or NOTHING)
    if search.type == replacement.type == STRING and limit is None:
        return apply("replace({0}, {1}, {2})", STRING, text, search, replacement)
    given = search
    if search.type == STRING:
        search = make_array([search])

    # One pass over the text, so that a replacement is never replaced again.
    pattern = _any_pattern(apply("list_filter({0}, lambda part: part <> '')", TEXTS, search))
    new = "{3}" if replacement.type == STRING else "coalesce({3}[list_position({2}, pair[2])], '')"
    if limit is not None:
        new = f"CASE WHEN nth <= {{4}} THEN {new} ELSE pair[2] END"
    sql = (
        "CASE WHEN {1} = '' THEN {0} WHEN {0} IS NOT NULL THEN array_to_string(list_transform("
        "list_zip(string_split_regex({0}, {1}), regexp_extract_all({0}, {1})), lambda pair, nth:"
        f" pair[1] || CASE WHEN pair[2] IS NULL THEN '' ELSE {new} END), '') END"
    )
    result = apply(sql, STRING, text, pattern, search, replacement, *([limit] if limit else []))
    for argument in (given, replacement, limit or NOTHING):
        result = unless_null(argument, result)
    return result


@define("LIKE", as_text, as_text, STRICT_FLAG)
def like(text: Expr, pattern: Expr, ignore_case: bool = False) -> Expr:
    operator = "ILIKE" if ignore_case else "LIKE"
    if isinstance(pattern, Constant) and "\\" not in str(pattern.value):
        return logic.is_true(apply(f"{{0}} {operator} {{1}}", BOOL, text, pattern))
    # A backslash before anything but a wildcard or a backslash stands for itself.
    escaped = r"regexp_replace({1}, '\\([%_\\])|(\\)', '\\\1\2', 'g')"
    return logic.is_true(apply(f"{{0}} {operator} {escaped} ESCAPE '\\'", BOOL, text, pattern))


def as_pattern(value: Expr) -> Expr:
    pattern = as_text(value)
    if isinstance(pattern, Constant) and isinstance(pattern.value, str):
        try:
            pc.match_substring_regex([""], pattern.value)  # the same library as DuckDB's
        except pa.ArrowInvalid as error:
            raise QueryError(f"{error}.") from None
    return pattern


def _matched(sql: str, type: types.Type, text: Expr, pattern: Expr, *others: Expr) -> Expr:
    """A use of a pattern. One that is computed is checked on each row."""
    result = apply(sql, type, text, pattern, *others)
    if isinstance(pattern, Constant):
        return result
    failure = logic.fail_on(pattern, "is not a valid regular expression.", type)
    sql = "CASE WHEN {0} IS NOT NULL AND try(regexp_matches('', {0})) IS NULL THEN {1} ELSE {2} END"
    return apply(sql, type, pattern, failure, result)


@define("REGEX_TEST", as_text, as_pattern, STRICT_FLAG)
def regex_test(text: Expr, pattern: Expr, ignore_case: bool = False) -> Expr:
    sql = f"regexp_matches({{0}}, {{1}}, '{'i' if ignore_case else 'c'}')"
    return logic.is_true(_matched(sql, BOOL, text, pattern))


@define("REGEX_REPLACE", as_text, as_pattern, as_text, STRICT_FLAG)
def regex_replace(text: Expr, pattern: Expr, replacement: Expr, ignore_case: bool = False) -> Expr:
    # AQL writes a group as $1 and a dollar sign as \$. DuckDB has \1, and doubles a backslash.
    doubled = r"replace({2}, '\', '\\')"
    groups = rf"regexp_replace({doubled}, '\$(\d)', '\\\1', 'g')"
    dollars = rf"regexp_replace({groups}, '\\\\(?:\\(\d)|\$)', '$\1', 'g')"
    sql = f"regexp_replace({{0}}, {{1}}, {dollars}, '{'gi' if ignore_case else 'g'}')"
    return _matched(sql, STRING, text, pattern, replacement)
