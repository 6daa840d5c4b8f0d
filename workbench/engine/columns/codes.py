"""Columns as small integers that sort as their values do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns import hashing, threads
from workbench.engine.columns.hashing import Numbering
from workbench.engine.columns.kernels import (
    address_of,
    kernel,
    load_word,
    part_of_kernel,
    pointer,
    signed,
    store_word,
)
from workbench.engine.columns.memo import ColumnMemo
from workbench.engine.columns.ranking import rank

# When a morsel has this share of distinct values, the column has millions: hashing will not pay.
NEARLY_ALL = 0.99
MOST_RANKING_ROUNDS = 10
# Text with more distinct values than one in this many rows is not worth encoding ahead.
ROWS_A_DISTINCT_TEXT = 4


class Codes(NamedTuple):
    """`values` are distinct and sorted, null first. Some may belong to no row."""

    codes: np.ndarray
    values: pa.Array

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.values.nbytes


class TooManyValues(Exception):
    pass


def narrowest(count: int) -> type[np.integer]:
    return np.uint8 if count <= 1 << 8 else np.uint16 if count <= 1 << 16 else np.int32


@part_of_kernel
def _id_at(ids: int, size: int, row: int) -> int:
    if size == 1:
        return signed(pointer(ids, np.uint8)[row])
    return signed(pointer(ids, np.uint16)[row] if size == 2 else pointer(ids, np.int32)[row])


@kernel("void(int64, int64, int64, int64, int64, int64)")
def _translate(ids: int, id_size: int, rows: int, table: int, out: int, out_size: int) -> None:
    codes = pointer(table, np.int32)
    if out_size == 1:
        for row in range(rows):
            pointer(out, np.uint8)[row] = codes[_id_at(ids, id_size, row)]
    elif out_size == 2:
        for row in range(rows):
            pointer(out, np.uint16)[row] = codes[_id_at(ids, id_size, row)]
    else:
        for row in range(rows):
            pointer(out, np.int32)[row] = codes[_id_at(ids, id_size, row)]


def translate(ids: np.ndarray, table: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with `table[ids]`. The table holds 32-bit integers, and one for every id."""
    source = address_of(ids), ids.itemsize, len(ids)
    _translate(*source, address_of(table), address_of(out), out.itemsize)
    return out


class _Encoder:
    """Numbers a column's values with a table a thread, then turns the numbers into codes."""

    def __init__(self, stage: str, rows: int, most_values: int) -> None:
        self._stage = stage
        self._most_values = most_values
        self._stretches = threads.split(rows)
        self._ids: dict[int, np.ndarray] = {}
        self.numberings = [Numbering() for _ in self._stretches]

    def number(self, ids_of: Callable[[int, int, int], np.ndarray]) -> None:
        def work(part: int, start: int, stop: int) -> None:
            ids, count = ids_of(part, start, stop), len(self.numberings[part])
            is_first = stop - self._stretches[part].start == threads.MORSEL_ROWS
            hopeless = is_first and count > NEARLY_ALL * len(ids)
            if count > self._most_values or (hopeless and self._most_values < self.rows):
                raise TooManyValues
            self._ids[start] = ids.astype(narrowest(count + 1), copy=False)

        threads.run_morsels(self._stage, self._stretches, work)

    @property
    def rows(self) -> int:
        return self._stretches[-1].stop

    def values(self) -> np.ndarray:
        """Ends the numbering, whose tables may be larger than the column."""
        numberings, self.numberings = self.numberings, []
        self._ends = np.cumsum([len(numbering) for numbering in numberings])
        return np.concatenate([numbering.values for numbering in numberings])

    def codes(self, ranks: np.ndarray, count: int) -> np.ndarray:
        """`ranks` has the code of each row of `values()`. The number 0 becomes the code 0."""
        parts = np.split(ranks.astype(np.int32), self._ends[:-1])
        tables = [np.insert(part, 0, 0) for part in parts]
        codes = np.empty(self.rows, narrowest(count))

        def work(part: int, start: int, stop: int) -> None:
            translate(self._ids.pop(start), tables[part], codes[start:stop])

        threads.run_morsels(self._stage, self._stretches, work)
        return codes


