"""Values as text. The live table, its static forms and the command line all use these."""

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.tables import types
from workbench.engine.tables.storage import normalise_array
from workbench.extension.views.static import NULL, StaticColumn

CELL_CHARACTERS = 80
SIGNIFICANT_DIGITS = 6
# Beyond these, a float is written with an exponent.
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-4, 1e15

TICKS_PER_SECOND = {"us": 10**6, "ns": 10**9}
# Control characters would break a row, or be obeyed by a terminal.
_VISIBLE_CONTROLS = {
    **{code: 0x2400 + code for code in range(0x20)},
    **dict.fromkeys(range(0x7F, 0xA0), ord("\N{REPLACEMENT CHARACTER}")),
    ord("\n"): ord("↵"),
    ord("\t"): ord("⇥"),
}


def plain(column: pa.ChunkedArray) -> pa.Array:
    """A short column in one piece, with the normalised spelling of its type."""
    type = types.normalise(column.type)
    chunks = [normalise_array(chunk, type) for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, type).combine_chunks()


def static_columns(rows: pa.Table) -> list[StaticColumn]:
    """A short table as it is shown: one line a value, with floats rounded."""
    return [_static_column(name, rows[at]) for at, name in enumerate(rows.column_names)]


def _static_column(name: str, column: pa.ChunkedArray) -> StaticColumn:
    array = plain(column)
    texts = to_texts(array, limit=CELL_CHARACTERS)
    return StaticColumn(
        name=one_line(name),
        cells=[None if text is None else one_line(text) for text in texts],
        type=type_label(array.type),
        right_aligned=types.kind_of(array.type) in ("number", "duration"),
    )


def one_line(text: str) -> str:
    return shorten(text, CELL_CHARACTERS).translate(_VISIBLE_CONTROLS)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def type_label(type: pa.DataType) -> str:
    if types.is_timestamp(type) and type.tz:
        return f"timestamp, {type.tz}"
    if types.is_array(type):
        return f"array of {type_label(type.value_type)}"
    if types.is_number(type):
        return "float" if types.is_float(type) else "integer" if _is_whole(type) else "decimal"
    return "date" if type == types.DATE else types.kind_of(type)


def _is_whole(type: pa.DataType) -> bool:
    return types.is_integer(type) or type.scale == 0


def to_texts(array: pa.Array, *, limit: int) -> Sequence[str | None]:
    """One text a value, all to the same precision. A nested value stops soon after `limit`."""
    kind = types.kind_of(array.type)
    if kind in ("array", "object"):
        return [_join(_pieces(value), limit) if value.is_valid else None for value in array]
    if kind == "string":
        return pc.utf8_slice_codeunits(array, 0, limit + 1).to_pylist()
    if kind == "binary":
        return [None if raw is None else "0x" + raw[:limit].hex() for raw in array.to_pylist()]
    if kind == "duration":
        ticks, per_second = array.view(pa.int64()).to_pylist(), TICKS_PER_SECOND[array.type.unit]
        return [None if tick is None else _duration(tick, per_second) for tick in ticks]
    if kind == "time":
        return [text and _trim_fraction(text) for text in array.cast(pa.string()).to_pylist()]
    if types.is_timestamp(array.type):
        return _timestamps(array)
    if types.is_float(array.type):
        return floats(array.to_pylist())
    if types.is_decimal(array.type):
        return [None if value is None else f"{value:f}" for value in array.to_pylist()]
    return array.cast(pa.string()).to_pylist()


def full_text(value: pa.Array, *, limit: int) -> str:
    """The one value of an array, not rounded, and over several lines if it is nested."""
    if types.kind_of(value.type) in ("array", "object"):
        return shorten(_join(_pieces(value[0], indent="\n"), limit), limit)
    if types.is_float(value.type):
        return _exact_float(value[0])
    (text,) = to_texts(value, limit=limit)
    return NULL if text is None else shorten(text, limit)


