"""The options of `wb.read`."""

import codecs
import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.errors import FileError, suggest
from workbench.engine.tables import types
from workbench.engine.tables.types import Type

TYPE_NAMES = {
    "string": types.STRING,
    "int": types.INTEGER,
    "float": types.FLOAT,
    "bool": types.BOOL,
    "date": types.DATE,
    "timestamp": pa.timestamp("us"),
    "time": types.TIME,
}
_SYNONYMS: dict[object, str] = {
    str: "string",
    "str": "string",
    "text": "string",
    int: "int",
    "integer": "int",
    "int64": "int",
    float: "float",
    "float64": "float",
    "double": "float",
    "number": "float",
    bool: "bool",
    "boolean": "bool",
    datetime.date: "date",
    datetime.datetime: "timestamp",
    "datetime": "timestamp",
}


@dataclass(frozen=True)
class Options:
    """What the user said about a file. None leaves the matter to the reader."""

    format: str | None = None
    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    zone: str | None = None
    encoding: str | None = None
    header: int | None = None
    skip: int | None = None
    footer: int | None = None
    types: tuple[tuple[str, Type], ...] | None = None

    def __post_init__(self) -> None:
        separators = ["\t", *(chr(code) for code in range(1, 128) if chr(code) not in '"\r\n')]
        rules = {
            "sheet": (type(self.sheet) in (str, int), "a name, or a position from 0"),
            "sep": (self.sep in separators, 'one ASCII character, such as ";" or "\\t"'),
            "decimal": (self.decimal in (".", ","), '"." or ","'),
            "dayfirst": (isinstance(self.dayfirst, bool), "True or False"),
            "zone": (_is_zone(self.zone), 'a time zone, such as "America/New_York" or "+01:00"'),
            "encoding": (_is_encoding(self.encoding), 'an encoding, such as "cp1250"'),
            "header": (
                self.header is False or (type(self.header) is int and self.header > 0),
                "the number of the line with the column names, from 1, or False",
            ),
            "skip": (type(self.skip) is int and 0 <= self.skip < 50, "a number of rows below 50"),
            "footer": (type(self.footer) is int and self.footer >= 0, "a number of rows"),
        }
        for name, value in self.given():
            valid, expected = rules.get(name, (True, ""))
            if not valid:
                raise FileError(f"`{name}` must be {expected}, not {value!r:.40}.")

    def given(self) -> Iterator[tuple[str, object]]:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None:
                yield field.name, value

    def type_of(self, column: str) -> Type | None:
        return dict(self.types or ()).get(column)


def _is_encoding(name: object) -> bool:
    try:
        return bool("a".encode(codecs.lookup(str(name)).name))
    except LookupError, UnicodeError:
        return False


def _is_zone(name: object) -> bool:
    if not name or not isinstance(name, str):
        return False
    try:
        pc.local_timestamp(pa.scalar(0, pa.timestamp("s", name)))
    except ValueError:
        return False
    return True


def column_types(given: object) -> tuple[tuple[str, Type], ...]:
    """The `types=` option as pairs of a name and a normalised type."""
    if not isinstance(given, Mapping):
        raise FileError('`types` must map column names to types, as in {"zip": "string"}.')
    return tuple((str(name), _type(type)) for name, type in given.items())


def _type(given: object) -> Type:
    if isinstance(given, pa.DataType):
        try:
            return types.normalise(given)
        except TypeError as error:
            raise FileError(f"In `types`, {error}.") from None
    spelling = given if isinstance(given, type) else str(given).lower()
    name = _SYNONYMS.get(spelling, str(spelling))
    if name not in TYPE_NAMES:
        raise FileError(f"There is no type `{given}`.", hint=suggest(name, TYPE_NAMES, "types"))
    return TYPE_NAMES[name]
