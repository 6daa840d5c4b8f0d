"""The one Arrow type that holds all the JSON values found under a key."""

import itertools
import json
from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.jobs import current_job
from workbench.engine.tables import types
from workbench.engine.tables.files.cells.numbers import EXACT_FLOATS
from workbench.engine.tables.types import Type

MOST_NESTING = 32
MOST_KEYS = 10_000


class TooComplex(ValueError):
    """The values pass a limit. The message completes "The file …"."""


class Shape:
    """What has been seen at one place in the rows so far."""

    def __init__(self, depth: int = 0) -> None:
        if depth > MOST_NESTING:
            raise TooComplex(f"nests values more than {MOST_NESTING} levels deep")
        self._depth = depth
        self.kinds: set[type] = set()
        self.fields: dict[str, Shape] = {}
        self._element: Shape | None = None
        self._largest_integer = 0

    def add(self, values: list[Any]) -> None:
        kinds = set(map(type, values))
        self.kinds |= kinds - {type(None)}

        def of_kind(kind: type) -> list[Any]:
            return values if len(kinds) == 1 else [each for each in values if type(each) is kind]

        if int in kinds:
            integers = of_kind(int)
            self._largest_integer = max(self._largest_integer, max(integers), -1 - min(integers))
        if list in kinds:
            self._element = self._element or Shape(self._depth + 1)
            self._element.add(list(itertools.chain.from_iterable(of_kind(list))))
        if dict in kinds:
            by_key = defaultdict(list)
            for key, value in itertools.chain.from_iterable(map(dict.items, of_kind(dict))):
                by_key[key].append(value)
            if len(by_key.keys() | self.fields.keys()) > MOST_KEYS:
                raise TooComplex(f"has objects with more than {MOST_KEYS:,} different keys")
            for key, found in by_key.items():
                self.fields.setdefault(key, Shape(self._depth + 1)).add(found)

    def add_parsed(self, values: pa.Array) -> bool:
        """Add values that Arrow has parsed as `type`. False if that may have lost digits."""
        if types.is_object(values.type):
            fields = zip(values.type.names, values.flatten(), strict=True)
            return all(self.fields[key].add_parsed(field) for key, field in fields)
        if types.is_array(values.type) and self._element is not None:
            return self._element.add_parsed(values.flatten())
        if types.is_number(values.type):
            low, high = (end or 0 for end in pc.min_max(values).as_py().values())
            if types.is_float(values.type):
                return max(high, -low) < EXACT_FLOATS
            self._largest_integer = max(self._largest_integer, high, -1 - low)
        return True

    @property
    def is_plain(self) -> bool:
        """Whether Arrow can parse the values as `type`."""
        inner = [*self.fields.values(), *filter(None, [self._element])]
        is_uniform = len(self.kinds) < 2 or self.type == types.FLOAT
        return is_uniform and self._largest_integer < 2**63 and all(each.is_plain for each in inner)

    @property
    def type(self) -> Type:
        """Text where the values have no other type in common."""
        if self.kinds == {int} and self._largest_integer < 2**63:
            return types.INTEGER
        if self.kinds == {int} and self._largest_integer < 10**types.MOST_DECIMAL_DIGITS:
            return pa.decimal128(types.MOST_DECIMAL_DIGITS, 0)
        if self.kinds in ({float}, {int, float}) and self._largest_integer < EXACT_FLOATS:
            return types.FLOAT
        if self.kinds == {bool}:
            return types.BOOL
        if self.kinds == {list} and self._element is not None:
            return types.array_of(self._element.type)
        if self.kinds == {dict}:
            return types.object_of((key, shape.type) for key, shape in self.fields.items())
        return types.STRING if self.kinds else types.NULL

    def to_arrow(self, values: list[Any]) -> pa.Array:
        """Values that were added before, as an array of `type`."""
        current_job().check()
        type = self.type
        if type == types.STRING and self.kinds != {str}:
            return spell(values)
        if not pa.types.is_nested(type):
            return pa.array(values, type, from_pandas=type == types.FLOAT)
        missing = pa.array([each is None for each in values], types.BOOL)
        if types.is_array(type) and self._element is not None:
            lists = [each or () for each in values]
            offsets = pa.array(itertools.accumulate(map(len, lists), initial=0), types.INTEGER)
            elements = self._element.to_arrow(list(itertools.chain.from_iterable(lists)))
            return pa.LargeListArray.from_arrays(offsets, elements, mask=missing)
        if not self.fields:
            return pa.array(values, type)
        fields = [
            shape.to_arrow([each.get(key) if each else None for each in values])
            for key, shape in self.fields.items()
        ]
        return pa.StructArray.from_arrays(fields, fields=list(type), mask=missing)


def spell(values: list[Any]) -> pa.Array:
    """Strings as they are, and other values as JSON."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    texts = [each if each is None or type(each) is str else encode(each) for each in values]
    return pa.array(texts, types.STRING)
