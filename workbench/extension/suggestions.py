"""What could stand at the cursor. A query being typed does not parse, so this reads patterns."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from workbench.engine.aql.vocabulary import FUNCTIONS, KEYWORDS
from workbench.engine.errors import WorkbenchError
from workbench.engine.tables import types
from workbench.engine.tables.source import Source
from workbench.engine.tables.sources import as_source, is_table

WORD = r"[^\W\d]\w*"
_NAME = rf"(?:{WORD}|`[^`\n]*`)"
_STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_COMMENT = r"//.*|(?<!\S)--.*|--(?!\S).*|/\*(?s:.*?)(?:\*/|\Z)"

_QUOTED_OR_COMMENT = re.compile(rf"(?P<quoted>{_STRING}|`[^`\n]*`)|{_COMMENT}")
_LOOP = re.compile(rf"\bFOR\s+({_NAME})\s+IN\s+(@@\w+|{_NAME}(?:\.{_NAME})*|{_STRING})", re.I)
_NAMES = rf"{_NAME}(?:\s*,\s*{_NAME})*"
_DECLARED = re.compile(rf"\b(?:FOR|INTO)\s+({_NAMES})|({_NAME})\s*=(?![=~])", re.I)
_END = rf"(?:{_STRING}|@?{_NAME}(?:\.{_NAME})*)"
# Gives the variable for the edge, and the first edge table.
_TRAVERSAL = re.compile(
    rf"\bFOR\s+{_NAME}\s*,\s*({_NAME})(?:\s*,\s*{_NAME})?\s+IN\s+(?:\S+\s+)?"
    rf"(?:OUTBOUND|INBOUND|ANY)\s+(?:SHORTEST_PATH\s+{_END}\s+TO\s+)?{_END}\s+"
    rf"(@@\w+|{_NAME}|{_STRING})",
    re.I,
)

# These end at the cursor.
_FILE = re.compile(r"""\bIN\s+["'](?P<typed>[^"'\n]*)\Z""", re.I)
_ATTRIBUTE = re.compile(rf"(?<![\w.@])(?P<path>(?:{_NAME}\.)+)(?P<typed>`[^`\n]*|\w*)\Z")
_BIND = re.compile(r"(?P<sign>@@?)\w*\Z")
_LAST_WORD = re.compile(rf"(?P<loop>\bFOR\s+{_NAMES}\s+IN\s+)?(?P<typed>\w*)\Z", re.I)

type Suggestion = tuple[str, str]  # the text, and a kind that Jupyter has an icon for


def suggest(before: str, after: str, variables: Mapping[str, Any]) -> tuple[str, list[Suggestion]]:
    """The text before the cursor that is being completed, and what could replace it."""
    before, after = _without_comments(before), _without_comments(after)
    if match := _FILE.search(before):
        return match["typed"], _files(match["typed"])
    if match := _ATTRIBUTE.search(before):
        loops = _loops(after) | _loops(before)
        columns = _attributes(re.findall(_NAME, match["path"]), loops, variables)
        fitting = starting(match["typed"].removeprefix("`"), columns)
        return match[0], [(match["path"] + _quote(name), "property") for name in fitting]

    if (bound := binds(before, variables)) is not None:
        return bound

    tables = [name for name, value in variables.items() if is_table(value)]
    match = _LAST_WORD.search(before)
    assert match  # it matches the empty text
    declarations = _DECLARED.findall(before[: match.start()])
    declared = (name for names in declarations for name in re.findall(_NAME, " ".join(names)))
    candidates: dict[str, Iterable[str]] = {"instance": dict.fromkeys(declared), "class": tables}
    if not match["loop"]:
        candidates |= {"keyword": KEYWORDS, "function": FUNCTIONS}
    elif match["typed"]:
        candidates["keyword"] = ("OUTBOUND", "INBOUND", "ANY")
    typed = match["typed"]
    return typed, [
        (name, kind) for kind, names in candidates.items() for name in starting(typed, names)
    ]


def binds(before: str, variables: Mapping[str, Any]) -> tuple[str, list[Suggestion]] | None:
    """None unless the text ends in the start of an `@name`."""
    if (match := _BIND.search(before)) is None:
        return None
    names = (match["sign"] + name for name, value in variables.items() if _can_be_bound(value))
    return match[0], [(name, "param") for name in starting(match[0], names)]


def _loops(text: str) -> dict[str, str]:
    return dict(_LOOP.findall(text) + _TRAVERSAL.findall(text))


def _without_comments(text: str) -> str:
    return _QUOTED_OR_COMMENT.sub(lambda match: match["quoted"] or " ", text)


def starting(typed: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if name.lower().startswith(typed.lower())]


def _quote(name: str) -> str:
    return name if re.fullmatch(WORD, name) else f"`{name}`"


def _can_be_bound(value: object) -> bool:
    return not callable(value) and not isinstance(value, ModuleType)


def _files(typed: str) -> list[Suggestion]:
    paths = sorted(glob.glob(glob.escape(typed) + "*"))  # noqa: PTH207 (keeps the spelling typed)
    return [(path + "/" if Path(path).is_dir() else path, "path") for path in paths]


def _attributes(
    path: list[str], loops: dict[str, str], variables: Mapping[str, Any]
) -> Sequence[str]:
    """The columns of the table that a variable loops over, or the fields inside one of them."""
    # `FOR i IN o.items` makes `i.` the same as `o.items.`. Popping ends a circle of loops.
    while re.fullmatch(rf"{_NAME}(\.{_NAME})+", loops.get(path[0], "")):
        path = re.findall(_NAME, loops.pop(path[0])) + path[1:]
    if path[0] not in loops:
        return []
    named = loops[path[0]]
    table = named[1:-1] if named[0] in "\"'" else variables.get(named.strip("@`"))
    return fields(table, [name.strip("`") for name in path[1:]])


def peek(table: Any) -> Source | None:
    if isinstance(table, pa.RecordBatchReader):  # a key press must not use it up
        table = table.schema.empty_table()
    if not is_table(table) and not isinstance(table, str | os.PathLike):
        return None
    try:
        return as_source(table)
    except WorkbenchError:  # running the query will explain
        return None


def fields(table: Any, path: list[str]) -> Sequence[str]:
    """The columns of what may be a table, or the fields inside the one that `path` leads to."""
    source = peek(table)
    try:
        return [] if source is None else _fields(source, path)
    except WorkbenchError:
        return []


def _fields(source: Source, path: list[str]) -> Sequence[str]:
    if not path:
        return source.names
    if path[0] not in source.names:
        return []
    fields = {field.name: field.type for field in source.scan(path[:1]).schema}
    for name in path:
        type = fields.get(name, types.NULL)
        type = type.value_type if types.is_array(type) else type
        fields = {field.name: field.type for field in type} if types.is_object(type) else {}
    return list(fields)