def floats(values: Sequence[float | None]) -> list[str | None]:
    """Round to the decimals that the most detailed value needs, so that the points line up.

    >>> floats([1234.5, 0.1 + 0.2, None, 1 / 3, 2e-9])
    ['1234.500000', '0.300000', None, '0.333333', '2e-09']
    >>> floats([1234567.891, 20.0])
    ['1234567.89', '20.00']
    """
    decimals = max((_decimals(value) for value in values if value and _is_plain(value)), default=1)
    texts: list[str | None] = []
    for value in values:
        if value is None or math.isnan(value):
            texts.append(None)
        else:
            style = f"z.{decimals}f" if _is_plain(value) else f".{SIGNIFICANT_DIGITS}g"
            texts.append(format(value, style))
    return texts


def _is_plain(value: float) -> bool:
    return value == 0 or SMALLEST_PLAIN <= abs(value) < LARGEST_PLAIN


def _decimals(value: float) -> int:
    most = max(2, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(abs(value))))
    return max(1, len(f"{value:.{most}f}".rstrip("0").partition(".")[2]))


def _exact_float(value: pa.Scalar) -> str:
    missing = not value.is_valid or math.isnan(value.as_py())
    return NULL if missing else value.cast(pa.string()).as_py()


def _timestamps(array: pa.Array) -> list[str | None]:
    """In the column's own zone. Through NumPy, because Python's dates end with the year 9999."""
    utc = array.view(pa.int64()).fill_null(0).to_numpy().view(f"M8[{array.type.unit}]")
    zoned = array.type.tz not in (None, "UTC")
    local = pc.local_timestamp(array).fill_null(0).to_numpy() if zoned else utc
    units = ("D", "s", "ms", "us", "ns")
    unit = next(unit for unit in units if (local.astype(f"M8[{unit}]") == local).all())
    texts = [text.replace("T", " ") for text in local.astype(f"M8[{unit}]").astype(str).tolist()]
    if zoned and unit != "D":
        # The offset tells apart the two hours that share a name when the clocks go back.
        offsets = ((local - utc) // np.timedelta64(1, "m")).tolist()
        texts = [text + _offset(minutes) for text, minutes in zip(texts, offsets, strict=True)]
    valid = array.is_valid().to_pylist()
    return [text if present else None for text, present in zip(texts, valid, strict=True)]


def _offset(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def _duration(ticks: int, per_second: int) -> str:
    """
    >>> _duration(-93_784_500_000, 10**6)
    '-1d 02:03:04.5'
    """
    seconds, fraction = divmod(abs(ticks), per_second)
    days, seconds = divmod(seconds, 86_400)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    clock = _trim_fraction(f"{clock}.{fraction * 10**9 // per_second:09}")
    return ("-" if ticks < 0 else "") + (f"{days}d " if days else "") + clock


def _trim_fraction(clock: str) -> str:
    return clock.rstrip("0").removesuffix(".")


def _pieces(value: pa.Scalar, indent: str = "") -> Iterator[str]:
    """A nested value in AQL's notation. Lazy, because one cell may hold a million elements."""
    if not value.is_valid:
        yield NULL
    elif types.is_array(value.type):
        yield from _members("[]", (("", element) for element in value.values), indent)
    elif types.is_object(value.type):
        names = (field.name for field in value.type)
        keys = (name if name.isidentifier() else quote(name) for name in names)
        yield from _members("{}", ((f"{key}: ", value[at]) for at, key in enumerate(keys)), indent)
    elif value.type == types.STRING:
        yield quote(value.as_py())
    elif indent and types.is_float(value.type):
        yield _exact_float(value)
    else:
        yield to_texts(pa.repeat(value, 1), limit=CELL_CHARACTERS)[0] or NULL


def _members(brackets: str, members: Iterator[tuple[str, pa.Scalar]], indent: str) -> Iterator[str]:
    inner = indent and indent + "  "
    yield brackets[0]
    separator = inner
    end = ""
    for key, member in members:
        yield separator + key
        yield from _pieces(member, inner)
        separator, end = "," + (inner or " "), indent
    yield end + brackets[1]


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _join(pieces: Iterator[str], limit: int) -> str:
    text = ""
    for piece in pieces:
        text += piece
        if len(text) > limit:
            break
    return text
