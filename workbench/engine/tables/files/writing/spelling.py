"""Columns of any type as text, and as JSON. A NaN is spelt as a null is."""

import base64
import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.files.cells import raw


def join(*parts: pa.Array | str) -> pa.Array:
    """Text joined row by row. A row is null if any of its parts is."""
    texts = [pa.scalar(part, types.STRING) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, pa.scalar("", types.STRING))


def concatenated(texts: pa.Array) -> pa.Buffer:
    """The bytes of all the texts, one after another."""
    bounds = raw.bounds(texts)
    return texts.buffers()[2][bounds[0] : bounds[-1]]


def as_text(values: pa.Array) -> pa.Array:
    """Values of a normalised type. Times are ISO 8601, bytes Base64, and nested values JSON."""
    type = values.type
    if pa.types.is_nested(type):
        return pc.if_else(values.is_valid(), as_json(values), None)
    if types.is_float(type):
        # The point keeps a column of whole floats from being read back as integers.
        texts = pc.if_else(pc.is_nan(values), None, values).cast(types.STRING)
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        return pc.if_else(is_whole, join(texts, ".0"), texts)
    if types.is_timestamp(type) or pa.types.is_time(type):
        return _instants(values)
    if types.is_duration(type):
        digits = 9 if type.unit == "ns" else 6
        counts = values.view(types.INTEGER).to_pylist()
        return _texts([None if count is None else _duration(count, digits) for count in counts])
    if type == types.BINARY:
        contents = values.to_pylist()
        return _texts([None if each is None else base64.b64encode(each) for each in contents])
    if pa.types.is_decimal(type) and type.scale > 6:  # Arrow would write 1E-7
        return _texts([None if each is None else f"{each:f}" for each in values.to_pylist()])
    return values.cast(types.STRING)


def _texts(texts: Sequence[str | bytes | None]) -> pa.Array:
    return pa.array(texts, types.STRING)


def _instants(values: pa.Array) -> pa.Array:
    zone = getattr(values.type, "tz", None)
    local = pc.local_timestamp(values) if zone else values
    texts = pc.ascii_rtrim(pc.ascii_rtrim(local.cast(types.STRING), "0"), ".")
    if not zone:
        return texts
    per_second = 10**9 if values.type.unit == "ns" else 10**6
    ahead = pc.subtract(local.view(types.INTEGER), values.view(types.INTEGER))
    offsets = pc.divide(ahead, per_second).dictionary_encode()
    if any(seconds % 60 for seconds in offsets.dictionary.to_pylist()):
        # Local mean time, before about 1900, has offsets that ISO 8601 cannot write.
        return _instants(values.cast(pa.timestamp(values.type.unit, "UTC")))
    spelt = _texts([_offset(seconds) for seconds in offsets.dictionary.to_pylist()])
    return join(texts, spelt.take(offsets.indices))


def _offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def _duration(count: int, digits: int) -> str:
    """
    >>> _duration(-90_500_000, 6)
    'PT-90.5S'
    """
    seconds, fraction = divmod(abs(count), 10**digits)
    number = f"{seconds}.{fraction:0{digits}}".rstrip("0").removesuffix(".")
    return f"PT{'-' * (count < 0)}{number}S"


def as_json(values: pa.Array) -> pa.Array:
    """Values of a normalised type as JSON, which has no infinity: that too is `null`."""
    type = values.type
    if types.is_object(type):
        texts = pc.if_else(values.is_valid(), as_objects(type.names, values.flatten()), None)
    elif types.is_array(type):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        offsets = pa.array(np.concatenate([[0], np.cumsum(lengths)]), types.INTEGER)
        elements = as_json(values.flatten())
        lists = pa.LargeListArray.from_arrays(offsets, elements, mask=values.is_null())
        texts = join("[", pc.binary_join(lists, pa.scalar(",", types.STRING)), "]")
    elif types.is_float(type):
        texts = as_text(pc.if_else(pc.is_finite(values), values, None))
    elif types.is_number(type) or type in (types.BOOL, types.NULL):
        texts = as_text(values)
    elif types.is_timestamp(type):
        texts = join('"', pc.replace_substring(as_text(values), " ", "T"), '"')
    else:
        texts = _json_strings(as_text(values))
    return texts.fill_null("null")


def as_objects(names: list[str], columns: list[pa.Array]) -> pa.Array | pa.Scalar:
    parts: list[pa.Array | str] = []
    for name, column in zip(names, columns, strict=True):
        parts += [f"{',' * bool(parts)}{json.dumps(name, ensure_ascii=False)}:", as_json(column)]
    return join("{", *parts, "}")


def _json_strings(texts: pa.Array) -> pa.Array:
    if pc.any(pc.match_substring_regex(texts, r'["\\\x00-\x1f]')).as_py():
        for character in ("\\", '"', *map(chr, range(32))):
            if pc.any(pc.match_substring(texts, character)).as_py():
                texts = pc.replace_substring(texts, character, json.dumps(character)[1:-1])
    return join('"', texts, '"')
