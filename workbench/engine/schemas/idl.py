"""The JSON form of a schema, read and written. `rules` judges what it says."""

import json
import re
from collections.abc import Sequence
from typing import Any

from workbench.engine.errors import LimitError, SchemaError
from workbench.engine.schemas.model import Field, Problem, Table, refuse

FORMAT_VERSION = 1
MOST_BYTES = 32 * 2**20
LONGEST_NAME = 1000
INVALID = "The schema is not valid"

_FLAGS = {
    "isRequired": "required",
    "isNullable": "nullable",
    "isAscSortKey": "ascending",
    "isDesSortKey": "descending",
    "isFrequentlyUsed": "frequently_used",
    "isDerived": "derived",
    "hasLargeList": "large_list",
}


def parse_json(text: str | bytes) -> Any:
    if len(text) > MOST_BYTES:
        raise LimitError(f"The schema is longer than the limit of {MOST_BYTES // 2**20} MiB.")
    try:
        # A default written as a number keeps its digits.
        return json.loads(text, parse_float=str)
    except RecursionError:
        raise LimitError("The schema's JSON is nested too deeply.") from None
    except ValueError as error:
        raise SchemaError(f"The schema is not JSON: {error}.") from None


def from_plain(plain: Any) -> tuple[str, list[Table]]:
    """The schema's name and its tables."""
    problems: list[Problem] = []
    schema = _Entry(plain, "schema", problems)
    if (version := schema.whole("formatVersion", FORMAT_VERSION)) > FORMAT_VERSION:
        message = f"The schema has format version {version}, and {FORMAT_VERSION} is the newest."
        raise SchemaError(message, hint="Upgrade Workbench to read it.")
    name = schema.name("schema")
    tables = [
        _read_table(_Entry(item, f"table_list[{at}]", problems))
        for at, item in enumerate(schema.items("table_list"))
    ]
    refuse(INVALID, problems)
    return name, tables


def _read_table(entry: _Entry) -> Table:
    name = entry.name("table")
    entry.place = name or entry.place
    fields = [
        _read_field(_Entry(item, f"{entry.place}.fields[{at}]", entry.problems), entry.place)
        for at, item in enumerate(entry.items("fields"))
    ]
    fields.sort(key=lambda field: (field.derived, field.id))
    return Table(name, entry.whole("version", 1), tuple(fields))


def _read_field(entry: _Entry, table: str) -> Field:
    name = entry.name("name")
    if name:
        entry.place = f"{table}.{name}"
    column = entry.text("column")
    return Field(
        id=entry.whole("id"),
        name=name,
        column=name if column is None else column,
        type=entry.name("type"),
        default=entry.text("default"),
        **{attribute: entry.flag(key) for key, attribute in _FLAGS.items()},
    )


class _Entry:
    """A JSON object. What is wrong with it is noted, so that one reading finds every fault."""

    def __init__(self, value: Any, place: str, problems: list[Problem]) -> None:
        self.place = place
        self.problems = problems
        if not isinstance(value, dict):
            refuse(INVALID, [*problems, Problem("malformed", place, "must be a JSON object")])
        self._values: dict[str, Any] = value

    def _expected(self, key: str, what: str) -> None:
        fault = "is missing" if self._values.get(key) is None else f"must be {what}"
        self.problems.append(Problem("malformed", self.place, f"`{key}` {fault}"))

    def name(self, key: str) -> str:
        value = self._values.get(key)
        if isinstance(value, str) and len(value) <= LONGEST_NAME and value.isprintable():
            return value
        self._expected(key, f"a string of at most {LONGEST_NAME:,} printable characters")
        return ""

    def text(self, key: str) -> str | None:
        value = self._values.get(key)
        if isinstance(value, (bool, float)) or (isinstance(value, int) and abs(value) < 10**40):
            return json.dumps(value)
        if value is None or (isinstance(value, str) and not re.search("[\ud800-\udfff]", value)):
            return value
        self._expected(key, "a string of Unicode characters")
        return None

    def whole(self, key: str, default: int | None = None) -> int:
        value = self._values.get(key)
        if value is None and default is not None:
            return default
        if type(value) is int and abs(value) < 10**9:
            return value
        if isinstance(value, str) and re.fullmatch("[+-]?[0-9]{1,9}", value):
            return int(value)
        self._expected(key, "a whole number of at most nine digits")
        return 0

    def flag(self, key: str) -> bool:
        value = self._values.get(key)
        if isinstance(value, str) and value.lower() in ("true", "false"):
            return value.lower() == "true"
        if not isinstance(value, (bool, type(None))):
            self._expected(key, "true or false")
        return value is True

    def items(self, key: str) -> list[Any]:
        value = self._values.get(key)
        if isinstance(value, list):
            return value
        self._expected(key, "a list")
        return []


def to_plain(name: str, tables: Sequence[Table]) -> dict[str, Any]:
    table_list = [
        {"table": table.name, "version": table.version, "fields": list(map(_plain, table.fields))}
        for table in tables
    ]
    return {"schema": name, "formatVersion": FORMAT_VERSION, "table_list": table_list}


def _plain(field: Field) -> dict[str, Any]:
    plain: dict[str, Any] = {"id": field.id, "name": field.name, "type": field.type}
    if field.column != field.name:
        plain["column"] = field.column
    if field.default is not None:
        plain["default"] = field.default
    return plain | {key: True for key, attribute in _FLAGS.items() if getattr(field, attribute)}