def encode_integers(
    rows: int, integers_of: Callable[[int, int, int], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the codes. `integers_of` gives a morsel's values."""
    stage = "Encoding the keys"
    encoder = _Encoder(stage, rows, most_values=max(rows // 4, threads.MORSEL_ROWS))
    try:
        encoder.number(
            lambda part, *span: encoder.numberings[part].number_integers(integers_of(part, *span))
        )
    except TooManyValues:
        del encoder
        keys = np.empty(rows, np.int64)

        def fill(part: int, start: int, stop: int) -> None:
            keys[start:stop] = integers_of(part, start, stop)

        threads.run_morsels(stage, threads.split(rows), fill)
        return rank(keys)
    distinct, ranks = rank(encoder.values()[:, hashing.FIRST])
    return distinct, encoder.codes(ranks, len(distinct))


def encode_text(column: pa.ChunkedArray, most_values: int) -> Codes:
    """Raises TooManyValues, early, for a column with more distinct values than that."""
    encoder = _Encoder("Encoding text", len(column), most_values)
    converted: list[pa.ChunkedArray] = []  # the tables point into these

    def ids_of(part: int, start: int, stop: int) -> np.ndarray:
        morsel = column.slice(start, stop - start)
        if morsel.type == pa.string_view():
            converted.append(morsel := morsel.cast(pa.large_string()))
        ids = [encoder.numberings[part].number_text(chunk) for chunk in morsel.chunks if len(chunk)]
        return ids[0] if len(ids) == 1 else np.concatenate([np.empty(0, np.int32), *ids])

    encoder.number(ids_of)
    found = encoder.values()
    text = gather_text(found[:, hashing.ADDRESS], found[:, hashing.LENGTH])
    del found
    values, ranks = _sort_text(text)
    if column.null_count:
        values, ranks = pa.concat_arrays([pa.nulls(1, values.type), values]), ranks + 1
    return Codes(encoder.codes(ranks, len(values)), values)


class _Refusal(NamedTuple):
    nbytes: int = 0


def remembered_codes(
    memo: ColumnMemo, owner: object, topic: object, text: pa.ChunkedArray, most_values: int
) -> Codes | None:
    """A text column's codes, kept while it is unchanged. None if it has too many values."""

    def encode() -> Codes | _Refusal:
        try:
            return encode_text(text, max(most_values, threads.MORSEL_ROWS))
        except TooManyValues:
            return _Refusal()

    encoded = memo.about_text(owner, topic, text, encode)
    return None if isinstance(encoded, _Refusal) else encoded


def _sort_text(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct strings in order, and each string's place among them."""
    numbering = Numbering()
    ids = numbering.number_text(text)
    found = numbering.values
    distinct = gather_text(found[:, hashing.ADDRESS], found[:, hashing.LENGTH])
    places = _rank_text(found, distinct)
    order = np.empty_like(places)
    order[places] = np.arange(len(places))
    return distinct.take(order), places[ids - 1]


@kernel("void(int64[:, ::1], int64, int64, int32[::1], int64[::1])")
def _next_bytes(
    found: np.ndarray, start: int, count: int, ranks: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(out)):
        key, text = signed(ranks[row]), pointer(found[row, hashing.ADDRESS], np.uint8)
        for at in range(start, start + count):
            key = key << 9 | (signed(text[at]) + 1 if at < found[row, hashing.LENGTH] else 0)
        out[row] = key


def _rank_text(found: np.ndarray, distinct: pa.Array) -> np.ndarray:
    """Rank by a few more bytes at a time, which beats comparing unless ties are long."""
    ranks, keys = np.zeros(len(found), np.int32), np.empty(len(found), np.int64)
    start, groups = 0, 1
    for _ in range(MOST_RANKING_ROUNDS):
        if groups >= len(found):
            return ranks
        count = (63 - groups.bit_length()) // 9
        _next_bytes(found, start, count, ranks, keys)
        distinct_keys, ranks = rank(keys)
        start, groups = start + count, len(distinct_keys)
    return pc.rank(distinct).to_numpy().astype(np.int32) - 1


@kernel("void(int64[:], int64[::1], int64)")
def _copy_text(addresses: np.ndarray, offsets: np.ndarray, out: int) -> None:
    for row in range(len(addresses)):
        source, target = addresses[row], out + offsets[row]
        length = offsets[row + 1] - offsets[row]
        if length >= 8:
            for at in range(0, length - 8, 8):
                store_word(target + at, load_word(source + at))
            store_word(target + length - 8, load_word(source + length - 8))
        else:
            for at in range(length):
                pointer(target, np.uint8)[at] = pointer(source, np.uint8)[at]


def gather_text(addresses: np.ndarray, lengths: np.ndarray) -> pa.Array:
    """A copy of the strings that lie at these addresses."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    data = np.empty(offsets[-1], np.uint8)
    _copy_text(addresses, offsets, address_of(data))
    return pa.LargeStringArray.from_buffers(len(lengths), pa.py_buffer(offsets), pa.py_buffer(data))


def encode_small(values: pa.Array) -> Codes:
    """Codes for a short array of any flat type."""
    distinct = values.unique()
    distinct = distinct.take(pc.array_sort_indices(distinct, null_placement="at_start"))
    return Codes(pc.index_in(values, distinct).to_numpy().copy(), distinct)
