"""What a ticket or a descriptor asks for: a table's name, AQL, or JSON."""

import base64
import functools
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import pandas as pd
import pyarrow as pa

from workbench.engine.errors import LimitError, QueryError, TableError
from workbench.engine.flight import batches
from workbench.engine.flight.failures import Refused
from workbench.engine.flight.limits import LONGEST_COMMAND, LONGEST_NAME, LONGEST_PART, size_text
from workbench.engine.tables.frames import to_arrow_column
from workbench.engine.tables.pushdown import EVERY_ROW, Condition, Operator, Request
from workbench.engine.tables.sources import as_source, is_table
from workbench.engine.tables.storage import to_buffer

PART_MARK = b"\0part\0"
FORMS = 'Send AQL, a table\'s name, {"query": "...", "bind": {...}} or {"table": "..."}.'


class Read(NamedTuple):
    """Some columns of a table, or with None all of them."""

    table: str
    columns: tuple[str, ...] | None = None
    request: Request = EVERY_ROW

    @property
    def is_whole(self) -> bool:
        return self.columns is None and self.request == EVERY_ROW

    def encode(self) -> bytes:
        conditions, limit = self.request
        where = [[*test[:2], _pack(pa.table({"value": test.values}))] for test in conditions]
        fields = {"columns": self.columns, "where": where or None, "limit": limit}
        return _json({"table": self.table, **fields})


class Query(NamedTuple):
    """`held` names the result that an earlier call left waiting for this one."""

    text: str
    bind: Mapping[str, Any]
    cache: bool = True
    held: str | None = None

    def encode(self) -> bytes:
        plain = {name: value for name, value in self.bind.items() if _is_json(value)}
        typed = {name: _typed(name, self.bind[name]) for name in self.bind.keys() - plain.keys()}
        fields = {"bind": plain, "arrow": typed, "cache": self.cache, "held": self.held}
        return _json({"query": self.text, **fields})


class Put(NamedTuple):
    """With `rows`, an upload that ends at any other number is not kept."""

    table: str
    rows: int | None = None

    def encode(self) -> bytes:
        return _json({"put": self.table, "rows": self.rows})


class Part(NamedTuple):
    """A shard's part of a query on one of its tables. The answer is one column of bytes."""

    table: str
    task: bytes

    def encode(self) -> bytes:
        return b"".join([PART_MARK, self.table.encode(errors="replace"), b"\0", self.task])


type Command = Read | Query | Put | Part


def decode(content: bytes) -> Command:
    """Short commands recur, and are remembered."""
    return _remembered(content) if len(content) <= LONGEST_NAME else _decode(content)


def _decode(content: bytes) -> Command:
    if content.startswith(PART_MARK) and len(content) <= LONGEST_PART:
        name, _, task = content.removeprefix(PART_MARK).partition(b"\0")
        return Part(name.decode(errors="replace"), task)
    if len(content) > LONGEST_COMMAND:
        message = f"A command, with its binds, may have at most {size_text(LONGEST_COMMAND)}."
        raise LimitError(message, hint="Upload large values as a table.")
    try:
        text = content.decode()
        if not text.lstrip().startswith("{"):
            return Query(text, {})
        return _from_fields(**json.loads(text))
    except ValueError, TypeError, LookupError, RecursionError, OSError, pa.ArrowException:
        raise Refused("The ticket or command is malformed.", hint=FORMS) from None


_remembered = functools.lru_cache(_decode)


def _from_fields(**fields: Any) -> Command:
    build: Any = _query if "query" in fields else _put if "put" in fields else _read
    return build(**fields)


def _query(
    query: Any, bind: Any = None, arrow: Any = None, cache: Any = True, held: Any = None
) -> Query:
    values = dict(_expect(bind, dict, None) or {})
    for name, (kind, packed) in (_expect(arrow, dict, None) or {}).items():
        table = _unpack(packed)
        if kind == "value":
            values[name] = table[0][0].as_py()
        else:
            values[name] = {"array": table.column(0), "table": table}[kind]
    return Query(_expect(query, str), values, _expect(cache, bool), _expect(held, str, None))


def _put(put: Any, rows: Any = None) -> Put:
    return Put(_expect(put, str), _expect(rows, int, None))


def _read(table: Any, columns: Any = None, where: Any = None, limit: Any = None) -> Read:
    if _expect(columns, list, None) is not None:
        columns = tuple(dict.fromkeys(_expect(name, str) for name in columns))
    conditions = tuple(_condition(*test) for test in _expect(where, list, None) or ())
    if _expect(limit, int, None) is not None and (limit < 0 or conditions):
        raise ValueError
    return Read(_expect(table, str), columns, Request(conditions, limit))


def _condition(column: Any, operator: Any, packed: Any) -> Condition:
    values = _unpack(packed).column(0).combine_chunks()
    if operator not in get_args(Operator.__value__) or (operator[0] in "<>" and len(values) != 1):
        raise ValueError
    return Condition(_expect(column, str), operator, values)


def _expect(value: Any, *kinds: type | None) -> Any:
    if (None if value is None else type(value)) not in kinds:
        raise TypeError
    return value


def _json(fields: dict[str, Any]) -> bytes:
    return json.dumps({name: value for name, value in fields.items() if value is not None}).encode()


def _is_json(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_json, value))
    if type(value) is dict:
        return all(type(key) is str and _is_json(item) for key, item in value.items())
    return value is None or type(value) in (bool, int, float, str)


def _typed(name: str, value: Any) -> tuple[str, str]:
    """A bound value that JSON has no form for, as a small Arrow table."""
    try:
        if is_table(value) and len(getattr(value, "shape", "rc")) > 1:
            return "table", _pack(batches.with_nulls(as_source(value).to_arrow()))
        if isinstance(value, (pa.Array, pa.ChunkedArray)):
            return "array", _pack(pa.table({"value": value}))
        if pd.api.types.is_list_like(value) and not isinstance(value, Mapping):
            items = value if isinstance(value, (pd.Series, pd.Index)) else pd.Series(list(value))
            return "array", _pack(pa.table({"value": to_arrow_column(items, name)}))
        return "value", _pack(pa.table({"value": to_arrow_column(pd.Series([value]), name)}))
    except TableError, TypeError, pa.ArrowException:
        message = f"`@{name}` holds a value of type {type(value).__name__} that cannot be sent."
        hint = "A remote query takes numbers, text, times, lists, dicts and tables."
        raise QueryError(message, hint=hint) from None


def _pack(table: pa.Table) -> str:
    return base64.b64encode(to_buffer(table)).decode()


def _unpack(text: str) -> pa.Table:
    table = pa.ipc.open_stream(base64.b64decode(text, validate=True)).read_all()
    if sum(map(batches.weight, table.to_batches())) > LONGEST_COMMAND:
        raise ValueError
    table.validate(full=True)
    return table
