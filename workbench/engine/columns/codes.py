"""Columns as small integers that sort as their values do."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.columns import hashing, threads
from workbench.engine.columns.hashing import Numbering
from workbench.engine.columns.kernels import address_of, kernel, load_word, pointer, store_word
from workbench.engine.columns.ranking import rank

# When a morsel has this share of distinct values, the column has millions: hashing will not pay.
NEARLY_ALL = 0.99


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


@kernel("void(int64, int64, int64, int64, int64, int64)")
def _translate(ids: int, id_size: int, rows: int, table: int, out: int, out_size: int) -> None:
    codes = pointer(table, np.int32)
    for row in range(rows):
        if id_size == 1:
            code = codes[pointer(ids, np.uint8)[row]]
        elif id_size == 2:
            code = codes[pointer(ids, np.uint16)[row]]
        else:
            code = codes[pointer(ids, np.int32)[row]]
        if out_size == 1:
            pointer(out, np.uint8)[row] = code
        elif out_size == 2:
            pointer(out, np.uint16)[row] = code
        else:
            pointer(out, np.int32)[row] = code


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
        return np.concatenate([numbering.values for numbering in self.numberings])

    def codes(self, ranks: np.ndarray, count: int) -> np.ndarray:
        """`ranks` has the code of each row of `values()`. The number 0 becomes the code 0."""
        ends = np.cumsum([len(numbering) for numbering in self.numberings])
        tables = [np.insert(part, 0, 0) for part in np.split(ranks.astype(np.int32), ends[:-1])]
        codes = np.empty(self.rows, narrowest(count))

        def work(part: int, start: int, stop: int) -> None:
            ids, out = self._ids.pop(start), codes[start:stop]
            source = address_of(ids), ids.itemsize, len(ids)
            _translate(*source, address_of(tables[part]), address_of(out), out.itemsize)

        threads.run_morsels(self._stage, self._stretches, work)
        return codes


def encode_integers(
    rows: int, integers_of: Callable[[int, int, int], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and the codes. `integers_of(part, start, stop)` gives a morsel."""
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
    values, ranks = _sort_text(_gather(found[:, hashing.ADDRESS], found[:, hashing.LENGTH]))
    if column.null_count:
        values, ranks = pa.concat_arrays([pa.nulls(1, values.type), values]), ranks + 1
    return Codes(encoder.codes(ranks, len(values)), values)


def _sort_text(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct strings in order, and each string's place among them."""
    numbering = Numbering()
    ids = numbering.number_text(text)
    distinct = _gather(numbering.values[:, hashing.ADDRESS], numbering.values[:, hashing.LENGTH])
    order = pc.sort_indices(distinct).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return distinct.take(order), places[ids - 1]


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


def _gather(addresses: np.ndarray, lengths: np.ndarray) -> pa.Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    data = np.empty(offsets[-1], np.uint8)
    _copy_text(addresses, offsets, address_of(data))
    return pa.LargeStringArray.from_buffers(len(lengths), pa.py_buffer(offsets), pa.py_buffer(data))


def encode_small(values: pa.Array) -> Codes:
    """Codes for a short array of any flat type."""
    distinct = values.unique()
    distinct = distinct.take(pc.array_sort_indices(distinct, null_placement="at_start"))
    return Codes(pc.index_in(values, distinct).to_numpy(), distinct)
